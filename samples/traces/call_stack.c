#include "samples/traces/call_stack.h"

#include "samples/traces/itrace.h"

enum {
	KIND_FAR = KIND_SYSCALL | KIND_INTERRUPT | KIND_ASYNC,
	MOST_CALLS = 2 * ITRACE_DEEPEST,
};

size_t call_stack_depth_after(const call_stack *calls, const struct stride *stride)
{
	size_t depth = calls->count;
	if (!depth || !(stride->kind & (KIND_RETURN | KIND_TRACE_BEGIN)))
		return depth;
	// An exception or a tail call outside the trace may end several calls at once.
	for (size_t at = depth; at--;)
		if (calls->items[at].back == stride->to)
			return at;

	// It went elsewhere: to a signal's handler, out of a retpoline, or into a callback.
	uint16_t last = vector_last(calls)->kind;
	if (stride->kind & KIND_TRACE_BEGIN)
		return depth - (last & KIND_TRACE_END && last & KIND_FAR);
	if (!(stride->kind & KIND_FAR))
		return depth - !(last & KIND_TRACE_END);
	while (depth && !(calls->items[depth - 1].kind & KIND_FAR))
		depth--;
	return depth ? depth - 1 : 0;
}

struct pdata_error *call_stack_enter(call_stack *calls, const struct stride *stride, uint64_t time)
{
	if (!(stride->kind & (KIND_CALL | KIND_ASYNC)))
		return NULL;
	uint64_t back = stride->count ? block_address(stride->block, stride->count) : stride->from;
	if (back == stride->to) // It only finds out where it is.
		return NULL;
	if (calls->count == MOST_CALLS) {
		calls->count = ITRACE_DEEPEST;
		memcpy(calls->items, calls->items + ITRACE_DEEPEST,
		       ITRACE_DEEPEST * sizeof(*calls->items));
	}
	return vector_append(calls, (struct open_call){back, stride->to, stride->kind, time});
}
