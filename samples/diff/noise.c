#include "samples/diff/noise.h"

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

// A sample's worth of period is the mean weighted by period (Kish), of the part or of the whole if
// that is greater.
static double sample_worth(const struct share *share)
{
	double part = share->part.tally.period, whole = share->whole.tally.period;
	return fmax(whole ? share->whole.squares / whole : 0,
		    part ? share->part.squares / part : 0);
}

// The counts of equal samples that would give the same share, no more precisely.
static struct counts effective_counts(const struct share *share)
{
	double unit = sample_worth(share);
	if (!unit)
		return (struct counts){0};
	return (struct counts){round(share->part.tally.period / unit),
			       round(share->whole.tally.period / unit)};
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

double runs_scatter(const struct run_costs *costs)
{
	const size_t counts[] = {costs->before, costs->after};
	const uint64_t *periods = costs->periods;
	double squares = 0, all = 0, runs = costs->before + costs->after;
	for (size_t side = 0; side < ARRAY_SIZE(counts); periods += counts[side++]) {
		double sum = 0;
		for (size_t i = 0; i < counts[side]; i++)
			sum += periods[i];
		for (size_t i = 0; i < counts[side]; i++)
			squares += pow(periods[i] - sum / counts[side], 2);
		all += sum;
	}
	return runs > 2 && all ? squares / (runs - 2) / pow(all / runs, 2) : 0;
}

// The chance of at least `hits` hits, which are more than is due, beside `misses` misses.
static double binomial_tail(double hits, double misses, double chance)
{
	double term =
		exp(log_choose(hits + misses, hits) + hits * log(chance) + misses * log1p(-chance));
	double sum = 0;
	while (term > sum * DBL_EPSILON) {
		sum += term;
		term *= misses-- / ++hits * chance / (1 - chance);
	}
	return sum;
}

// If a run costs the same on both sides, each sample is on a side by the chance of its runs.
double cost_p_value(const struct share *before, const struct share *after, size_t runs_before,
		    size_t runs_after, double scatter)
{
	double runs = runs_before + runs_after, chance = runs_after / runs;
	double earlier = before->part.tally.period, later = after->part.tally.period;
	double unit = fmax(fmax(sample_worth(before), sample_worth(after)),
			   scatter * (earlier + later) / runs);
	if (!unit)
		return 1;
	earlier = round(earlier / unit);
	later = round(later / unit);
	double lead = later * runs_before - earlier * runs_after;
	if (!lead)
		return 1;
	return fmin(1, 2 * (lead > 0 ? binomial_tail(later, earlier, chance)
				     : binomial_tail(earlier, later, 1 - chance)));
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
