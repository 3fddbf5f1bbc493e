// Replays TEXT_POKE records over generated code. Private to samples/bpf/.
#pragma once

#include "samples/bpf/lives.h"

struct poke {
	struct place place;
	struct span old_bytes, new_bytes;
	bool spent;
};

typedef VECTOR(struct poke) poke_list;

// Steps through the bodies that the code of one life had.
struct patcher {
	struct buffer code;
	uint64_t address;
	uint64_t from, until; // When `code` held.

	VECTOR(struct poke *) pokes; // Those of the life, in time order.
	size_t applied;
	uint64_t end;
};

// Start at the first body. `pokes` must be sorted by place; those that the life needs are marked
// as not spent.
MUST_USE struct pdata_error *patcher_init(struct patcher *patcher, const struct life *life,
					  const poke_list *pokes);
void patcher_deinit(struct patcher *patcher);

// False after the last body.
bool patcher_next(struct patcher *patcher);
