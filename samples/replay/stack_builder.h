// Makes a sample's stack from whatever it holds: a call chain, a user chain that came later, an
// LBR call stack, or registers and stack bytes. Zeroed, a builder is ready.
#pragma once

#include "samples/replay/view.h"
#include "samples/unwind/unwind.h"

struct stack_builder {
	VECTOR(struct frame) frames;
	struct unwinder *unwinder;
	enum arch arch; // Set with the unwinder.

	// Of the sample in hand.
	struct view *view;
	const struct sample *fields;
	bool from_kernel, has_user_frames;
	bool in_exec; // Its user frames belong to the program that is being replaced.
};

void stack_builder_deinit(struct stack_builder *builder);

// Sets the sample's frames, depth and truncated. The frames are borrowed until the next call.
// `attr` is that of the event that took the sample.
MUST_USE struct pdata_error *stack_builder_run(struct stack_builder *builder, struct view *view,
					       const struct attr *attr, unsigned max_depth,
					       struct replayed_sample *sample);
