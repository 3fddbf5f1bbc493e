// Follows print formats with libtraceevent, which trusts its input, so all that it is given is
// checked first. Without the library, no format can be prepared.
#pragma once

#include "samples/tracepoints.h"

struct trace_printer;
struct trace_print;

// `data` must outlast the printer.
MUST_USE struct pdata_error *trace_printer_create(const struct tracing_data *data,
						  kernel_symbol_fn *find_symbol, void *context,
						  struct trace_printer **ret);
void trace_printer_destroy(struct trace_printer *printer);

// The result lives as long as the printer. It is NULL if the format cannot be followed safely.
MUST_USE struct pdata_error *trace_printer_prepare(struct trace_printer *printer,
						   const struct trace_format *format,
						   struct trace_print **ret);

// The payload must hold all of its fields. False, with nothing appended, if it has a value that
// the library would trip over.
bool trace_printer_print(struct trace_printer *printer, const struct trace_print *print,
			 struct span raw, struct buffer *out);
