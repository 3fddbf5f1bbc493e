// How much of a profile its objects can name and annotate.
#pragma once

#include "samples/query/profile.h"

// Samples, by what is known of the instruction that they were taken at.
struct coverage_counts {
	uint64_t samples, named, annotated, with_lines;
};

struct object_coverage {
	struct object *object; // NULL where nothing was mapped.
	struct coverage_counts counts;
};

// Zeroed, it is empty. It borrows from the replay.
struct coverage {
	bool of_code; // Otherwise code was not looked for.
	struct coverage_counts counts;
	uint64_t frames, named_frames;		// On all stacks.
	VECTOR(struct object_coverage) objects; // Most samples first.
};

void coverage_deinit(struct coverage *coverage);
MUST_USE struct pdata_error *coverage_measure(struct coverage *coverage,
					      const struct profile *profile, bool of_code);

const char *coverage_path(const struct object_coverage *part);

// What an object lacks for some of its samples.
struct coverage_gap {
	const char *what;
	uint64_t samples;
	struct shortfall why;
	const struct object_coverage *part;
};

// Its `samples` is 0 if nothing is missing.
struct coverage_gap coverage_gap(const struct coverage *coverage,
				 const struct object_coverage *part);

// In percent, such that with one decimal only all of something is 100.0 and only none of it 0.0.
double share_of(uint64_t part, uint64_t whole);
