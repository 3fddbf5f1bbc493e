// A system call as `perf trace` prints it.
#pragma once

#include "samples/query/field.h"

struct line_style {
	bool has_full_times; // Otherwise they count from the first sample.
};

// For a view_listing whose context is a line_style.
void trace_print_line(void *style, struct field_reader *reader,
		      const struct replayed_sample *sample, struct buffer *out);
