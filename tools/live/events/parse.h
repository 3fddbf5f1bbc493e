// The event strings of -e. docs/capture.md gives their syntax.
#pragma once

#include "tools/live/events/event.h"

// Add the events and BPF objects of one string to a list whose PMUs are loaded. An error shows
// the string, with marks under the mistake.
MUST_USE struct pdata_error *events_parse(struct event_list *list, const char *text);
