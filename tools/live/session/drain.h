// Moves records from the rings to a sink, counting them and dropping those that do not belong.
#pragma once

#include "tools/live/session/buffers.h"
#include "tools/live/session/family.h"
#include "tools/live/session/sink.h"

// Set the members down to `family`, and zero the rest.
struct drain {
	const struct recording *recording;
	const struct event_list *list;
	bool drops_bpf_records; // They come from elsewhere.
	struct family *family;	// NULL for a CPU-wide target.

	struct capture_totals totals;
	uint64_t latest_time;	   // Of any sample, thread or map so far.
	struct table recorded_ids; // By the ids of counters that go by another.
	bool has_news;		   // Set when something goes to the sink.
	bool is_over;		   // The events have been disabled for good.
	struct buffer copy, substitute, renumbered;
	uint64_t spare[(RECORD_MAX_SIZE + 7) / 8];
};

void drain_deinit(struct drain *drain);

// All but the overwritten rings. A sample comes after the records of its thread and its maps.
MUST_USE struct pdata_error *drain_buffers(struct drain *drain, struct buffers *buffers,
					   const struct capture_sink *sink);

// The overwritten rings, and the tracking records that go with their samples.
MUST_USE struct pdata_error *drain_snapshot(struct drain *drain, struct buffers *buffers,
					    const struct capture_sink *sink);

// The newest bytes of each trace that is being overwritten, up to `most` of each.
MUST_USE struct pdata_error *drain_trace_snapshots(struct drain *drain, struct buffers *buffers,
						   uint64_t most, const struct capture_sink *sink);
