// Makes a self-contained recording smaller: by merging its samples, or by whatever it takes to fit
// a size. The cheapest loss comes first: fine time, then cold functions' code, then samples.
#pragma once

#include "samples/reduce/draft.h"

struct reduce_options {
	uint64_t most_bytes;   // 0 for no limit.
	bool merges;	       // Even if it would fit without.
	uint64_t time_quantum; // For that; 0 keeps no time.

	struct writer_options writer; // Of the result.
	struct warnings *warnings;
	progress_fn *progress;
};

// `from` is not open, has no saved stacks, and its records are not compressed. If the size cannot
// be met, the result is the smallest that can be made.
MUST_USE struct pdata_error *reduce(struct draft *from, const struct reduce_options *options,
				    struct draft *ret);
