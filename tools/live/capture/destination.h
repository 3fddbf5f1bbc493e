// The file that a capture writes in place, or the stream that it writes to.
#pragma once

#include "format/base/error.h"

// Zeroed, it is closed.
struct destination {
	const char *path; // As the user gave it.
	const char *name; // For messages.
	int fd;
	bool is_stream; // Standard output, a FIFO or a device.
	bool kept_old;	// An earlier file became PATH.old.
	char *temporary;
};

// Whether a path is "-", or another way to say standard output.
bool destination_is_stdout(const char *path);

// A new file is private to its owner, and has a temporary name until it is published.
MUST_USE struct pdata_error *destination_open(struct destination *destination, const char *path);

// Give the file its name. What had that name, be it a link, is kept as PATH.old.
MUST_USE struct pdata_error *destination_publish(struct destination *destination);

// NFS may report that a write has failed only when a descriptor is closed. This asks it.
MUST_USE struct pdata_error *destination_check(const struct destination *destination);

// Undo publishing, for a capture that could not start.
void destination_withdraw(struct destination *destination);

// Removes a file that was never published.
void destination_deinit(struct destination *destination);
