// Code that is moved onto huge pages. A process copies part of its code, maps anonymous memory over
// it and copies it back. The recording shows only the new map, and never an unmap, so this looks
// like a library that was unloaded to make room for generated code. Two things prove that it is
// not:
//
// - The map lies wholly within the code of the process's program, which cannot be unloaded.
// - The map exactly fills a hole in a file's code, and the part after the hole is announced later,
//   as when a recorder lists a running process. Both ends were then still there.
//
// Either way the map must consist of whole huge pages. Where the process itself lists code there,
// in a perf map or jitdump, its word counts.
#pragma once

#include "samples/replay/address_space.h"

// As address_space_add(), but moved code stays its file's.
MUST_USE struct pdata_error *moved_text_add_map(struct address_space *space, struct region region,
						uint64_t moment);

// The part around an address of a region that has a rival, with the object that it belongs to.
struct region moved_text_settle(struct region region, uint64_t address);
