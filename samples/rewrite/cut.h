// A cut keeps the samples and context switches that a selection takes. All that describes processes
// and code stays.
#pragma once

#include "readers/container/reader.h"

// Zeroed, it keeps all.
struct cut {
	// Whether the selection takes a record, and the record's time.
	struct pdata_error *(*takes)(const void *selection, const struct record *record, bool *ret,
				     uint64_t *time);
	const void *selection;
};

MUST_USE struct pdata_error *cut_keeps(const struct cut *cut, const struct record *record,
				       bool *ret);

// Make the output's SAMPLE_TIME true of the samples that are left, and tell whether there are any.
MUST_USE struct pdata_error *cut_measure(const struct cut *cut, struct reader *reader,
					 struct recording *output, bool *has_samples);
