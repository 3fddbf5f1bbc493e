// The events that need no PMU to be named: hardware, software, cache and raw.
#pragma once

#include "tools/live/events/pmu.h"

// Set the attr's type and config from a name such as cycles, LLC-load-misses or r01c4.
bool generic_event_parse(struct span name, struct attr *attr);

// Make a hardware, cache or raw event count on this PMU.
void generic_event_bind(struct attr *attr, const struct pmu *pmu);

// Call `visit` with the name and the attr of each hardware, software and cache event.
MUST_USE struct pdata_error *generic_events_visit(
	struct pdata_error *(*visit)(void *context, const char *name, const struct attr *attr),
	void *context);
