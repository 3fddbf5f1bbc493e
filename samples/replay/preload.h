// Workers go through a recording side by side, so they meet each object together, and all but one
// wait while its tables load. A look at a few samples from all over the recording finds the objects
// that matter, and lets each worker load a different one.
#pragma once

#include "samples/replay/replay.h"

// Calls `load` once for each object that it finds, with a selected sample there, from any thread.
MUST_USE struct pdata_error *replay_preload(
	struct replay *replay,
	struct pdata_error *(*load)(const void *context, const struct replayed_sample *sample),
	const void *context);

// Loads their symbols, and with `stacks` what unwinding the samples needs.
MUST_USE struct pdata_error *replay_preload_names(struct replay *replay, bool stacks);
