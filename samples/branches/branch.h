// The entries of a sample's branch stack, and the stage that makes a sample of each.
#pragma once

#include "samples/replay/replay.h"

// What the processor tells of a branch. Many tell nothing, and leave all of it zero.
struct branch_flags {
	bool mispredicted, predicted, in_transaction, aborted;
	uint16_t cycles; // Since the branch before it.
	uint8_t type;	 // As the kernel numbers them.
};

static inline struct branch_flags branch_flags_decode(uint64_t word)
{
	return (struct branch_flags){word & BIT(0), word & BIT(1), word & BIT(2),
				     word & BIT(3), word >> 4,	   word >> 20 & 15};
}

// The entry at an index below the list's count. The newest comes first.
struct branch branch_at(const struct list *branches, size_t index);

// A branch that was taken, and the *range* of code that ran straight through before it: from the
// target of the branch before, up to and including the instruction at `from`.
struct taken_branch {
	struct frame from, to;
	struct branch_flags flags;
	// The oldest branch of a stack has no range, nor has any where only some kinds were
	// recorded. Nothing has checked the range: an interrupt or a lost entry can make nonsense
	// of it.
	bool has_range;
	struct frame range_start;
};

// Whether an event's stacks hold every taken branch, so that the code between two ran straight.
bool event_has_ranges(const struct event *event);

// Give one sample for each branch of each sample, oldest first, and drop the samples themselves.
// It has its `branch` set, the branch's target as its leaf, and a period of 1.
MUST_USE struct pdata_error *branch_stage_add(struct replay *replay);
