// The generated code that /proc/kallsyms lists.
#pragma once

#include "format/base/arena.h"
#include "format/base/vector.h"

struct listed_symbol {
	uint64_t address; // 0 if it is withheld.
	// The list gives no sizes. This is a page, or less where the next symbol starts sooner.
	uint32_t size;
	const char *name;
	bool is_bpf;
	uint64_t call_site; // Of a dispatcher, the jump that leads into it; or 0.
};

// Zeroed, it is empty.
struct listing {
	VECTOR(struct listed_symbol) symbols; // By address.
	struct arena arena;
};

// A kernel without kallsyms lists nothing.
MUST_USE struct pdata_error *listing_read(struct listing *listing);
void listing_deinit(struct listing *listing);

// The symbol that starts at an address, or NULL.
const struct listed_symbol *listing_find(const struct listing *listing, uint64_t address);
