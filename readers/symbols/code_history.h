// Which piece of a process's generated code held each address at each time. Zeroed, a history is
// empty: add to `code`, finish it, then ask from any thread.
#pragma once

#include "format/base/vector.h"
#include "readers/symbols/symbol.h"

struct jit_code {
	struct symbol symbol;
	uint64_t from, until; // From its load until other code took any of its addresses.
	// Where a jitdump has its bytes, and its records of lines and unwind rows; 0 for none.
	uint32_t bytes_at, lines_at, unwinding_at;
	bool is_reused; // Other code had some of its addresses, before or after.
};

// All the code that started at one address.
struct code_start {
	uint64_t address;
	uint64_t reach; // The furthest end of it, and of all code that starts lower.
	uint32_t first, count;
};

struct code_history {
	VECTOR(struct jit_code) code; // By address, then by time, once it is finished.
	VECTOR(struct code_start) starts;
	bool has_reuse;
};

void code_history_deinit(struct code_history *history);

// Sort the code, and end each piece when another takes its place. Of pieces with one time, the
// one that starts higher or was added later wins.
MUST_USE struct pdata_error *code_history_finish(struct code_history *history);

// The code that held an address at a time, or NULL.
const struct jit_code *code_history_find(const struct code_history *history, uint64_t address,
					 uint64_t time);
// The code that holds an address and never shared any of its own, or NULL.
const struct jit_code *code_history_find_lasting(const struct code_history *history,
						 uint64_t address);
// Shorten a stretch to where code_history_find_lasting() has one answer.
void code_history_narrow(const struct code_history *history, struct stretch *stretch);
