// Which samples to make of a hardware trace, in the letters of perf's --itrace.
#pragma once

#include "format/base/error.h"

// What a command makes of a trace when it is given no letters.
enum itrace_use {
	ITRACE_UNUSED,
	ITRACE_PROFILE,	 // Instructions, as densely as is quick.
	ITRACE_LISTING,	 // Calls and gaps.
	ITRACE_COUNTS,	 // Every instruction.
	ITRACE_STACKS,	 // A profile with call stacks.
	ITRACE_TIMELINE, // Calls with their durations, if the trace has a clock.
	ITRACE_MEMORY,	 // Loads and stores.
};

// Zeroed, it leaves a trace alone.
struct itrace_request {
	// "" asks for the usual. So does NULL, unless the recording has samples of its own.
	const char *letters;
	bool is_off;
	enum itrace_use usual;
	bool needs_branches; // Then NULL asks for them unless the recording has branch stacks.
	// End a CoreSight trace's ranges at branches that were not taken too, as simpleperf does.
	bool blocks;
};

// F(constant, letter)
#define ITRACE_LETTERS(F) \
	F(INSTRUCTIONS, 'i') \
	F(BRANCHES, 'b') \
	F(CALLS, 'c') \
	F(RETURNS, 'r') \
	F(GAPS, 'e') \
	F(CALL_STACKS, 'g') \
	F(LAST_BRANCHES, 'l') \
	F(SKIP, 's') \
	F(TIMELESS, 'Z') \
	F(DURATIONS, 'D') \
	F(FIRST_CACHE, 'f') \
	F(LAST_CACHE, 'm') \
	F(TLB, 't') \
	F(REMOTE, 'a') \
	F(ACCESSES, 'M')

#define AS_ITRACE_NUMBER(constant, letter) ITRACE_NUMBER_##constant,
#define AS_ITRACE_BIT(constant, letter) WANT_##constant = 1 << ITRACE_NUMBER_##constant,
enum {
	ITRACE_LETTERS(AS_ITRACE_NUMBER) ITRACE_LETTER_COUNT
};
enum {
	ITRACE_LETTERS(AS_ITRACE_BIT)
	// These two have no letters; see visitor.branches and itrace_request.blocks.
	WANT_RANGES = 1 << ITRACE_LETTER_COUNT,
	WANT_BLOCKS = WANT_RANGES << 1,
};

enum {
	ITRACE_DEEPEST = 1024, // Of call stacks and of branch stacks.
};

enum period_unit {
	PERIOD_INSTRUCTIONS,
	PERIOD_NANOSECONDS,
	PERIOD_TICKS,
};

struct itrace {
	uint32_t wanted; // WANT_ bits.
	uint64_t period; // At least 1.
	enum period_unit unit;
	uint64_t stack_depth, branch_depth;
	uint64_t skip; // How many of the first samples to leave out.
};

// Letters that make no sense are an ERROR_USAGE.
MUST_USE struct pdata_error *itrace_parse(const char *letters, struct itrace *ret);
