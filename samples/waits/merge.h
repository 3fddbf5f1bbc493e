// Puts marks in the order of time. They come in runs that are in order already, about one for each
// CPU at any moment, so only those are held.
#pragma once

#include "samples/waits/mark.h"

// It is followed by at least one mark.
struct run_header {
	uint64_t settled;  // No mark is earlier, in this run or in any that follows.
	uint64_t position; // Of marks with one time, those of the lower position come first.
	uint64_t size;	   // Of the marks.
};

// Zeroed but for the taker, it is empty.
struct merge {
	mark_taker *take;
	void *context;
	VECTOR(struct merge_head) heap;
};

// Take in runs, each after its header, and hand on the marks that are settled by then.
MUST_USE struct pdata_error *merge_add(struct merge *merge, struct span runs);
MUST_USE struct pdata_error *merge_finish(struct merge *merge);
void merge_deinit(struct merge *merge);
