// The rings of a capture: which events write to which, how large they are, and waiting for them.
#pragma once

#include <poll.h>

#include "tools/live/session/counters.h"
#include "tools/live/session/ring.h"

// Each CPU, or with --per-thread each thread, has a ring for each use.
enum buffer_use {
	BUFFER_TRACKING, // Threads and maps, which a flood of samples must not crowd out.
	BUFFER_SAMPLES,
	BUFFER_OVERWRITTEN, // Samples that wait for a snapshot.
};

struct cpu_buffer {
	enum buffer_use use;
	int cpu;      // -1 for a thread's.
	uint64_t key; // Its use and its place.
	struct ring ring;
	VECTOR(const struct counter *) writers; // The ring is mapped through the first.
	size_t hung_up; // How many of them, from the first, have seen their threads exit.
	bool had_trace; // At the last drain.
};

// Zeroed, there are none.
struct buffers {
	VECTOR(struct cpu_buffer) all;
	VECTOR(struct pollfd) polled;
	bool tracked_lately;
	size_t samples_size, tracking_size; // Of a ring.
};

// In bytes, for each CPU.
struct buffer_sizes {
	size_t samples, aux;
	bool for_snapshots; // The kernel is to overwrite the AUX area.
	bool chosen;	    // By the user, who should hear if they cannot be had.
};

struct buffer_sizes buffer_sizes_choose(const struct capture_settings *settings,
					const struct event_list *list, const struct target *target);

// Map the rings, smaller if the kernel will not lock that much. The counters must outlast them.
MUST_USE struct pdata_error *buffers_map(struct buffers *buffers, const struct counters *counters,
					 struct buffer_sizes sizes);
// After counters have been added from `first` on, or closed from there on: give the new ones rings.
MUST_USE struct pdata_error *buffers_update(struct buffers *buffers,
					    const struct counters *counters, size_t first);
void buffers_deinit(struct buffers *buffers);

// Sleep until a ring wants draining, or one of two more descriptors, which may be -1, is readable.
MUST_USE struct pdata_error *buffers_wait(struct buffers *buffers, const int others[2],
					  int milliseconds);

// Whether every tracked thread has exited, with all its descendants, as of the last wait.
bool buffers_hung_up(const struct buffers *buffers);
