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
struct address_space {
	VECTOR(struct run) runs;
};

void address_space_deinit(struct address_space *space);
MUST_USE struct pdata_error *address_space_add(struct address_space *space, uint64_t start,
					       uint64_t size);

// After the last addition, place the runs: from `low` up those that 32 bits can address, since
// that tells a process's word size, and the others from `high` up.
MUST_USE struct pdata_error *address_space_lay_out(struct address_space *space, uint64_t low,
						   uint64_t high);

// The run that holds an address, or NULL.
const struct run *address_space_find(const struct address_space *space, uint64_t address);

// 0 for an address that is in no run.
static inline uint64_t address_space_move(const struct address_space *space, uint64_t address)
{
	const struct run *run = address_space_find(space, address);
	return run ? run->moved_to + (address - run->start) : 0;
}
