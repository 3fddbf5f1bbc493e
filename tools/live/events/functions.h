// Turning the symbols in probes and address filters into the numbers that the kernel takes.
#pragma once

#include "tools/live/events/event.h"

// File offsets in a file, and addresses in the kernel.
struct code_range {
	uint64_t start, size;
};

// Which of several functions of one name is meant; from 1 up, the nth by address.
enum {
	FUNCTION_ONLY = -1, // There must be just one.
	FUNCTION_GLOBAL = 0,
};

// A function of an ELF file or, with a NULL path, of the running kernel.
MUST_USE struct pdata_error *function_find(const char *path, const char *name, int which,
					   struct code_range *ret);

// The address that the file's symbols and DWARF give to the code at an offset. Refuses an
// offset that is not in its code.
MUST_USE struct pdata_error *file_address_of_code(const char *path, uint64_t offset, uint64_t *ret);

// The absolute path of a file that must exist. It lives as long as the list.
MUST_USE struct pdata_error *file_resolve_path(struct event_list *list, struct span path,
					       const char **ret);
