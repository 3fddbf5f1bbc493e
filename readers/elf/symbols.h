// What an ELF file's symbol tables and relocations name.
#pragma once

#include "format/base/cursor.h"
#include "readers/elf/file.h"
#include "readers/symbols/table.h"

struct elf_symbol {
	const char *name;
	uint64_t address, size;
	uint8_t type, binding, visibility;
	bool thumb;
	const struct elf_section *section; // NULL if it is undefined or absolute.
};

// A symbol table with its strings.
struct elf_symbols {
	const struct elf_file *file;
	struct span entries, strings;
	size_t count;
};

// A NULL section gives an empty table.
MUST_USE struct pdata_error *elf_symbols_open(struct elf_file *file, struct elf_section *section,
					      struct elf_symbols *ret);
// An index past the end gives a nameless, undefined symbol.
struct elf_symbol elf_symbols_get(const struct elf_symbols *symbols, size_t index);

// One symbol's name, kept as long as the file, as a rule without reading the table that it is in.
MUST_USE struct pdata_error *elf_symbol_peek_name(struct elf_file *file,
						  struct elf_section *section, size_t index,
						  const char **ret);

struct elf_relocation {
	uint64_t place;
	uint32_t type, symbol;
	int64_t addend;
};

// Steps through a REL or RELA section.
struct elf_relocations {
	const struct elf_file *file;
	bool has_addends;
	struct cursor c;
};

MUST_USE struct pdata_error *elf_relocations_open(struct elf_file *file,
						  struct elf_section *section,
						  struct elf_relocations *ret);
bool elf_next_relocation(struct elf_relocations *relocations, struct elf_relocation *ret);

// These add to a table, which the caller finishes, with `shift` added to each address.

// From .symtab and .dynsym.
MUST_USE struct pdata_error *elf_add_functions(struct elf_file *file, uint64_t shift,
					       struct symbol_table *table);
// Only those whose names hold a word. Sets *imports if such a name is also of an undefined symbol.
MUST_USE struct pdata_error *elf_add_functions_with(struct elf_file *file, uint64_t shift,
						    struct span word, struct symbol_table *table,
						    bool *imports);
MUST_USE struct pdata_error *elf_add_variables(struct elf_file *file, uint64_t shift,
					       struct symbol_table *table);
