// Two results side by side: what each line costs in each event that they have in common.
#pragma once

#include "samples/diff/matching.h"
#include "samples/diff/noise.h"
#include "samples/query/groups.h"

struct compared_row {
	const struct match *match;  // Of its first frame.
	const struct cell *keys;    // One for each of the comparison's.
	struct share shares[SIDES]; // Of all the runs of a side together.
	double share_change, share_p_value;
	double cost_change, cost_p_value; // In the mean of the runs, as a part of the total before.
	bool is_noise;
};

struct compared_event {
	const char *name;
	uint32_t indexes[SIDES];
	struct tally totals[SIDES];
	bool by_share; // Whether rows are judged and ordered by share, and not by cost.
	struct compared_row whole;
	double scatter;			  // Of the whole; see runs_scatter().
	VECTOR(struct compared_row) rows; // Real changes first, then the greatest first.
	size_t real_changes;
};

// Zero it, and fill in the members before `matching`. A result's query must be `by_recording`; each
// of its recordings is a run.
struct comparison {
	const char *names[SIDES]; // For messages.
	const struct result *results[SIDES];
	bool children;	     // Also count each sample for its callers.
	bool by_share;	     // For recordings of different amounts of work.
	double least_change; // A row's change is noise up to this fraction, as thinning may be its
			     // cause.

	struct matching matching;
	struct groups groups[SIDES];
	VECTOR(const struct group_column *) keys;
	VECTOR(struct compared_event) events;
	struct buffer warnings; // Of events that cannot be compared. Each ends in a NUL.
	struct interner strings;
	struct arena arena;
};

// Fails if no event can be compared.
MUST_USE struct pdata_error *comparison_build(struct comparison *comparison);
void comparison_deinit(struct comparison *comparison);

// The change by which an event's rows are judged, as a fraction.
static inline double compared_change(const struct compared_event *event,
				     const struct compared_row *row)
{
	return event->by_share ? row->share_change : row->cost_change;
}

// The event's whole, or else the row, whose cost grew the most beyond noise; NULL if none grew by
// more than this fraction of the total before.
const struct compared_row *compared_regression(const struct compared_event *event, double fraction);
