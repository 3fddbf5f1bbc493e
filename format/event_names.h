// perf's names for the events that every kernel numbers alike.
#pragma once

#include "format/attr.h"

struct generic_event {
	const char *name, *alias; // The alias may be NULL.
	uint32_t type;
	uint64_t config;
};

// The hardware and software events. Ends with a NULL name.
extern const struct generic_event generic_events[];

// A cache event's config is cache | operation << 8 | is_miss << 16.
enum {
	CACHE_KINDS = 7,
	CACHE_OPERATIONS = 3,
};

// Append a cache event's name, such as L1-dcache-load-misses. False if the config is not one.
bool cache_event_name(uint64_t config, struct buffer *out);

// Append the name that perf gives an event that the file does not name.
void attr_name(const struct attr *attr, struct buffer *out);
