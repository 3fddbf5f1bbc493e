// The stages that time waits. Each drops the recorded samples and makes its own, whose `wait` is
// set and whose period is nanoseconds. Adding one to a replay whose recording lacks the events is
// an error that says how to record them.
#pragma once

#include "samples/replay/replay.h"

// The event "off-cpu": a sample for each time that a thread was blocked, and for each time that it
// waited for a CPU. It has the stack at which the thread left the CPU, under a leaf that tells the
// state. With `wall` the event is "wall", and also has the time on a CPU and the unaccounted time.
// With `wakers`, a blocked stack goes on past its state with the stack that woke it, upside down.
MUST_USE struct pdata_error *off_cpu_stage_add(struct replay *replay, bool wall, bool wakers);

// The following take the `summary` of the options, and this one its `turns`.

// The event "turn": a sample each time that a thread, or a CPU's idle thread, leaves the CPU.
MUST_USE struct pdata_error *turn_stage_add(struct replay *replay,
					    const struct stage_options *options);

// The event "syscall": a sample for each, at its end.
MUST_USE struct pdata_error *syscall_stage_add(struct replay *replay,
					       const struct stage_options *options);

// The event "lock": a sample for each wait for a kernel lock, at its end.
MUST_USE struct pdata_error *lock_stage_add(struct replay *replay,
					    const struct stage_options *options);
