// Address filters, which limit a hardware trace to some of the code:
//
//	filter|start|stop|tracestop START [/ SIZE] [@ FILE], ...
#pragma once

#include "tools/live/events/event.h"

// Set the event's kernel_filter from its filter, in which START and SIZE may be symbols.
MUST_USE struct pdata_error *address_filter_resolve(struct event_list *list,
						    struct capture_event *event);

// Add the remedy to an error that says that the kernel has refused the event's filter.
MUST_USE struct pdata_error *address_filter_advise(struct pdata_error *error,
						   const struct capture_event *event, bool cpu_wide,
						   int errnum);

// How many filters a PMU takes at once; 0 for one that takes none.
unsigned address_filter_limit(const struct pmu *pmu);
