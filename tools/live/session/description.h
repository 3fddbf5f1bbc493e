// What a recording says of a capture before its first sample.
#pragma once

#include "tools/live/session/buffers.h"
#include "tools/live/session/channels.h"
#include "tools/live/session/sink.h"

// Give an empty recording the events, each at its index in the list, and their features and
// sections.
MUST_USE struct pdata_error *describe_events(struct recording *recording,
					     const struct event_list *list,
					     const struct counters *counters,
					     const struct channels *channels);

// Send the records that tie ids to CPUs and threads, and those that a trace's decoder needs.
MUST_USE struct pdata_error *describe_buffers(const struct capture_sink *sink,
					      const struct counters *counters,
					      const struct buffers *buffers,
					      const struct target *target);
