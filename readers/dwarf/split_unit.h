// The half of a unit that -gsplit-dwarf took out of a program, which has its functions and inlined
// calls. Its addresses stay in the program, so libdw reads its entries and this reads their ranges.
#pragma once

#if HAVE_DW

#include <elfutils/libdw.h>

#include "format/base/cursor.h"
#include "readers/dwarf/split_files.h"

struct split_unit;

// `skeleton` is the half that is in `file`. An ERROR_NOT_FOUND says where the other was sought.
MUST_USE struct pdata_error *split_unit_open(struct split_files *files, struct elf_file *file,
					     Dwarf_Die *skeleton, struct split_unit **ret);
void split_unit_close(struct split_unit *unit);

Dwarf_Die *split_unit_root(struct split_unit *unit);

// Steps through the addresses of one of its entries.
struct split_ranges {
	const struct split_unit *unit;
	struct cursor list;
	uint64_t base, start, end;
	bool has_single; // `start` and `end` are yet to be given.
};

struct split_ranges split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die);
// Sets `start` and `end`.
bool split_ranges_next(struct split_ranges *ranges);

#endif
