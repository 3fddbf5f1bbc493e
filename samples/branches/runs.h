// How often each instruction of a function ran, as the ranges between branches tell it. Here each
// range is checked against the function's bounds and its code, and left out if it cannot have run.
#pragma once

#include "format/base/buffer.h"
#include "samples/branches/counts.h"
#include "samples/disasm/flow.h"

#define LIMIT_FUNCTION_SIZE MIB(16) // The code of a larger one is not decoded.

// Why a range was left out. An interrupt, a lost entry or the wrong binary can cause any of these.
enum range_fault {
	RANGE_OUTSIDE, // It is not all in known functions of one object.
	RANGE_BACKWARDS,
	RANGE_ACROSS_FUNCTIONS,
	RANGE_MISFIT, // It splits an instruction, or runs past one that always jumps.
	RANGE_FAULTS,
};

const char *range_fault_words(enum range_fault fault); // Such as "running backwards".

// How often ranges were recorded.
struct range_census {
	uint64_t used, faults[RANGE_FAULTS];
};

void range_census_add(struct range_census *sum, const struct range_census *more);
uint64_t range_census_faults(const struct range_census *census);
// Such as "left out 3 of 900 ranges between branches: 2 running backwards, ...". Appends nothing
// if none were.
void range_census_describe(const struct range_census *census, struct buffer *out);

// What can be told of a row's range from the function that its branch leaves, which may be NULL.
// False if that finds no fault.
bool range_is_faulty(const struct branch_count *row, const struct symbol *function,
		     enum range_fault *ret);

struct instruction_runs {
	uint32_t offset, size;
	enum flow_kind kind;
	bool is_target;	   // A jump in the function leads here.
	bool starts_block; // It is a target, or the first, or follows a jump or a return.
	bool jumps_within; // It names a place in the function.
	uint32_t barriers; // How many instructions before it never pass control to the next.

	uint64_t runs;			     // The ranges that hold it,
	uint64_t exits;			     // and those of them that left by its branch.
	uint64_t timed_length, timed_cycles; // Instructions and cycles in the timed ones of those.
	struct branch_tally branches;	     // All that left from it, with a range or without.
};

struct range_runs {
	uint32_t first, last; // Offsets of instructions.
	uint32_t length;      // In instructions; 0 if there is no code.
	struct branch_tally tally;
};

// Zeroed, it is empty.
struct function_runs {
	VECTOR(struct instruction_runs) instructions; // As flow_next() divides the code.
	VECTOR(struct range_runs) ranges;	      // By `last`, and then by `first`.
	struct branch_rows rows;		      // Borrowed from the counts.
	struct range_census census;
};

// The counts must have been placed. The code's bytes may be empty.
MUST_USE struct pdata_error *function_runs_build(struct function_runs *runs,
						 const struct branch_counts *counts,
						 struct object *object, const struct symbol *symbol,
						 const struct code *code);
void function_runs_deinit(struct function_runs *runs);

// The instruction that starts at an offset, or NULL.
struct instruction_runs *function_runs_at(const struct function_runs *runs, uint64_t offset);
