// The REDUCTION section: the recording was made smaller, and this is what that cost.
#pragma once

#include "format/layout.h"

enum {
	REDUCED_STACKS = 1 << 0,   // Saved stacks became call chains.
	REDUCED_TIME = 1 << 1,	   // Samples were merged.
	REDUCED_CODE = 1 << 2,	   // Cold functions lost their code and lines.
	REDUCED_SAMPLES = 1 << 3,  // Samples were thinned.
	REDUCED_TOPOLOGY = 1 << 4, // A large machine's cores, caches and memory are not described.
	REDUCTION_ERROR_UNIT = 1000000,
};

#define REDUCED_EVENT_FIELDS(F) F(u32, event, COUNT)
DECLARE_LAYOUT(reduced_event, REDUCED_EVENT_FIELDS);

// An error of REDUCTION_ERROR_UNIT is the whole of an event's period.
#define REDUCTION_FIELDS(F) \
	F(u64, lost, HEX, .bits = reduction_bits) \
	F(u64, time_quantum, COUNT) \
	F(u64, recorded_samples, COUNT) \
	F(u64, stored_samples, COUNT) \
	F(u32, functions, COUNT) \
	F(u32, functions_with_code, COUNT) \
	F(u32, self_error, COUNT) \
	F(u32, children_error, COUNT) \
	F(list, merged, ITEMS, .prefix = 4, .of = reduced_event_layout)
DECLARE_LAYOUT(reduction_section, REDUCTION_FIELDS);

struct recording;

// Zeroed if the recording was never reduced.
struct reduction_section reduction_of(const struct recording *recording);

// Set `is_merged` of the events that a section lists.
void reduction_mark_events(struct recording *recording, struct span section);
