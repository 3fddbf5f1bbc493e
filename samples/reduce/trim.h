// Trimming: a draft's objects keep only what its samples need, and code only for the hottest.
#pragma once

#include "samples/reduce/draft.h"

struct trimmer;

// The draft must be open, and outlast the trimmer.
MUST_USE struct pdata_error *trimmer_create(struct draft *from, struct trimmer **ret);
void trimmer_destroy(struct trimmer *trimmer);
DEFINE_GUARD(trimmer_guard, struct trimmer, trimmer_destroy)

// The bytes of code in the sampled functions that have at least this share of an event's period.
uint64_t trimmer_code_size(const struct trimmer *trimmer, double share);

// Keep code and lines for the hottest functions that fit in `code_size` bytes, and for the very
// hottest in any case.
MUST_USE struct pdata_error *trimmer_write(struct trimmer *trimmer, uint64_t code_size,
					   struct rewrite_options options, struct draft *ret);
