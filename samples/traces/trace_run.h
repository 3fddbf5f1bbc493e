// One run through a trace, from its bytes to a visitor.
#pragma once

#include "samples/traces/decoder.h"
#include "samples/traces/itrace.h"
#include "samples/traces/orders.h"

struct trace_plan {
	struct decoder *decoder;
	struct itrace itrace;
	const struct event *events[TRACED_EVENTS]; // Those that `itrace` asks for.
	unsigned max_stack;
};

// The visitor also gets the recording's own samples, and all in order of time.
MUST_USE struct pdata_error *trace_run(const struct trace_plan *plan, const struct visitor *visitor,
				       struct gap_counts *gaps);
