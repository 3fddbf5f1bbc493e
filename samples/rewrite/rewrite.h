// Copies a recording's records under a new header: the loop that convert, repair and archive share.
//
//	AUTO(recording_deinit) struct recording copy = {0};
//	TRY(rewrite_prepare(reader, NULL, &copy));
//	... change the copy's events, features and sections ...
//	TRY(rewrite_to_file(reader, &copy, &file, &options));
#pragma once

#include "readers/container/scan.h"
#include "samples/rewrite/cut.h"
#include "samples/rewrite/warnings.h"
#include "writers/output_file.h"
#include "writers/writer.h"

struct rewrite_options {
	struct writer_options writer;
	// Copy compressed records as they are where that is possible, instead of compressing their
	// contents again. Not with `cut` or `edit`.
	bool verbatim;
	struct cut cut;
	// Optional. Sees each record to be copied, and may set it to another, or to NULL to leave
	// it out. Those that have a record_layout() are sure to decode.
	struct pdata_error *(*edit)(void *context, const struct record **record);
	// Optional. May write records of its own before each that `edit` is about to see.
	struct pdata_error *(*insert)(void *context, const struct record *next,
				      struct writer *writer);
	void *context;
	// If not 0, stop once the output is larger than this, and leave it unfinished.
	uint64_t most_bytes;
	struct warnings *warnings;
	progress_fn *progress; // Optional.
};

// Read a rewindable reader to its end, so that its faults are known, and copy what it describes,
// less the damaged features and what says that it is a directory.
MUST_USE struct pdata_error *rewrite_prepare(struct reader *reader, progress_fn *progress,
					     struct recording *ret);

// Left out are compressed records (not their contents), damaged records, which become faults of
// the reader, and those that only carried events, features or sections. A stream gets the pipe
// form. The caller commits the file. `edit` may go on changing the recording's features and
// sections, unless the output is a pipe.
MUST_USE struct pdata_error *rewrite_to_file(struct reader *reader, struct recording *recording,
					     const struct output_file *file,
					     const struct rewrite_options *options);

// Options for a file like the input: compressed if that is, and checksummed if pdata wrote it.
struct rewrite_options rewrite_options_like(const struct reader *reader,
					    const struct recording *prepared);
