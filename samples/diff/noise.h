// Whether sampling alone would explain the change in a share or in a cost.
#pragma once

#include "samples/query/tally.h"

// The chance, over all the shares of one comparison together, of taking noise for a change.
// It is strict because the samples of a real program are not quite independent.
#define FALSE_ALARM_RATE 0.001

// Some of a profile's samples. `squares` is the sum of the squares of their periods.
struct measure {
	struct tally tally;
	double squares;
};

// Add samples that are taken to have equal periods.
void measure_add(struct measure *measure, struct tally tally);

// A part and its whole.
struct share {
	struct measure part, whole;
};

double share_fraction(const struct share *share);

// The standard error of the difference between two shares.
double change_error(const struct share *before, const struct share *after);

// The two-sided p-value of Fisher's exact test. Where periods vary, samples count for less.
double change_p_value(const struct share *before, const struct share *after);

// What something cost in each run of the two sides. The runs before come first.
struct run_costs {
	const uint64_t *periods;
	size_t before, after;
};

// The variance between the runs of one side, over the square of the mean; 0 with one run a side.
double runs_scatter(const struct run_costs *costs);

// The two-sided p-value of the exact test that a run costs as much after as before. Where periods
// vary, or where runs scatter more than sampling explains, samples count for less.
double cost_p_value(const struct share *before, const struct share *after, size_t runs_before,
		    size_t runs_after, double scatter);

// The greatest p-value that shows a real change, by Holm's method; negative if none does.
// Sorts the values.
double significance_threshold(double *p_values, size_t count);
