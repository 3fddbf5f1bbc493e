// Which stages a replay is to have; see samples/replay/stage.h.
#pragma once

#include "format/base/error.h"

// Zeroed, it asks for none.
struct stage_options {
	bool branches;	     // A sample for each branch.
	bool branch_history; // Stacks that tell the last branches.
	// See samples/waits/stages.h. `wakers` implies `off_cpu`, unless `wall` is set.
	bool off_cpu, wall, wakers, turns, wakeups, syscalls, locks;
};

struct replay;

// Add them in the order in which they feed each other.
MUST_USE struct pdata_error *stages_add(struct replay *replay, const struct stage_options *options);
