// The recordings of --switch-output. Each is finished on a thread, so that the next loses no
// samples, and only then appears as PATH.TIMESTAMP.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "tools/live/capture/recorder.h"

// Set the first two members, and zero the rest.
struct series {
	const char *path;
	uint64_t most_files; // Older ones are removed; 0 keeps all.

	VECTOR(char *) names; // Oldest first.
	uint64_t last_stamp;
	// The recording being finished.
	pthread_t thread;
	struct recorder *recorder;
	struct capture_totals totals;
	char *unfinished;
	atomic_bool is_busy; // It has yet to appear under its name.
};

// Free the path for the next recording, and start to finish this one, which the series then owns.
MUST_USE struct pdata_error *series_add(struct series *series, struct recorder **recorder,
					const struct capture_totals *totals);

// Wait for the recording that is being finished.
MUST_USE struct pdata_error *series_wait(struct series *series);
void series_deinit(struct series *series);
