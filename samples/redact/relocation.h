// A made-up address layout in place of the real one.
//
// Each run of addresses that held code moves as a whole, to the next free place in the order in
// which the recording first told of it. Runs that overlap, at any time and in any process, move
// together. So offsets, and which map hides which, stay as they were, and nothing else does.
#pragma once

#include "format/base/vector.h"

struct run {
	uint64_t start, end;
	uint64_t moved_to;
	size_t order;
};

// Zeroed, it is empty.
struct relocation {
	VECTOR(struct run) runs;
};

void relocation_deinit(struct relocation *space);
MUST_USE struct pdata_error *relocation_add(struct relocation *space, uint64_t start,
					    uint64_t size);

// After the last addition, place the runs: from `low` up those that 32 bits can address, since
// that tells a process's word size, and the others from `high` up.
MUST_USE struct pdata_error *relocation_lay_out(struct relocation *space, uint64_t low,
						uint64_t high);

// The run that holds an address, or NULL.
const struct run *relocation_find(const struct relocation *space, uint64_t address);

// 0 for an address that is in no run.
static inline uint64_t relocation_move(const struct relocation *space, uint64_t address)
{
	const struct run *run = relocation_find(space, address);
	return run ? run->moved_to + (address - run->start) : 0;
}
