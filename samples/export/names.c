#include "samples/export/names.h"

struct row_stack row_stack_of(const struct result *named, const struct named_row *row)
{
	const struct named_stack *stack = &named->stacks.items[row->stack];
	const struct named_frame *frames = named->frames.items;
	uint32_t real = 0;
	while (real + 1 < stack->depth && frames[stack->frames[real]].inlined)
		real++;
	bool adds_leaf = frames[stack->frames[real]].function != frames[row->leaf].function;
	return (struct row_stack){stack->depth + adds_leaf, row->leaf, adds_leaf, stack->frames};
}

const char *function_label(const struct named_function *function, struct buffer *scratch)
{
	if (function->name)
		return function->name;
	if (function->dso[0] == '[')
		return function->dso;
	scratch->size = 0;
	buffer_printf(scratch, "[%s]", function->dso);
	return buffer_string(scratch);
}

const char *code_kind_word(enum code_kind kind)
{
	static const char *const words[] = {
		[CODE_USER] = "user",
		[CODE_KERNEL] = "kernel",
		[CODE_JIT] = "jit",
		[CODE_BPF] = "bpf",
	};
	return words[kind];
}

size_t sampled_event_count(const struct result *named)
{
	size_t count = 0;
	vector_for_each(event, &named->events)
		count += event->samples > 0;
	return count;
}
