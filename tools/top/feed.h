// A capture session's stream, replayed as it comes into a heat map.
#pragma once

#include "tools/capture/live/live.h"
#include "tools/capture/session.h"
#include "tools/top/heat.h"

// Set `session` and `options`, and zero the rest.
struct feed {
	struct session *session;
	struct replay_options options;

	struct recording recording;
	struct live *live;
	struct replay *replay;
	struct heat fresh; // Where samples arrive.
	struct heat heat;  // What is shown.
	size_t first_size; // Of the replay, once it had been told what was running.
};

MUST_USE struct pdata_error *feed_start(struct feed *feed);
void feed_deinit(struct feed *feed);

// Drain the buffers. Samples arrive one call late, when no earlier ones can follow.
MUST_USE struct pdata_error *feed_pump(struct feed *feed);

// A replay keeps every object that it has seen. Once those have piled up, a restart frees them all
// and describes what is running now.
bool feed_is_bloated(const struct feed *feed);
MUST_USE struct pdata_error *feed_restart(struct feed *feed);
