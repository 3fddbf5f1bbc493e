// Which stages a replay is to have; see samples/replay/stage.h.
#pragma once

#include "samples/traces/itrace.h"

enum turn_samples {
	TURNS_NONE,
	TURNS_ALONE,
	TURNS_AND_WAKEUPS, // Each wakeup is a sample too.
	TURNS_AND_DELAYS,  // A wait for a CPU is a sample of its own, and no part of the next turn.
};

// Zeroed, it asks for none.
struct stage_options {
	struct itrace_request itrace;
	bool branches;	     // A sample for each branch.
	bool by_cycles;	     // With that: only the timed ranges, weighed by their cycles.
	bool branch_history; // Stacks that tell the last branches.
	// See samples/waits/stages.h. `wakers` implies `off_cpu`, unless `wall` is set.
	bool off_cpu, wall, wakers, syscalls, locks;
	enum turn_samples turns;
	// Those last three are to be added up: a thread has its last name all its life, what is
	// left of that life at the end is a turn too, and a call that never ended is no sample.
	bool summary;
	bool accesses;	 // Only memory accesses, weighed by their latencies,
	int access_type; // and of this enum access_type.
	// A sample for each reading of `perf stat record`. The stage fills this in.
	struct saved_counters *counters;
};

struct replay;

// Add them in the order in which they feed each other.
MUST_USE struct pdata_error *stages_add(struct replay *replay, const struct stage_options *options);
