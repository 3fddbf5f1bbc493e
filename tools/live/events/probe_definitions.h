// The probe PMUs fetch no arguments, so a probe that has some is defined in tracefs, and is then a
// tracepoint like any other. A definition would outlast the capture; a small process waits to
// remove it, however the capture ends.
#pragma once

#include "tools/live/events/event.h"

// Zeroed, there are none.
struct probe_definitions {
	int32_t remover;
	int socket; // The remover goes to work when this is closed.
};

// Define the list's probes that have arguments, and put their ids in their attrs. This forks, so
// call it before any thread is started.
MUST_USE struct pdata_error *probes_define(struct probe_definitions *definitions,
					   struct event_list *list);

// Close the events first.
void probe_definitions_deinit(struct probe_definitions *definitions);
