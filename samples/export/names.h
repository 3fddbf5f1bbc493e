// How every export reads a named profile, so that they all agree with one another and with report.
#pragma once

#include "format/base/buffer.h"
#include "samples/query/result.h"

// A row's frames. They start with the function that was sampled, even where the call chain does
// not, as when it leaves out the kernel.
struct row_stack {
	uint32_t depth;
	uint32_t leaf;
	bool adds_leaf;
	const uint32_t *chain;
};

struct row_stack row_stack_of(const struct result *named, const struct named_row *row);

// Innermost first.
static inline uint32_t row_stack_frame(const struct row_stack *stack, uint32_t index)
{
	return stack->adds_leaf && !index ? stack->leaf : stack->chain[index - stack->adds_leaf];
}

// The function's name, or else that of its object in brackets. It may be kept in `scratch`.
const char *function_label(const struct named_function *function, struct buffer *scratch);

// "user", "kernel", "jit" or "bpf".
const char *code_kind_word(enum code_kind kind);

// How many of the events have samples.
size_t sampled_event_count(const struct result *named);

// Those with samples; or the first if none has any, since viewers refuse a file with no event.
static inline bool is_exported_event(const struct result *named, size_t event)
{
	return named->events.items[event].samples || (!event && !named->rows.count);
}
