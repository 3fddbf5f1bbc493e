// Two profiles side by side: each function's share of each event that they have in common.
#pragma once

#include "tools/diff/matching.h"
#include "tools/diff/noise.h"

struct compared_row {
	const struct match *match;
	struct share shares[SIDES]; // Of the samples taken in the function itself.
	double change;		    // In the share, as a fraction.
	double p_value;
	bool is_noise;
};

struct compared_event {
	const char *name;
	uint32_t indexes[SIDES];
	struct measure totals[SIDES];
	VECTOR(struct compared_row) rows; // Real changes first, then the greatest first.
	size_t real_changes;
};

// Zero it, and fill in the paths and the profiles.
struct comparison {
	const char *paths[SIDES];
	struct result profiles[SIDES];
	struct matching matching;
	VECTOR(struct compared_event) events;
};

// Warns of events that can't be compared, and fails if none can.
MUST_USE struct pdata_error *comparison_build(struct comparison *comparison);
void comparison_deinit(struct comparison *comparison);
