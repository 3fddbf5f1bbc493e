// A folder to put files in whose names come from a recording. Nothing is written outside it: no
// link is followed, and a name cannot climb. All that is made is private to its owner.
#pragma once

#include "format/base/interner.h"

struct folder {
	const char *path;
	int fd;
	const char *input; // The recording's path. Its files are never replaced.
	struct interner written;
};

MUST_USE struct pdata_error *folder_open(struct folder *folder, const char *path,
					 const char *input);
void folder_deinit(struct folder *folder);

// Whether this run has made the file.
bool folder_has(const struct folder *folder, const char *name);

// Make an empty file, and the folders above it. One from an earlier run is replaced.
// A name that cannot be used, or that was used before, is an ERROR_FORMAT, and one that is
// too deep an ERROR_LIMIT.
MUST_USE struct pdata_error *folder_create(struct folder *folder, const char *name, int *fd);
MUST_USE struct pdata_error *folder_write(struct folder *folder, const char *name,
					  struct span bytes);
// Add to a file of this run, or make it.
MUST_USE struct pdata_error *folder_append(struct folder *folder, const char *name,
					   struct span bytes);
