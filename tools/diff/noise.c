#include "tools/diff/noise.h"

#include <float.h>
#include <math.h>

void measure_add(struct measure *measure, struct tally tally)
{
	tally_add(&measure->tally, tally);
	if (tally.samples)
		measure->squares += (double)tally.period * tally.period / tally.samples;
}

double share_fraction(const struct share *share)
{
	uint64_t whole = share->whole.tally.period;
	return whole ? (double)share->part.tally.period / whole : 0;
}

struct counts {
	double hits, total;
};

// The counts of equal samples that would give the same share, no more precisely. A sample's worth
// of period is the mean weighted by period (Kish), of the part or of the whole if that is greater.
static struct counts effective_counts(const struct share *share)
{
	double part = share->part.tally.period, whole = share->whole.tally.period;
	if (!whole)
		return (struct counts){0};
	double unit = fmax(share->whole.squares / whole, part ? share->part.squares / part : 0);
	return (struct counts){round(part / unit), round(whole / unit)};
}

double change_error(const struct share *before, const struct share *after)
{
	struct counts a = effective_counts(before), b = effective_counts(after);
	if (!a.total || !b.total)
		return 0;
	double pooled = (a.hits + b.hits) / (a.total + b.total);
	return sqrt(pooled * (1 - pooled) * (1 / a.total + 1 / b.total));
}

static double log_choose(double n, double k)
{
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

// The chance that `high` would have at least as many of the hits as it has, which is more than
// its due: a tail of the hypergeometric distribution, whose terms only fall.
static double upper_tail(struct counts high, struct counts low)
{
	double term = exp(log_choose(high.total, high.hits) + log_choose(low.total, low.hits) -
			  log_choose(high.total + low.total, high.hits + low.hits));
	double sum = 0;
	while (term > sum * DBL_EPSILON) {
		sum += term;
		term *= (high.total - high.hits) * low.hits /
			((high.hits + 1) * (low.total - low.hits + 1));
		high.hits++;
		low.hits--;
	}
	return sum;
}

double change_p_value(const struct share *before, const struct share *after)
{
	struct counts a = effective_counts(before), b = effective_counts(after);
	double lead = b.hits * a.total - a.hits * b.total;
	if (!lead)
		return 1;
	return fmin(1, 2 * (lead > 0 ? upper_tail(b, a) : upper_tail(a, b)));
}

static int compare_reals(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

double significance_threshold(double *p_values, size_t count)
{
	if (count)
		qsort(p_values, count, sizeof(*p_values), compare_reals);
	double threshold = -1;
	for (size_t i = 0; i < count && p_values[i] <= FALSE_ALARM_RATE / (count - i); i++)
		threshold = p_values[i];
	return threshold;
}
