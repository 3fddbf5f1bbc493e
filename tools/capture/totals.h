// What a capture has seen, and what it has missed.
#pragma once

#include "format/base/macros.h"

struct capture_totals {
	uint64_t samples, lost, throttles;
	uint64_t lost_tracking; // Records of threads and maps.
	uint64_t sifted_out;	// Samples of other processes; see struct capture_event.
	uint64_t trace_bytes, truncated_traces;
	uint64_t first_time, last_time; // Of the samples; 0 without any.
};
