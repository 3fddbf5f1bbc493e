// An annotated function's samples by source line.
#pragma once

#include "samples/annotate/annotation.h"

struct hot_line {
	const struct instruction *first; // Of the sampled ones that come from the line.
	struct tally *tallies;		 // By event.
	double share; // The greatest fraction that it has of any event's period in the function.
};

// Zeroed, it is empty.
struct hot_lines {
	VECTOR(struct hot_line) all; // Hottest first.
	struct arena arena;
};

MUST_USE struct pdata_error *hot_lines_gather(struct hot_lines *lines,
					      const struct annotation *annotation);
void hot_lines_deinit(struct hot_lines *lines);
