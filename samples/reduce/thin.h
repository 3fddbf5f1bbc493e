// Thinning: of each run of similar samples one stays, with the period and the count of them all.
// Nothing is left to chance, so the same draft always gives the same result.
#pragma once

#include "samples/reduce/draft.h"

struct thinner;

// The draft must be open, and outlast the thinner.
MUST_USE struct pdata_error *thinner_create(struct draft *from, struct thinner **ret);
void thinner_destroy(struct thinner *thinner);
DEFINE_GUARD(thinner_guard, struct thinner, thinner_destroy)

// How many recorded samples those that may be thinned stand for, in the event that has the most.
// At that many steps nearly all stay.
uint64_t thinner_most_steps(const struct thinner *thinner);

// A sample that has one part in `steps` of its event's period stays as it is. The others are
// thinned to about one for each such part.
MUST_USE struct pdata_error *thinner_write(struct thinner *thinner, uint64_t steps,
					   struct rewrite_options options, struct draft *ret);
