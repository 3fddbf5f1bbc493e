// A thread's next sample mostly has the same outer frames as its last. So a worker remembers its
// last stack, with a number of its own for each frame, and works only on the frames that differ.
// Zeroed, it is empty.
#pragma once

#include "samples/replay/replay.h"

struct remembered_frame {
	const struct object *object;
	uint64_t offset;
	uint32_t traits;
	uint32_t value;
};

struct last_stack {
	VECTOR(struct remembered_frame) frames; // Outermost first.
};

static inline uint32_t frame_traits(const struct frame *frame)
{
	return frame->mode << 2 | frame->is_unwound << 1 | frame->is_return;
}

// Remember a stack. *shared is how many of its outermost frames the last one had too, and so have
// their values already. The innermost frame is never among them.
MUST_USE static inline struct pdata_error *last_stack_replace(struct last_stack *last,
							      const struct frame *frames,
							      size_t depth, size_t *shared)
{
	TRY(vector_reserve(&last->frames, depth));
	struct remembered_frame *known = last->frames.items;
	size_t most = MIN(last->frames.count, depth) - (last->frames.count && depth), count = 0;
	for (; count < most; count++) {
		const struct frame *frame = &frames[depth - 1 - count];
		if (known[count].offset != frame->offset || known[count].object != frame->object ||
		    known[count].traits != frame_traits(frame))
			break;
	}
	*shared = count;
	for (; count < depth; count++) {
		const struct frame *frame = &frames[depth - 1 - count];
		known[count] = (struct remembered_frame){frame->object, frame->offset,
							 frame_traits(frame)};
	}
	last->frames.count = depth;
	return NULL;
}

// That of a frame of the remembered stack, counted from the innermost.
static inline uint32_t *last_stack_value(const struct last_stack *last, size_t index)
{
	return &last->frames.items[last->frames.count - 1 - index].value;
}
