// Makes an ELF file's debug sections fit for libdw.
#pragma once

#include "readers/elf/file.h"

// Inflate and relocate the sections that lines need, which libdw cannot always do, and hide the
// rest, which it would read for nothing. Only libelf's copy of the headers changes.
MUST_USE struct pdata_error *dwarf_prepare_sections(struct elf_file *file);
