// The watcher's own events, one on each CPU, which count nothing and only bring the KSYMBOL,
// BPF_EVENT and TEXT_POKE records of the whole system.
//
// Each record goes both to the recording and to the watcher's thread. Whichever of the two threads
// comes first empties the rings for both, so neither ever waits for the other's work.
#pragma once

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "format/attr.h"
#include "format/base/vector.h"
#include "format/records/record.h"
#include "tools/live/session/ring.h"

// A record, real or made up, without the trailer that depends on the event.
struct notice {
	uint32_t type;
	struct span body;
	struct sample_id id; // Only its task, time and CPU.
};

// Zeroed, it is empty.
struct notices {
	VECTOR(struct notice) all; // In time order.
	struct buffer records;
};

void notices_deinit(struct notices *notices);

enum sideband_reader {
	FOR_RECORDING,
	FOR_WATCHER,
	SIDEBAND_READERS,
};

struct sideband_ring {
	struct ring ring;
	int cpu;
};

struct sideband {
	pthread_mutex_t lock; // Over the rings and the queues.
	VECTOR(struct sideband_ring) rings;
	struct buffer queues[SIDEBAND_READERS];
	uint8_t spare[RECORD_MAX_SIZE];
	// The first is `wake_fd`. Only the waiting thread changes these.
	VECTOR(struct pollfd) waits;
	bool has_new_rings;

	struct attr attr;
	int wake_fd; // An eventfd, which ends a wait.
	atomic_bool is_interrupted;
};

// Where the kernel refuses, there are no rings and no error. With NULL none is asked for.
MUST_USE struct pdata_error *sideband_init(struct sideband *sideband, const struct attr *clock);
void sideband_deinit(struct sideband *sideband);

// Open a CPU's event anew. What happened there before this is missed.
MUST_USE struct pdata_error *sideband_add_cpu(struct sideband *sideband, int cpu);

// Replace `notices` with all that this reader has not yet seen. The watcher also gets LOST.
MUST_USE struct pdata_error *sideband_take(struct sideband *sideband, enum sideband_reader reader,
					   struct notices *notices);

// Sleep until there may be something to take, for at most `timeout` nanoseconds. False from the
// moment that another thread has interrupted.
bool sideband_wait(struct sideband *sideband, uint64_t timeout);
void sideband_interrupt(struct sideband *sideband);
