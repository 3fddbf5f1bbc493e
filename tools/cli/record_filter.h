// The selection options, applied to records in file order without a replay where none is needed.
#pragma once

#include "tools/cli/input.h"

// Zeroed, it takes all.
struct record_filter {
	bool active;
	const struct recording *recording;
	struct selector own;
	const struct selector *selector;
	struct replay *replay; // For names and fields, and times given as percentages.
};

// Whether the reader will have to be rewindable.
bool record_filter_rewinds(const struct selection *selection);

MUST_USE struct pdata_error *record_filter_init(struct record_filter *filter, struct reader *reader,
						const struct input_settings *settings);
void record_filter_deinit(struct record_filter *filter);

// A record other than a sample is judged by its own pid and tid and by its trailer; one of perf's
// own, which has neither, is not taken. *time is the record's, or 0.
MUST_USE struct pdata_error *record_filter_takes(const struct record_filter *filter,
						 const struct record *record, bool *ret,
						 uint64_t *time);
