// The kernel reports a vdso's map with no build id, so no reader could prove which vdso it was.
#pragma once

#include "format/records/record.h"
#include "readers/elf/build_id.h"

// If the map is of the vdso that this process has too, give it its build id, which is kept in *id.
bool vdso_identify(struct mmap2_record *map, struct build_id *id);
