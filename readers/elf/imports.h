// The GOT slots and PLT entries through which a file reaches code in other files.
#pragma once

#include "readers/elf/file.h"
#include "readers/symbols/table.h"

struct elf_imports {
	struct symbol_table slots; // Under the bare name of what each points to.
	struct symbol_table stubs; // As "NAME@plt".
};

// Whether the address lies in a section of PLT entries.
bool elf_is_plt(const struct elf_file *file, uint64_t address);
// Whether its entries lie among its functions instead, so that finding them reads all its code.
bool elf_hides_plt(const struct elf_file *file);

// Fill empty tables. `functions`, which is finished, names the targets of indirect functions.
MUST_USE struct pdata_error *elf_read_imports(struct elf_file *file, struct symbol_table *functions,
					      struct elf_imports *ret);
void elf_imports_deinit(struct elf_imports *imports);
