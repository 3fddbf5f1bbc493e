// A cut keeps the samples and context switches that a selection takes. All that describes processes
// and code stays.
#pragma once

#include "tools/cli/record_filter.h"

MUST_USE struct pdata_error *cut_keeps(const struct record_filter *filter,
				       const struct record *record, bool *ret);

// Make the output's SAMPLE_TIME true of the samples that are left, and tell whether there are any.
MUST_USE struct pdata_error *cut_measure(const struct record_filter *filter, struct reader *reader,
					 struct recording *output, bool *has_samples);
