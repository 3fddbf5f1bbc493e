// The formats that are written from a named profile. docs/viewing.md says what each holds.
#pragma once

#include "samples/export/outlet.h"
#include "samples/query/result.h"

// So many slices of time that a row's slice is as good as its samples' times.
#define FIREFOX_SLICES (UINT32_C(1) << 30)
// The keys that take the place of slices where a stage makes the samples.
#define FIREFOX_TIMELINE_KEYS "start,duration"

struct export_source {
	const struct result *named;
	const char *title;
	const char *selection; // As options, each after a space; "" if every sample is there.
	struct span warnings;  // Each ends in a NUL.
	uint64_t start;	       // Of the first sample, in nanoseconds since 1970; 0 if unknown.
	uint64_t first_time;   // The same by the recording's clock, if there is only one.
};

#define for_each_warning(warning, warnings) \
	for (const char *warning = (const char *)(warnings).data; \
	     warning && warning < (const char *)(warnings).data + (warnings).size; \
	     warning += strlen(warning) + 1)

typedef struct pdata_error *format_writer(const struct export_source *source,
					  struct outlet *outlet);

MUST_USE format_writer folded_write, svg_write, pprof_write, firefox_write, speedscope_write;
