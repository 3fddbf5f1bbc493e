// Opening and reading the ordinary files that a recording or a user names.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include "format/base/buffer.h"

// AUTO_CLOSE int fd = -1;
#define AUTO_CLOSE AUTO(fd_guard)

static inline void fd_guard(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline int fd_hand_over(int *fd)
{
	int handed = *fd;
	*fd = -1;
	return handed;
}

// Told of each file that is opened for reading, from any thread. It does nothing unless a program
// defines its own.
void file_note_input(const struct stat *status);

// Open a path that came from a recording: read-only, and only if it is a regular file outside
// /proc and /sys, so that no FIFO or device is ever opened. `size` may be NULL.
MUST_USE struct pdata_error *file_open_regular(const char *path, int *fd, uint64_t *size);

// Exactly `size` bytes, or an error; a file that has shrunk is an error too.
MUST_USE struct pdata_error *file_read_at(int fd, const char *name, uint64_t offset, void *bytes,
					  size_t size);

// Append what one read gives, up to `most` bytes.
MUST_USE struct pdata_error *file_read_some(int fd, const char *name, size_t most,
					    struct buffer *out, bool *ended);

// Append all that is left to read, refusing more than `limit` bytes.
MUST_USE struct pdata_error *file_read_all(int fd, const char *name, size_t limit,
					   struct buffer *out);

// An empty file with no name, in $TMPDIR.
MUST_USE struct pdata_error *file_open_scratch(int *fd);
MUST_USE struct pdata_error *file_append_scratch(int fd, struct span bytes);
