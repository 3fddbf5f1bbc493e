// How often each branch was taken, apart for each range that led to it. This is all that
// annotation, embedding and the compilers' profiles need of the branch stacks.
#pragma once

#include "samples/branches/branch.h"

// An end of a branch, or the start of a range.
struct code_point {
	struct object *object; // NULL if it is in none. The offset and the address are then 0.
	uint64_t offset;
	uint64_t address; // The offset again where the object's file is missing.
	bool in_kernel;
};

struct branch_tally {
	uint64_t taken, mispredicted;
	uint64_t timed, cycles; // How many told their cycles, and the sum of those.
};

static inline void branch_tally_add(struct branch_tally *sum, const struct branch_tally *more)
{
	sum->taken += more->taken;
	sum->mispredicted += more->mispredicted;
	sum->timed += more->timed;
	sum->cycles += more->cycles;
}

struct branch_count {
	struct code_point from, to, range_start;
	bool has_range;	 // As in struct taken_branch.
	bool only_range; // No branch was taken at its end: a trace stopped, or went straight on.
	struct branch_tally tally; // Without what was only taken on speculation, so it may be 0.
};

// Zeroed, it is empty. The objects belong to the replay.
struct branch_counts {
	VECTOR(struct branch_count) rows;
};

static inline void branch_counts_deinit(struct branch_counts *counts)
{
	vector_deinit(&counts->rows);
}

// Count the branches of the selected samples, if they have any. The rows come out tidy.
MUST_USE struct pdata_error *branch_counts_gather(struct branch_counts *counts,
						  struct replay *replay);

// After rows have been added or changed, sort them by their source and join those that are alike.
void branch_counts_tidy(struct branch_counts *counts);

// Look up the address of each point. One that its object's file does not cover is in no object.
void branch_counts_place(struct branch_counts *counts);

// The rows of the branches that leave from a stretch of addresses.
struct branch_rows {
	const struct branch_count *items;
	size_t count;
};

// The counts must have been placed.
struct branch_rows branch_counts_from(const struct branch_counts *counts,
				      const struct object *object, uint64_t address, uint64_t size);
