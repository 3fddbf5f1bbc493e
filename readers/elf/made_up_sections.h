// Sections for a file that has lost its section headers, as sstrip and some packers leave it. The
// loader's own tables still say where the code, the dynamic symbols and the unwind tables are.
#pragma once

#include "readers/elf/file.h"

// The file must have its segments, and no sections.
MUST_USE struct pdata_error *elf_make_up_sections(struct elf_file *file);
