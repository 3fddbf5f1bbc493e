// What a replay holds. Private to replay.c and live.c.
#pragma once

#include "samples/replay/feed.h"
#include "samples/replay/resolver.h"
#include "samples/replay/survey.h"

struct replay {
	struct scene scene;
	VECTOR(struct resolver *) resolvers; // One for each worker.
	progress_fn *progress;
	struct survey survey; // Of a live replay, only the count and the times.

	// For replay_next().
	struct {
		struct feed feed;
		struct batch batch;
		struct resolver *resolver;
	} pull;

	struct {
		struct batch waiting, later, samples;
		struct table counts;
		uint64_t pushed;
		uint64_t newest;  // The greatest time pushed so far.
		uint64_t settled; // The same, as it was at the last advance.
	} live;
};

// All of opening that does not depend on where the records come from.
MUST_USE struct pdata_error *replay_set_up(struct replay *replay, const struct recording *recording,
					   const struct replay_options *options, unsigned workers);
