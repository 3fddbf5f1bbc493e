// A kernel's symbols, as /proc/kallsyms and System.map list them: "ADDRESS TYPE NAME [MODULE]".
#pragma once

#include "format/base/buffer.h"
#include "readers/symbols/table.h"

struct kallsyms_line {
	uint64_t address;
	const char *name, *module;
	char type;
};

// The symbols of the kernel proper, or of one module.
struct kernel_symbols {
	struct symbol_table functions, variables;
	bool is_cut; // The list ends in the middle of a line, so there may have been more.
};

struct kallsyms {
	struct buffer text;
	struct kernel_symbols core;
	VECTOR(struct kallsyms_line) module_lines;
	bool is_cut;
	uint64_t last_address, cut_at; // In the last whole line; in the one that was cut, or 0.
};

// Parse `text`, which the caller has filled in. Lines that list no symbol are skipped, and so is
// a last line that may have been cut. A file with no symbols, or with all its addresses hidden, is
// an error.
MUST_USE struct pdata_error *kallsyms_parse(struct kallsyms *kallsyms);
void kallsyms_deinit(struct kallsyms *kallsyms);

// The address of a symbol of the kernel proper that marks a boundary, such as "_text".
bool kallsyms_find(const struct kallsyms *kallsyms, const char *name, uint64_t *ret);

// Fill empty tables with a module's symbols. '-' and '_' in its name count as the same.
MUST_USE struct pdata_error *kallsyms_module(const struct kallsyms *kallsyms, struct span name,
					     struct kernel_symbols *ret);

void kernel_symbols_deinit(struct kernel_symbols *symbols);
