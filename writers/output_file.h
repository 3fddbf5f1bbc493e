// An output that appears only once it is whole, private to its owner.
#pragma once

#include <sys/stat.h>

#include "format/base/bytes.h"
#include "format/base/error.h"

// Zeroed, it is closed.
struct output_file {
	int fd;
	const char *name; // For messages.
	bool is_stream;	  // Standard output, a FIFO or a device: written directly, and cannot seek.
	bool owns_fd;
	char *path, *temporary;
};

// `path` may be "-" for standard output. A link at `path` is replaced, not followed.
MUST_USE struct pdata_error *output_file_open(struct output_file *file, const char *path);

// Put the file in place. One that replaces another is synced first.
MUST_USE struct pdata_error *output_file_commit(struct output_file *file);

// Asked before a file is replaced. It allows all unless a program defines its own.
MUST_USE struct pdata_error *output_file_may_replace(const char *name, const struct stat *status);

// Without a commit, leaves nothing behind.
void output_file_deinit(struct output_file *file);

// All of the bytes, or an error.
MUST_USE struct pdata_error *write_all(int fd, const char *name, struct span bytes);
MUST_USE struct pdata_error *write_all_at(int fd, const char *name, uint64_t offset,
					  struct span bytes);
