// Tracepoints, as tracefs describes them.
#pragma once

#include "tools/live/events/event.h"

// The folder where tracefs is mounted.
MUST_USE struct pdata_error *tracefs_find(struct host_text *ret);

// Add an event for each tracepoint that matches the two globs. There must be one.
MUST_USE struct pdata_error *tracefs_add_matches(struct event_list *list, struct span system,
						 struct span name);

// Append the TRACING_DATA feature that describes the list's tracepoints.
MUST_USE struct pdata_error *tracefs_describe(const struct event_list *list, struct buffer *out);
