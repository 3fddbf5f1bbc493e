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
struct generated_symbols {
	VECTOR(struct listed_symbol) symbols; // By address.
	struct arena arena;
};

// A kernel without kallsyms lists nothing.
MUST_USE struct pdata_error *generated_symbols_read(struct generated_symbols *listing);
void generated_symbols_deinit(struct generated_symbols *listing);

// The symbol that starts at an address, or NULL.
const struct listed_symbol *generated_symbols_find(const struct generated_symbols *listing,
						   uint64_t address);
