// Work on several threads.
#pragma once

#include <stddef.h>

enum {
	MOST_DEFAULT_WORKERS = 16,
	MOST_WORKERS = 256,
	CACHE_LINES = 128, // The bytes that workers must not share: CPUs fetch lines in pairs.
};

// How many workers to use: those wanted, or for 0, one for each CPU.
unsigned team_size(unsigned wanted);

// Call `work` once for each worker, side by side, and wait for all. Worker 0 is the calling thread.
// The others are left out if their threads cannot be started, so they must share one pile of work.
void team_run(unsigned workers, void (*work)(void *context, unsigned worker), void *context);

// Do `count` jobs, each by the next worker that is free, and wait for all.
typedef void team_job_fn(void *context, unsigned worker, size_t index);
void team_run_jobs(unsigned workers, size_t count, team_job_fn *job, void *context);
