// Runs a visitor over batches on several threads, and hands its output back in their order.
#pragma once

#include "samples/replay/batcher.h"
#include "samples/replay/resolver.h"

// The calling thread is one of the workers, each of which has a resolver. If several batches
// fail, the error is that of the first. `progress` may be NULL.
MUST_USE struct pdata_error *pipeline_run(struct batcher *batcher, const struct visitor *visitor,
					  struct resolver *const *resolvers, unsigned workers,
					  progress_fn *progress);
