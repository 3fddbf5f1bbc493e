// How much some samples weigh.
#pragma once

#include "format/base/vector.h"
#include "samples/query/distribution.h"

struct tally {
	uint64_t samples, period;
};

static inline void tally_add(struct tally *sum, struct tally more)
{
	sum->samples = add_saturating(sum->samples, more.samples);
	sum->period = add_saturating(sum->period, more.period);
}

// The period; or the count, if none of the whole's samples has a period.
static inline uint64_t tally_weight(struct tally part, struct tally whole)
{
	return whole.period ? part.period : part.samples;
}

static inline double tally_share(struct tally part, struct tally whole)
{
	uint64_t total = tally_weight(whole, whole);
	return total ? (double)tally_weight(part, whole) / (double)total : 0;
}

static inline double tally_percent(struct tally part, struct tally whole)
{
	uint64_t total = tally_weight(whole, whole);
	return total ? 100 * (double)tally_weight(part, whole) / (double)total : 0;
}

// The values that a field had in some samples. Zeroed, it has none.
struct statistic {
	uint64_t count;
	int64_t sum, least, greatest;
	uint64_t greatest_at; // The time of the first sample that had it.
	// Only for percentiles, and only in the rows of a profile or a result, which own it.
	struct distribution *distribution;
};

static inline void statistic_add(struct statistic *to, const struct statistic *more)
{
	if (!more->count)
		return;
	if (!to->count || more->greatest > to->greatest ||
	    (more->greatest == to->greatest && more->greatest_at < to->greatest_at))
		to->greatest_at = more->greatest_at;
	to->least = to->count ? MIN(to->least, more->least) : more->least;
	to->greatest = to->count ? MAX(to->greatest, more->greatest) : more->greatest;
	to->count += more->count;
	if (__builtin_add_overflow(to->sum, more->sum, &to->sum))
		to->sum = more->sum < 0 ? INT64_MIN : INT64_MAX;
}

// The same for one value, which mostly lies between those so far.
static inline void statistic_add_value(struct statistic *to, int64_t value, uint64_t time)
{
	int64_t sum;
	if (likely(to->count && value >= to->least && value < to->greatest) &&
	    !__builtin_add_overflow(to->sum, value, &sum)) {
		to->count++;
		to->sum = sum;
	} else {
		statistic_add(to, &(struct statistic){1, value, value, value, time});
	}
}

// Like statistic_add(), with the distribution.
MUST_USE static inline struct pdata_error *statistic_merge(struct statistic *to,
							   const struct statistic *more)
{
	statistic_add(to, more);
	return distribution_merge(&to->distribution, more->distribution);
}

typedef VECTOR(struct statistic) statistic_vector;

static inline void statistics_deinit(statistic_vector *statistics)
{
	vector_for_each(statistic, statistics)
		free(statistic->distribution);
	vector_deinit(statistics);
}
