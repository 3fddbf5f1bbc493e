// The counts of `perf stat record`, as lines in the order in which `perf stat` prints them, each
// with the ratio that makes sense of it.
#pragma once

#include "samples/counters/counters.h"
#include "samples/query/result.h"

enum {
	MOST_COUNTER_KEYS = 4,
};

struct counter_line {
	struct cell keys[MOST_COUNTER_KEYS]; // Those that the query lacks are absent.
	const struct saved_counter *counter;
	uint64_t count; // Before the counter's scale.
	uint64_t enabled, running;
	double ratio;
	const char *ratio_unit; // Such as "insn per cycle"; NULL if there is no ratio.
};

// Zeroed, it is empty.
struct counter_lines {
	struct result result;
	const char *key_names[MOST_COUNTER_KEYS];
	size_t key_count;
	VECTOR(struct counter_line) list;
};

// `keys` lists at most MOST_COUNTER_KEYS fields, with the time first if it is among them, and must
// outlast the lines.
MUST_USE struct pdata_error *counter_lines_build(struct counter_lines *lines, struct replay *replay,
						 const struct saved_counters *counters,
						 const char *keys);
void counter_lines_deinit(struct counter_lines *lines);
