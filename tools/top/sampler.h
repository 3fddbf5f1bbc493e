// A capture session's stream, replayed as it comes into a heat map.
#pragma once

#include "tools/live/session/session.h"
#include "tools/live/sources/live.h"
#include "tools/top/heat.h"

// Set `session` and `options`, and zero the rest.
struct sampler {
	struct session *session;
	struct replay_options options;

	struct recording recording;
	struct live *live;
	struct replay *replay;
	struct heat fresh; // Where samples arrive.
	struct heat heat;  // What is shown.
	size_t first_size; // Of the replay, once it had been told what was running.
	size_t jit_growth; // In the same units: what generated code has been given since it was
			   // first read.
};

MUST_USE struct pdata_error *sampler_start(struct sampler *sampler);
void sampler_deinit(struct sampler *sampler);

// Drain the buffers. Samples arrive one call late, when no earlier ones can follow.
MUST_USE struct pdata_error *sampler_pump(struct sampler *sampler);

// Multiply every weight in `heat` by `decay`, then move in the fresh samples.
MUST_USE struct pdata_error *sampler_merge(struct sampler *sampler, double decay);

// A replay keeps every object that it has seen. Once those have piled up, a restart frees them all
// and describes what is running now.
bool sampler_is_bloated(const struct sampler *sampler);
MUST_USE struct pdata_error *sampler_restart(struct sampler *sampler);
