// The payloads of bpf-output events. tools/output/payload.h prints them.
#pragma once

#include "format/recording.h"
#include "readers/btf/btf.h"

// The types that a recording gives its events' payloads. Zeroed, it knows none.
struct payload_types {
	VECTOR(struct payload_type) by_event;
	size_t sections_read;
};

struct payload_type {
	struct btf_types btf;
	uint32_t id; // 0 if the event has no type.
	uint64_t size;
};

// Read the EVENT sections, which must outlast the types. It may be called again as a pipe brings
// more. A type that is damaged is left unknown.
MUST_USE struct pdata_error *payload_types_load(struct payload_types *types,
						const struct recording *recording);
void payload_types_deinit(struct payload_types *types);

bool event_is_bpf_output(const struct event *event);

// The type of this payload; NULL if the event has none or the payload is too short for it.
const struct payload_type *payload_type_of(const struct payload_types *types,
					   const struct event *event, struct span payload);

// If the payload is three or more printable characters and then only padding, those; else empty.
struct span payload_as_text(struct span payload);
