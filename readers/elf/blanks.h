// The addresses that a module's file leaves blank in its code, for the kernel to fill in.
#pragma once

#include "readers/elf/file.h"
#include "readers/symbols/table.h"

// Fill an empty table with a symbol at each blank, named after what goes there; "" if that is not
// known. `functions`, which is finished, names what the file gives only as a place in its code.
MUST_USE struct pdata_error *elf_read_blanks(struct elf_file *file, uint64_t shift,
					     struct symbol_table *functions,
					     struct symbol_table *ret);
