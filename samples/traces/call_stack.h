// The calls that a thread is in, as far as its trace has shown them.
#pragma once

#include "samples/traces/path.h"

struct open_call {
	uint64_t back;	// Where it is to return to.
	uint64_t entry; // 0 if that lies outside the trace.
	uint16_t kind;
	uint64_t since, inner; // When it began, and how long the calls that it made have taken.
};

// Outermost first.
typedef VECTOR(struct open_call) call_stack;

// How many of the calls are still open after a branch.
size_t call_stack_depth_after(const call_stack *calls, const struct stride *stride);

// Open a call, if the branch makes one. The outermost are forgotten once there are too many.
MUST_USE struct pdata_error *call_stack_enter(call_stack *calls, const struct stride *stride,
					      uint64_t time);
