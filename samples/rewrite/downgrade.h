// Makes a recording into one that a given release of perf opens.
#pragma once

#include "readers/container/reader.h"
#include "samples/rewrite/warnings.h"

#define PERF_RELEASE(major, minor) ((major)*1000 + (minor))

// "6.1" or "6.1.195", as a PERF_RELEASE.
MUST_USE struct pdata_error *perf_release_parse(const char *text, unsigned *ret);
// The size of an attr in that release.
uint32_t perf_release_attr_size(unsigned release);
bool perf_release_reads(unsigned release, uint32_t record_type);

struct downgrader {
	unsigned release;
	const struct recording *from, *to;
	struct warnings *warnings; // Gets what is dropped.

	struct table deferred; // From a cookie to the struct list of its frames.
	struct arena arena;
	struct buffer bytes;
	struct record record;
};

void downgrader_deinit(struct downgrader *downgrader);

// Fill an empty recording. The reader, whose records are those of `from`, may be rewound and read.
MUST_USE struct pdata_error *downgrade_recording(struct downgrader *downgrader,
						 struct reader *reader, struct recording *ret);

// Leave a record alone, set it to NULL, or replace it with one valid until the next call.
MUST_USE struct pdata_error *downgrade_record(struct downgrader *downgrader,
					      const struct record **record);
