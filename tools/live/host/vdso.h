// The kernel reports a vdso's map with no build id, so no reader could prove which vdso it was.
#pragma once

#include "format/records/record.h"
#include "readers/elf/build_id.h"

// This process's own vdso, as an ELF file; empty if it has none.
struct span vdso_image(void);

// If the map is of the vdso that this process has too, give it its build id, which is kept in *id.
bool vdso_identify(struct mmap2_record *map, struct build_id *id);
