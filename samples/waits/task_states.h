// The letters for sched_switch's prev_state. Its bits have moved between kernels, so they are read
// from the tracepoint's own format.
#pragma once

#include "readers/tracing_data.h"

struct task_states {
	char letters[32][2]; // By bit; empty for one that names no state.
	uint32_t known;
};

void task_states_init(struct task_states *states, const struct trace_format *format);

// Such as "S", "D", "R" or, for a thread that was preempted, "R+". It lives as long as `states`.
const char *task_state_name(const struct task_states *states, uint64_t value);
