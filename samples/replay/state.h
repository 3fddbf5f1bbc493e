// What a replay holds. Private to this folder.
#pragma once

#include "samples/replay/batcher.h"
#include "samples/replay/first_pass.h"
#include "samples/replay/resolver.h"

struct replay {
	struct replay_shared shared;
	VECTOR(struct resolver *) resolvers; // One for each worker.
	progress_fn *progress;
	struct first_pass first_pass; // Of a live replay, only the count and the times.

	struct stage *last_stage;
	struct selector late_selector; // Takes the place of the shared one if there are stages.

	// For replay_next().
	struct {
		struct batcher batcher;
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
MUST_USE struct pdata_error *replay_select(struct replay *replay,
					   const struct selection *selection);

// replay_run() without stages and with them.
MUST_USE struct pdata_error *replay_run_recorded(struct replay *replay,
						 const struct visitor *visitor);
MUST_USE struct pdata_error *replay_run_stages(struct replay *replay,
					       const struct visitor *visitor);
