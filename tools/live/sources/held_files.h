// Keeps the files that processes map within reach, while a capture runs. Any thread may call.
#pragma once

#include "samples/symbols/object.h"

struct held_files;

MUST_USE struct pdata_error *held_files_create(struct held_files **ret);
void held_files_destroy(struct held_files *holder);

// Queue an MMAP2 or EXIT record for a thread of its own.
MUST_USE struct pdata_error *held_files_notice(struct held_files *holder, struct span record);

// Give an OBJECT_FILE what was held for it.
MUST_USE struct pdata_error *held_files_add_file(struct held_files *holder, struct object *object);

// Give an OBJECT_JIT what its process has written since the last call, and add the bytes that this
// took to *added.
MUST_USE struct pdata_error *held_files_add_generated(struct held_files *holder,
						      struct object *object, size_t *added);

// Add the names in an open perf-PID.map, if `fd` is not -1. The descriptor stays open.
MUST_USE struct pdata_error *add_jit_map_file(struct object *object, int fd);
