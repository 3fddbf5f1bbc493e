// Deals out a recording's records in batches, in the order of the file or of time.
//
// Time order does not rely on round markers. The first records of the extents are a sample of all,
// and cut time into windows of about equal size. Each window is gathered from the extents that
// reach into it, and sorted. So the order is exact and memory is bounded however the records lie.
// A small window is one batch, which its worker gathers. A large one is gathered once for several.
#pragma once

#include "samples/replay/extents.h"

struct batcher_options {
	bool in_order;
	uint64_t types;		   // A bit for each type that is wanted.
	const range_vector *times; // Lets extents that lie outside be left out; may be NULL.
	bool wide_windows;	   // Fewer extents then reach into two, and are read twice.
};

// An extent and the windows that it reaches into.
struct extent_reach {
	const struct record_extent *extent;
	size_t first_window, last_window;
};

typedef VECTOR(struct extent_reach) reach_vector;

// What batcher_claim() leaves for batcher_fill() to read. Zeroed, it is ready for any number of
// claims in turn.
struct claim {
	reach_vector reaches;
	size_t window; // Only their part of this one, if the order is that of time.
	bool is_end;
};

void claim_deinit(struct claim *claim);

struct batcher {
	const struct extents *extents;
	struct batcher_options options;
	bool reads_counters;
	struct table counts;
	uint64_t batch_count;

	reach_vector wanted; // In the order that they are needed.
	size_t started;	     // How many of them have been taken up.

	VECTOR(struct record_order) window_starts; // Of all but the first.
	reach_vector active; // Those that reach into the next window from an earlier one.
	size_t next_window;
	struct batch large_window;
	size_t dealt; // Of its entries.
};

MUST_USE struct pdata_error *batcher_init(struct batcher *batcher, const struct extents *extents,
					  const struct batcher_options *options);
void batcher_deinit(struct batcher *batcher);

// Getting a batch takes two steps. One thread at a time may claim; any number may fill.
MUST_USE struct pdata_error *batcher_claim(struct batcher *batcher, struct batch *batch,
					   struct claim *claim);
MUST_USE struct pdata_error *batcher_fill(const struct batcher *batcher, const struct claim *claim,
					  struct batch *batch);

// Both steps. The batch is empty only at the end.
MUST_USE struct pdata_error *batcher_next(struct batcher *batcher, struct batch *batch);
