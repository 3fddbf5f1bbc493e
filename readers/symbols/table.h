// Symbols by address. Zeroed, a table is empty: add to it, finish it, then ask.
#pragma once

#include "format/base/vector.h"
#include "readers/symbols/symbol.h"

// From the least to the most preferred.
enum binding {
	BINDING_WEAK,
	BINDING_LOCAL,
	BINDING_GLOBAL,
};

struct symbol_entry {
	struct symbol symbol;
	uint8_t binding;
	bool open_ended; // The size is only a bound: the symbol ends where the next one starts.
	bool enclosed;	 // A symbol that starts earlier may reach past its start.
	bool chosen;	 // It has been picked from among its aliases.
};

struct symbol_table {
	VECTOR(struct symbol_entry) entries; // Aliases included. The names are borrowed.
	VECTOR(struct symbol) listed;
};

void symbol_table_deinit(struct symbol_table *table);

MUST_USE static inline struct pdata_error *symbol_table_add(struct symbol_table *table,
							    struct symbol_entry entry)
{
	return vector_append(&table->entries, entry);
}

MUST_USE struct pdata_error *symbol_table_finish(struct symbol_table *table);
// Add to every address of a finished table, before any question.
MUST_USE struct pdata_error *symbol_table_move(struct symbol_table *table, uint64_t shift);

// The innermost symbol that holds the address, under the alias that perf shows; or NULL. The
// choice is made and kept here, so calls must not overlap.
const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address);

// Shorten a stretch to where symbol_table_find() has one answer.
void symbol_table_narrow(const struct symbol_table *table, struct stretch *stretch);

// Whether any symbol holds the address. It spares choosing an alias where that does not matter.
bool symbol_table_holds(struct symbol_table *table, uint64_t address);

// Any one symbol of this name, aliases included. This searches the whole table.
const struct symbol *symbol_table_find_name(const struct symbol_table *table, const char *name);

// Narrow a range around an address that no symbol holds, until it touches none.
void symbol_table_clip(const struct symbol_table *table, uint64_t address, struct symbol *range);

// Copy the symbols to `listed`.
MUST_USE struct pdata_error *symbol_table_list(struct symbol_table *table);
