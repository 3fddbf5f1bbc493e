// The raw payloads of tracepoint samples, as text and as typed fields.
// One thread at a time may use a handle; any number of handles may be in use at once.
//
//	const struct trace_format *format = tracepoints_format(tracepoints, event);
//	vector_for_each(field, &format->fields)
//		if (trace_field_bytes(format, field, sample->raw, &bytes)) ...
#pragma once

#include "readers/tracing_data.h"

struct tracepoints;

// The name and start of the kernel function that holds an address, or NULL. The name must last
// until the payload has been printed.
typedef const char *kernel_symbol_fn(void *context, uint64_t address, uint64_t *start);

// Copies the recording's tracing data as it is now. Without any, no event has a format.
// `find_symbol` may be NULL.
MUST_USE struct pdata_error *tracepoints_create(const struct recording *recording,
						kernel_symbol_fn *find_symbol, void *context,
						struct tracepoints **ret);
void tracepoints_destroy(struct tracepoints *tracepoints);
DEFINE_GUARD(tracepoints_guard, struct tracepoints, tracepoints_destroy)

// NULL if the event is no tracepoint, or its format is missing or damaged.
const struct trace_format *tracepoints_format(const struct tracepoints *tracepoints,
					      const struct event *event);

// Append the payload as `perf script` shows it, or as name=value pairs where the print format
// cannot be followed safely. Appends nothing for an event without a format, and fails the buffer
// for any lack of memory.
// This is text from the recording: it needs text_safe() or json_text().
void tracepoints_print(struct tracepoints *tracepoints, const struct event *event, struct span raw,
		       struct buffer *out);

// Append one field's bytes as text, as hex, or as numbers with commas between them.
void trace_field_print(const struct trace_format *format, const struct trace_field *field,
		       struct span bytes, struct buffer *out);
