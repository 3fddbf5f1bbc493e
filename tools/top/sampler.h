// A capture session's stream, replayed as it comes into a profile whose old samples decay.
#pragma once

#include "samples/query/caveats.h"
#include "samples/query/result.h"
#include "tools/live/session/session.h"
#include "tools/live/sources/live.h"

// Set `session`, `options` and `query`, and zero the rest.
struct sampler {
	struct session *session;
	struct replay_options options;
	struct query query; // Says which fields are read from each sample.

	struct recording recording;
	struct live *live;
	struct replay *replay;
	struct query_plan plan;
	struct profiler *fresh; // Where samples arrive.
	struct profile shown;	// By address and thread.
	uint64_t merges;
	VECTOR(uint64_t) arrived, arriving; // By event: the samples of the last merge, and since.

	size_t first_size; // Of the replay, once it had been told what was running.
	size_t jit_growth; // In the same units: what generated code has been given since it was
			   // first read.
};

MUST_USE struct pdata_error *sampler_start(struct sampler *sampler);
void sampler_deinit(struct sampler *sampler);

// Drain the buffers. Samples arrive one call late, when no earlier ones can follow.
MUST_USE struct pdata_error *sampler_pump(struct sampler *sampler);

// Keep this part of the samples that are shown, and add the fresh ones.
MUST_USE struct pdata_error *sampler_merge(struct sampler *sampler, double kept);

// Name what is shown, as the result's query says. If that needs other fields of each sample than
// have been read, counting starts from zero. The query's texts must outlast the sampler.
MUST_USE struct pdata_error *sampler_count(struct sampler *sampler, struct result *result);

// A replay keeps every object that it has seen. Once those have piled up, a restart frees them all
// and describes what is running now.
bool sampler_is_bloated(const struct sampler *sampler);
MUST_USE struct pdata_error *sampler_restart(struct sampler *sampler);
