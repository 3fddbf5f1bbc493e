// The stretches of time in which a recording lost events. Nothing that overlaps one can be timed:
// its true end, and the begin of the next, may be what was lost.
#pragma once

#include "samples/replay/stage.h"

// They come in order and apart. A recording that lost nothing is not read for this.
MUST_USE struct pdata_error *gaps_find(struct stage *stage, range_vector *ret);

static inline bool gaps_overlap(const range_vector *gaps, uint64_t from, uint64_t until)
{
	if (likely(!gaps->count) || !until)
		return false;
	size_t rank = vector_rank(gaps, first, until - 1);
	return rank && gaps->items[rank - 1].last > from;
}
