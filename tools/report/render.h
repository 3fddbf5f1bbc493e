// One event's part of a report, as text or as JSON.
#pragma once

#include "format/text/json.h"
#include "tools/report/call_tree.h"

struct report {
	const struct result *profile;
	const struct named_event *event;
	struct entries entries;
	size_t shown;		 // How many of the ranking pass the percent limit.
	struct call_trees trees; // Zeroed without call graphs.
	bool with_children, with_graphs, with_samples, with_periods, quiet;
	unsigned width;	       // Of the terminal; 0 for no limit.
	const char *separator; // Between columns that are not padded; or NULL.
};

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

// Whether a function was only ever seen inlined.
static inline bool is_only_inlined(const struct named_function *function)
{
	return function->name && !function->symbol;
}

// Append "FILE:LINE" without the folder, or "??:0".
void report_source_line(struct buffer *out, const struct named_frame *frame);

MUST_USE struct pdata_error *report_print(struct report *report);
MUST_USE struct pdata_error *report_print_graph(struct report *report, uint32_t entry);
MUST_USE struct pdata_error *report_write_json(struct report *report, struct json *json);
