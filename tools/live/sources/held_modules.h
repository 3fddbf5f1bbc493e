// Keeps the names of the kernel's modules, any of which may be unloaded before a capture ends.
// The kernel is slow to list its symbols, so they are read on a thread. Any thread may call.
#pragma once

#include "samples/symbols/object.h"

struct held_modules;

MUST_USE struct pdata_error *held_modules_create(struct held_modules **ret);
void held_modules_destroy(struct held_modules *holder);

// Start to read the names of the module that an MMAP record announces. Other maps are ignored.
MUST_USE struct pdata_error *held_modules_notice(struct held_modules *holder,
						 const struct record *map);

// Wait until all that were announced have been read.
void held_modules_settle(struct held_modules *holder);

// Give an OBJECT_MODULE the names that were read for it.
MUST_USE struct pdata_error *held_modules_add_names(struct held_modules *holder,
						    struct object *object);
