// Steps through a sample's branch stack in the order in which the branches were taken.
//
//	for (struct branch_walk walk = branch_walk_start(sample); branch_walk_next(&walk);) ...
#pragma once

#include "samples/branches/branch.h"

struct branch_walk {
	struct branch entry;
	uint64_t range_start; // Of the range that the entry ends; 0 if it has none.

	const struct list *stack;
	size_t left;
	bool has_ranges;
	uint64_t target; // Of the last branch that was not undone.
};

// A sample that reads its group comes once for each member, but its branches were taken once.
static inline bool sample_owns_branches(const struct replayed_sample *sample)
{
	const struct event *event = sample->event;
	return !(event->attr.sample_type & SAMPLE_READ && event->attr.read_format & READ_GROUP &&
		 !event->attr.sample_period && event->leader != event->index);
}

static inline struct branch_walk branch_walk_start(const struct replayed_sample *sample)
{
	const struct list *stack = &sample->fields->branches;
	return (struct branch_walk){.stack = stack,
				    .left = stack->count,
				    .has_ranges = event_has_ranges(sample->event)};
}

static inline bool branch_walk_next(struct branch_walk *walk)
{
	if (!walk->left)
		return false;
	// Member by member: copying a struct that was just built stalls the processor.
	struct branch entry = branch_at(walk->stack, --walk->left);
	walk->entry.from = entry.from;
	walk->entry.to = entry.to;
	walk->entry.flags = entry.flags;
	bool was_undone = branch_flags_decode(walk->entry.flags).wrong_path;
	// Hardware pads a stack that is not full with zeros.
	walk->range_start = walk->has_ranges && walk->entry.from && !was_undone ? walk->target : 0;
	if (!was_undone)
		walk->target = walk->entry.to;
	return true;
}
