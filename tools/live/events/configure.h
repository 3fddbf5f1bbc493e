// From what the user asked for to the attrs that the kernel is asked for.
#pragma once

#include "tools/live/events/event.h"
#include "tools/live/session/target.h"

// Fill an empty list: the user's events with complete attrs, and after them the dummies.
MUST_USE struct pdata_error *events_configure(struct event_list *list,
					      const struct capture_settings *settings,
					      const struct target *target);

// Whether samples may fall in the kernel, or have it in their stacks.
bool events_sample_kernel(const struct event_list *list);
