// Groups within groups: a level for each key, as `report --hierarchy` shows them.
#pragma once

#include "samples/query/groups.h"

struct hierarchy_line {
	uint32_t level;
	uint32_t group; // In that level's list.
};

// Zeroed, it is empty.
struct hierarchy {
	VECTOR(struct groups) levels;	     // Each has the keys of the one before, and one more.
	VECTOR(struct hierarchy_line) lines; // Each is followed by those within it, in their ranks.
	struct arena arena;
};

// The grouping's `children` is ignored, since the lines within a line add up to it.
MUST_USE struct pdata_error *hierarchy_init(struct hierarchy *hierarchy,
					    const struct result *result,
					    const struct grouping *grouping);
void hierarchy_deinit(struct hierarchy *hierarchy);

MUST_USE struct pdata_error *hierarchy_build(struct hierarchy *hierarchy,
					     const struct named_event *event);
