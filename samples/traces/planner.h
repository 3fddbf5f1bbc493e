// Goes along the paths of all streams in order of time, and orders the samples that are wanted.
// It follows each thread's calls and branches from one CPU to the next.
#pragma once

#include "samples/traces/itrace.h"
#include "samples/traces/orders.h"

struct traced_thread;

// What the planner remembers of a stream. Zeroed, nothing has run.
struct stream_tally {
	uint64_t since; // Instructions since the last that was sampled.
	uint64_t tick;	// Which period of time that was in, plus 1.
	bool is_due;
	struct traced_thread *thread; // The last to run.
};

// Set `itrace`, whose period must not be in ticks, and `gaps`; and zero the rest.
struct planner {
	struct itrace itrace;
	struct gap_counts *gaps;
	struct orders orders;

	struct table threads_by_id;
	VECTOR(struct traced_thread *) threads;
	uint64_t blind_spells; // Gaps in which any thread may have run.
	uint64_t skipped;
	const struct setting *setting; // For the next order,
	bool has_setting;	       // and whether it is the last in `orders`.
};

void planner_deinit(struct planner *planner);

// The orders point into the path.
MUST_USE struct pdata_error *planner_take(struct planner *planner, struct stream_tally *tally,
					  const struct path *path, const struct mark *mark);

// After the last mark, end the calls and ranges that are still open, a thread at a time. False once
// all have been ended.
MUST_USE struct pdata_error *planner_end_thread(struct planner *planner, bool *ret);
