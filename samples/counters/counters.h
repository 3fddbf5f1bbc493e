// The stage that reads what `perf stat record` counted. It gives a sample for each reading of each
// counter on each CPU and thread, with the time of the reading's round. Its period is the count
// since the reading before, scaled up for the time that the counter had to wait its turn.
#pragma once

#include "samples/counters/topology.h"
#include "samples/query/field.h"

struct counter_reading {
	uint64_t enabled, running; // Nanoseconds since the reading before.
	struct cpu_home home;
};

// One of the file's events.
struct saved_counter {
	const struct event *event; // That of its samples. No two have one name.
	const char *unit;	   // Such as "msec"; or "".
	double scale;		   // From counts to that unit.
	bool was_read;		   // Otherwise the machine could not count it.
};

// What the file says besides the readings. Zeroed, it is empty.
struct saved_counters {
	VECTOR(struct saved_counter) list;
	bool has_intervals;
	VECTOR(struct stat_round_record) rounds; // Their times count from the start of the run.
	struct arena arena;
};

void saved_counters_deinit(struct saved_counters *counters);

// The length of the run, in nanoseconds.
static inline uint64_t saved_counters_elapsed(const struct saved_counters *counters)
{
	return counters->rounds.count ? vector_last(&counters->rounds)->time : 0;
}

// Fill in `counters`, which must outlast the replay.
MUST_USE struct pdata_error *counter_stage_add(struct replay *replay,
					       struct saved_counters *counters);

extern const struct query_field counter_fields[];
