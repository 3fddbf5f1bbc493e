// A kind of stage in which each worker turns one sample into others by itself, and
// looks up addresses as the sample's thread saw them.
#pragma once

#include "samples/replay/locator.h"

struct locating_worker {
	const struct replay *replay;
	const struct visitor *visitor;
	unsigned number;
	struct locator locator; // Follows the sample in hand.
	uint64_t sequence;	// The next one to give, for a step that makes several samples.
	VECTOR(struct frame) frames;
};

static inline struct pdata_error *locating_worker_give(const struct locating_worker *worker,
						       const struct replayed_sample *sample,
						       struct buffer *out)
{
	return worker->visitor->sample(worker->visitor->context, worker->number, sample, out);
}

typedef struct pdata_error *locating_step(struct locating_worker *worker,
					  const struct replayed_sample *sample, struct buffer *out);

// With `only_branches`, the step's samples have no stacks, whatever the visitor asks.
MUST_USE struct pdata_error *locating_stage_add(struct replay *replay, locating_step *step,
						bool only_branches);
