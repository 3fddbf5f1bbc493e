// The fields that a recording brings with it: those of its tracepoints, and the members of its
// typed bpf-output events. Zeroed, it knows none. Any thread may read them.
//
// A name is that of the field, such as "prev_comm", "args[2]" or "key.port". The event's name and a
// full stop may go in front, as in "sched_wakeup.pid".
#pragma once

#include "samples/bpf/payload.h"
#include "samples/query/cell.h"
#include "samples/tracepoints.h"

struct payloads {
	struct tracepoints *tracepoints;
	struct payload_types types;
};

MUST_USE struct pdata_error *payloads_init(struct payloads *payloads,
					   const struct recording *recording);
void payloads_deinit(struct payloads *payloads);

// Where a field is in one event's payloads.
struct payload_field {
	enum cell_type type; // CELL_ABSENT if the event has no such field.
	const struct trace_format *format;
	const struct trace_field *field;
	int64_t item; // Of an array; -1 for all of it.

	const struct payload_type *btf;
	const char *member;
};

// The name must outlast the field.
MUST_USE struct pdata_error *payloads_find(const struct payloads *payloads,
					   const struct event *event, const char *name,
					   struct payload_field *ret);

struct cell payload_field_read(const struct payload_field *field, struct span payload,
			       struct buffer *scratch);

// Append the names of an event's fields, each followed by a NUL.
MUST_USE struct pdata_error *payloads_list(const struct payloads *payloads,
					   const struct event *event, struct buffer *out);
