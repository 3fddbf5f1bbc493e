// Asks the kernel whether it would open an event.
#pragma once

#include "format/attr.h"

// These give 0, or the errno of the refusal. The event is opened for user space alone, is never
// enabled, and is closed at once.
int trial_of_event(struct attr attr, int32_t pid, int cpu);
// With an event that any kernel has, so that only the process or the CPU can be at fault.
int trial_of_place(int32_t pid, int cpu);
