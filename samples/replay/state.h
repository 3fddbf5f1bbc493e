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

	struct selection selection;
	struct stage_options stages;
	struct stage *last_stage;
	struct selector
		late_selector; // These take the place of the shared ones if there are stages.
	struct sample_filter *late_filter;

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

// Fails if a lack of memory has made any answer wrong.
MUST_USE struct pdata_error *replay_check(const struct replay *replay);

// What comes before and after the resolvers go through the recorded samples.
void replay_begin_run(struct replay *replay);
MUST_USE struct pdata_error *replay_end_run(struct replay *replay, bool made_stacks);

// replay_run() without stages and with them.
MUST_USE struct pdata_error *replay_run_recorded(struct replay *replay,
						 const struct visitor *visitor);
MUST_USE struct pdata_error *replay_run_stages(struct replay *replay,
					       const struct visitor *visitor);
