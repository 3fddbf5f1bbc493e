// Merging: samples that differ only in time and period become one.
#pragma once

#include "samples/reduce/draft.h"

// With a `quantum` other than 0, only samples within the same multiple of it are merged.
// `left_alone` gets a line for each event whose samples cannot be.
MUST_USE struct pdata_error *draft_merge(struct draft *from, uint64_t quantum,
					 struct rewrite_options options,
					 struct warnings *left_alone, struct draft *ret);
