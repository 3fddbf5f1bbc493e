// Source lines and inlined calls from DWARF, through libdw. Each compilation unit, and each
// function in it, is indexed when an address first falls there. One thread at a time may ask.
#pragma once

#include "readers/elf/file.h"

struct dwarf_lines;

// `supplement` is the file that .gnu_debugaltlink names, or NULL. Split units are sought beside
// `file` and the recorded binary, and under `symfs` unless that is NULL. All must outlast the
// result.
MUST_USE struct pdata_error *dwarf_lines_open(struct elf_file *file, struct elf_file *supplement,
					      const char *binary_path, const char *symfs,
					      struct dwarf_lines **ret);
void dwarf_lines_close(struct dwarf_lines *lines);

// Innermost first; the last has no function. They last until the lines are closed.
MUST_USE struct pdata_error *dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
					      const struct source_frame **ret, size_t *count);
// Why frames that were found since the last call lack their inlined calls, or NULL.
MUST_USE struct pdata_error *dwarf_lines_take_lack(struct dwarf_lines *lines);
