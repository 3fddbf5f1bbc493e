// Runs a visitor over batches on several threads, and hands its output back in their order.
#pragma once

#include "samples/replay/batcher.h"
#include "samples/replay/resolver.h"

// The calling thread is one of the workers, each of which has a resolver. If several batches
// fail, the error is that of the first. `progress` may be NULL.
MUST_USE struct pdata_error *pipeline_run(struct batcher *batcher, const struct visitor *visitor,
					  struct resolver *const *resolvers, unsigned workers,
					  progress_fn *progress);

// The same with any work in place of a resolver's. `step` is to fill the batch if it needs it.
struct pipeline_job {
	void *context;
	struct pdata_error *(*step)(void *context, unsigned worker, const struct claim *claim,
				    struct batch *batch, struct buffer *out);
	void *emit_context;
	struct pdata_error *(*emit)(void *context, struct span bytes); // May be NULL.
};

MUST_USE struct pdata_error *pipeline_run_job(struct batcher *batcher,
					      const struct pipeline_job *job, unsigned workers,
					      progress_fn *progress);
