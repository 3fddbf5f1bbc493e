// What running processes have mapped, and where those that generate code leave its names.
#pragma once

#include <sys/types.h>

#include "samples/symbols/object.h"
#include "tools/live/host/files.h"
#include "tools/live/host/process_files.h"

// Seconds since 1970.
int64_t boot_time(void);

// Whether an open file has the identity's build id or, if that has none, its inode.
bool file_has_identity(int fd, const struct object_identity *identity);

// A path as a map gives it, less the " (deleted)" that the kernel may have added.
struct span path_undeleted(struct span path);
bool path_is_jitdump(struct span path);

struct process_map {
	int32_t pid;
	uint64_t start, end;
	const char *path; // Undeleted.
};

// Zeroed, it is empty.
struct process_maps {
	VECTOR(struct process_map) maps;
	struct arena paths;
};

// Add the executable maps of files in every process that may be looked at.
MUST_USE struct pdata_error *process_maps_scan(struct process_maps *maps);
void process_maps_deinit(struct process_maps *maps);

// Where a process that generates code leaves the names for it.
struct jit_home {
	int folder;	 // Its /tmp.
	int32_t own_pid; // As it sees itself.
	uid_t owner;
	int64_t started; // Seconds since 1970.
};

// False if the process has gone. The folder is the caller's to close.
bool jit_home_find(int32_t pid, struct jit_home *ret);

// Its perf-PID.map; or -1, also if that is another user's or was left by an earlier process.
int jit_home_open_map(const struct jit_home *home);
