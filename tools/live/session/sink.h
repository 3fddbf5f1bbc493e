// Where a capture's stream goes: a file, or the table of `top`.
#pragma once

#include "format/recording.h"

// All bytes are in the host's order, and borrowed for the call.
struct capture_sink {
	void *context;
	// One or more whole records of the kernel's types, real or made up.
	struct pdata_error *(*put)(void *context, struct span records);
	// One record of perf's own types, with its payload. A FINISHED_ROUND follows some of
	// the passes over the buffers that found something.
	struct pdata_error *(*put_record)(void *context, const struct record *record);
	// The sink adds these to its recording; see recording_merge_feature().
	struct pdata_error *(*add_feature)(void *context, unsigned bit, struct span bytes);
	struct pdata_error *(*add_section)(void *context, uint32_t kind, struct span bytes);
};

// What a capture has seen, and what it has missed.
struct capture_totals {
	uint64_t samples, lost, throttles;
	uint64_t lost_tracking;	 // Records of threads and maps.
	uint64_t of_other_tasks; // Samples of other processes; see struct capture_event.
	uint64_t trace_bytes, truncated_traces;
	uint64_t first_time, last_time; // Of the samples; 0 without any.
};

// Encode a record of one of perf's own types from the struct of its layout, and send it.
MUST_USE struct pdata_error *sink_encode(const struct capture_sink *sink, uint32_t type,
					 const void *value, struct span payload);
