#include "samples/query/distribution.h"

#include <math.h>
#include <string.h>

enum {
	// A histogram grows by this much more than it must, which is a factor of two in the values.
	SPARE_BUCKETS = 1 << BUCKET_BITS,
};

static void add_to_bucket(struct distribution *to, int32_t bucket, uint32_t more)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): widen() has made it.
	uint32_t *count = &distribution_buckets(to)[bucket - to->first_bucket];
	*count += MIN(more, UINT32_MAX - *count);
}

// Make it a histogram that has these buckets.
static struct pdata_error *widen(struct distribution **distribution, int32_t first, int32_t last)
{
	const struct distribution *old = *distribution ?: &(const struct distribution){0};
	int32_t old_last = old->first_bucket + (int32_t)old->bucket_count - 1;
	if (*distribution && old->bucket_count && first >= old->first_bucket && last <= old_last)
		return NULL;
	for (uint32_t i = 0; i < old->value_count; i++) {
		first = MIN(first, bucket_of(old->values[i]));
		last = MAX(last, bucket_of(old->values[i]));
	}
	first = old->bucket_count && first >= old->first_bucket ? old->first_bucket
								: first - SPARE_BUCKETS;
	last = old->bucket_count && last <= old_last ? old_last : last + SPARE_BUCKETS;

	uint32_t count = last - first + 1;
	struct distribution *wide = calloc(1, sizeof(*wide) + count * sizeof(uint32_t));
	if (!wide)
		return error_no_memory();
	*wide = (struct distribution){first, count};
	if (old->bucket_count)
		memcpy(distribution_buckets(wide) + (old->first_bucket - first), old->values,
		       old->bucket_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < old->value_count; i++)
		add_to_bucket(wide, bucket_of(old->values[i]), 1);
	free(*distribution);
	*distribution = wide;
	return NULL;
}

struct pdata_error *distribution_add_slowly(struct distribution **to, int64_t value)
{
	uint32_t count = *to ? (*to)->value_count : 0;
	if (*to && ((*to)->bucket_count || count == MOST_EXACT_VALUES)) {
		TRY(widen(to, bucket_of(value), bucket_of(value)));
		add_to_bucket(*to, bucket_of(value), 1);
		return NULL;
	}
	if (!(count & (count - 1))) {
		struct distribution *longer =
			realloc(*to, sizeof(*longer) + MAX(2 * (size_t)count, 1) * sizeof(value));
		if (!longer)
			return error_no_memory();
		*longer = (struct distribution){.value_count = count};
		*to = longer;
	}
	(*to)->values[(*to)->value_count++] = value;
	return NULL;
}

struct pdata_error *distribution_merge(struct distribution **to, const struct distribution *more)
{
	for (uint32_t i = 0; more && i < more->value_count; i++)
		TRY(distribution_add(to, more->values[i]));
	if (!more || !more->bucket_count)
		return NULL;
	const uint32_t *counts = distribution_buckets(more);
	int32_t first = 0, last = (int32_t)more->bucket_count - 1;
	while (!counts[first])
		first++;
	while (!counts[last])
		last--;
	TRY(widen(to, more->first_bucket + first, more->first_bucket + last));
	for (int32_t i = first; i <= last; i++)
		add_to_bucket(*to, more->first_bucket + i, counts[i]);
	return NULL;
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

// The value that lies so far through a bucket, from 0 up to 1.
static int64_t value_in_bucket(int32_t bucket, double part)
{
	uint32_t size = abs(bucket);
	unsigned shift = MAX(size >> BUCKET_BITS, 1) - 1;
	uint64_t least = (uint64_t)(size - (shift << BUCKET_BITS)) << shift;
	uint64_t value = least + (uint64_t)ldexp(bucket < 0 ? 1 - part : part, (int)shift);
	return (int64_t)MIN(value, INT64_MAX) * (bucket < 0 ? -1 : 1);
}

int64_t distribution_percentile(struct distribution *distribution, double percentile)
{
	const uint32_t *counts = distribution_buckets(distribution);
	uint64_t all = distribution->value_count;
	for (uint32_t i = 0; i < distribution->bucket_count; i++)
		all += counts[i];
	uint64_t rank = (uint64_t)fmin(fmax(ceil(percentile * (double)all / 100), 1), (double)all);
	if (!distribution->bucket_count) {
		qsort(distribution->values, all, sizeof(int64_t), compare_values);
		return distribution->values[rank - 1];
	}
	int32_t i = 0;
	for (; rank > counts[i]; i++)
		rank -= counts[i];
	return value_in_bucket(distribution->first_bucket + i, ((double)rank - 0.5) / counts[i]);
}
