// The events of `capture --off-cpu` and `sched record`.
#pragma once

#include "tools/live/session/settings.h"

// Each switch and each wakeup. Ends with {0}.
extern const struct event_argument scheduler_events[];

// Have the capture see each of its threads come back to a CPU, which their own tracepoints do not.
MUST_USE struct pdata_error *off_cpu_follow_switches(struct capture_settings *settings);

// Ask for stacks and for the time on a CPU, and give the best events for the time off it that this
// user may have, or NULL if there are none. Says what is missing.
MUST_USE struct pdata_error *off_cpu_choose_events(struct capture_settings *settings,
						   const struct event_argument **ret);
