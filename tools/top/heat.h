// Recent samples by place. Their weights decay, and a place that has gone cold is forgotten, so
// memory follows what is running now. Zeroed, it is empty.
#pragma once

#include "format/base/interner.h"
#include "samples/annotate/functions.h"

struct weight {
	double samples, period;
	uint64_t recent; // The samples that the last merge brought.
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
	sum->recent += more.recent;
}

struct spot {
	struct object *object; // NULL where nothing was mapped.
	uint64_t offset;
	uint32_t event;
	bool in_kernel;
	struct weight weight;

	// Set by heat_merge().
	bool looked_up;
	const struct symbol *symbol;
	uint64_t address;
};

struct heat {
	VECTOR(struct spot) spots;
	struct interner keys; // Of the spots, by index.
};

void heat_deinit(struct heat *heat);

MUST_USE struct pdata_error *heat_add(struct heat *heat, const struct replayed_sample *sample);

// Multiply every weight by `decay`, then move in the fresh samples.
MUST_USE struct pdata_error *heat_merge(struct heat *heat, struct heat *fresh, double decay);

// Add a function's hits to it, and give the totals of each event.
MUST_USE struct pdata_error *heat_gather(const struct heat *heat, struct function *function,
					 struct tally *totals);
