// A folder to put files in whose names come from a recording. Nothing is written outside it: no
// link is followed, and a name cannot climb. All that is made is private to its owner.
#pragma once

#include "format/base/interner.h"

struct folder {
	const char *path;
	int fd;
	struct interner written;
};

MUST_USE struct pdata_error *folder_open(struct folder *folder, const char *path);
void folder_deinit(struct folder *folder);

// Whether this run has made the file.
bool folder_has(const struct folder *folder, const char *name);

// Make a file and the folders above it. `fill` gets it empty, and only once that has succeeded does
// it replace one from an earlier run. A name that cannot be used, that was used before or that is
// an input's is an ERROR_FORMAT, and one that is too deep an ERROR_LIMIT.
MUST_USE struct pdata_error *folder_make(struct folder *folder, const char *name,
					 struct pdata_error *(*fill)(int fd, const char *name,
								     const void *context),
					 const void *context);
MUST_USE struct pdata_error *folder_write(struct folder *folder, const char *name,
					  struct span bytes);
// Add to a file of this run, or make it. A failure removes it.
MUST_USE struct pdata_error *folder_append(struct folder *folder, const char *name,
					   struct span bytes);
