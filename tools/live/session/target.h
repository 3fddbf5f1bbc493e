// What a capture samples: some threads on some CPUs, or whatever runs on those CPUs.
#pragma once

#include "tools/live/host/cpus.h"
#include "tools/live/session/settings.h"

struct target_thread {
	int32_t pid, tid;
};

struct target {
	struct cpus cpus; // Those of -C, or else every one that there could be.
	bool cpu_wide;
	bool per_thread;     // Each thread has one set of events, which go with it from CPU to CPU.
	bool starts_at_exec; // It is a command that has yet to run.
	int cgroup_fd;	     // Narrows a CPU-wide target, or is -1.
	VECTOR(struct target_thread) threads;
};

// `command` is the process that waits to run the command, or 0. Deinit even after an error.
MUST_USE struct pdata_error *target_init(struct target *target,
					 const struct capture_settings *settings, int32_t command);
void target_deinit(struct target *target);
