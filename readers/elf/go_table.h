// The table through which a Go program prints its own stack traces, .gopclntab. Stripping leaves
// it. It has names and lines since Go 1.2, and pdata reads its inlined calls since Go 1.16.
#pragma once

#include "readers/elf/file.h"
#include "readers/symbols/table.h"

struct go_table;

// *ret is NULL if the file has none. The file must outlast the result.
MUST_USE struct pdata_error *go_table_open(struct elf_file *file, struct go_table **ret);
void go_table_close(struct go_table *table);

// Add the functions whose names hold a word, which may be empty. The caller finishes `ret`.
MUST_USE struct pdata_error *go_table_add_functions(const struct go_table *table, struct span word,
						    struct symbol_table *ret);

// As dwarf_lines_find().
MUST_USE struct pdata_error *go_table_find_frames(struct go_table *table, uint64_t address,
						  const struct source_frame **ret, size_t *count);
