// The entries of a sample's branch stack, and the stage that makes a sample of each.
#pragma once

#include "samples/replay/replay.h"

// What the processor tells of a branch. Many tell nothing, and leave all of it zero.
struct branch_flags {
	bool mispredicted, predicted, in_transaction, aborted;
	uint16_t cycles; // Since the branch before it.
	uint8_t type;	 // As the kernel numbers them.
	bool wrong_path; // It ran on speculation, and was undone.
};

static inline struct branch_flags branch_flags_decode(uint64_t word)
{
	return (struct branch_flags){
		.mispredicted = word & BIT(0),
		.predicted = word & BIT(1),
		.in_transaction = word & BIT(2),
		.aborted = word & BIT(3),
		.cycles = word >> 4,
		.type = word >> 20 & 15,
		.wrong_path = (word >> 24 & 3) == 1,
	};
}

// As perf has it, such as "IND_CALL"; "" if the type is not told.
const char *branch_type_name(uint8_t type);

struct branch branch_decode(const struct list *branches, size_t index);

// The entry at an index below the list's count. The newest comes first. Big-endian machines lay out
// the bits of the flags from the other end, which decoding by the layout undoes.
static inline struct branch branch_at(const struct list *branches, size_t index)
{
	if (unlikely(branches->order != ORDER_LITTLE))
		return branch_decode(branches, index);
	const uint8_t *at = branches->bytes.data + index * BRANCH_SIZE;
	return (struct branch){.from = load_u64(at, ORDER_LITTLE),
			       .to = load_u64(at + 8, ORDER_LITTLE),
			       .flags = load_u64(at + 16, ORDER_LITTLE)};
}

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

struct locator;

// The locator must be following the sample. `range_start` is 0 for no range.
void taken_branch_locate(struct locator *locator, const struct replayed_sample *sample,
			 const struct branch *entry, uint64_t range_start,
			 struct taken_branch *ret);

// Whether an event's stacks hold every taken branch, so that the code between two ran straight.
bool event_has_ranges(const struct event *event);

#define BRANCHES_REMEDY "Record with `pdata capture -b -- COMMAND`."

static inline bool recording_has_branches(const struct recording *recording)
{
	return recording_samples(recording, SAMPLE_BRANCH_STACK);
}

// If no event has branch stacks, or none has ranges where those are needed, an error that says how
// to record them.
MUST_USE struct pdata_error *recording_check_branches(const struct recording *recording,
						      bool needs_ranges);

// Give one sample for each branch of each sample, oldest first, and drop the samples themselves.
// It has its `branch` set, the branch's target as its leaf, and its count as its period.
MUST_USE struct pdata_error *branch_stage_add(struct replay *replay);
void branch_stage_drop(struct replay *replay); // If it was the last to be added.

// After that stage, keep the branches whose range was timed, with its cycles as their period.
MUST_USE struct pdata_error *cycles_stage_add(struct replay *replay);
