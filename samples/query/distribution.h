// The values of a field, kept well enough for percentiles and in bounded memory: the first few as
// they are, and from then on as a histogram whose buckets are at most one part in 64 wide.
// NULL stands for one without values. Release with free().
#pragma once

#include "format/base/error.h"

enum {
	BUCKET_BITS = 6,
	MOST_EXACT_VALUES = 128,
};

struct distribution {
	int32_t first_bucket;
	uint32_t bucket_count; // 0 while the values are kept as they are.
	uint32_t value_count;  // Until then.
	int64_t values[];      // Or a uint32_t for each bucket, which stops at its greatest.
};

static inline int32_t bucket_of(int64_t value)
{
	uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
	int shift = 63 - __builtin_clzll(size | BIT(BUCKET_BITS)) - BUCKET_BITS;
	int32_t bucket = (shift << BUCKET_BITS) + (int32_t)(size >> shift);
	return value < 0 ? -bucket : bucket;
}

static inline uint32_t *distribution_buckets(const struct distribution *distribution)
{
	return (uint32_t *)distribution->values;
}

MUST_USE struct pdata_error *distribution_add_slowly(struct distribution **to, int64_t value);

MUST_USE static inline struct pdata_error *distribution_add(struct distribution **to, int64_t value)
{
	uint32_t index = *to ? (uint32_t)(bucket_of(value) - (*to)->first_bucket) : 0;
	if (unlikely(!*to || index >= (*to)->bucket_count))
		return distribution_add_slowly(to, value);
	uint32_t *count = &distribution_buckets(*to)[index];
	*count += *count < UINT32_MAX;
	return NULL;
}

// The outcome does not depend on the order in which values and distributions are added.
MUST_USE struct pdata_error *distribution_merge(struct distribution **to,
						const struct distribution *more);

// By nearest rank. The values in a bucket are taken to be evenly spread.
int64_t distribution_percentile(struct distribution *distribution, double percentile);
