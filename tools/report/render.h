// One event's part of a report, as text or as JSON.
#pragma once

#include "samples/query/call_tree.h"
#include "samples/query/hierarchy.h"
#include "tools/output/table.h"

// Zeroed, it is empty.
struct report {
	const struct result *result;
	struct hierarchy hierarchy; // Only with --hierarchy.
	struct groups flat;	    // Only without.
	struct groups *groups;	    // Whichever has every key.
	double percent_limit;
	size_t shown;		 // How many of the ranking pass that.
	struct call_trees trees; // Zeroed without call graphs.
	bool with_graphs;
	struct table_style style;
};

static inline bool report_shows(const struct report *report, const struct groups *groups,
				const struct group *group)
{
	return tally_percent(group->total, groups->total) >= report->percent_limit;
}

MUST_USE struct pdata_error *report_print(struct report *report);
MUST_USE struct pdata_error *report_write_json(struct report *report, struct json *json);
