// Makes a sample's stack from whatever it holds: a call chain, a user chain that came later, an
// LBR call stack, or registers and stack bytes. Zeroed, a builder is ready.
#pragma once

#include "samples/replay/view.h"
#include "samples/unwind/unwind.h"

// A call chain that was seen lately. Most samples have the callers of one of these.
struct known_stack {
	uint64_t id; // See `callers_id` in struct replayed_sample.
	const struct attr *attr;
	int32_t pid;
	enum cpu_mode mode;
	enum truncation truncated;
	struct interval lasts; // While its addresses keep their meaning.
	struct buffer callers; // As they were recorded.
	VECTOR(struct frame) frames;
};

struct stack_builder {
	VECTOR(struct frame) frames;
	struct known_stack *known; // KNOWN_STACKS of them, by a hash of their callers.
	struct unwinder *unwinder;
	enum arch arch; // Set with the unwinder.

	// Of the sample in hand.
	struct view *view;
	const struct sample *fields;
	bool from_kernel, has_user_frames, has_deferred_chain;
	bool in_exec; // Its user frames belong to the program that is being replaced.
};

void stack_builder_deinit(struct stack_builder *builder);

// For when the maps have changed.
void stack_builder_forget(struct stack_builder *builder);

// Sets the sample's frames, depth, callers_id and truncated. The frames are borrowed until the next
// call. `attr` is that of the event that took the sample.
MUST_USE struct pdata_error *stack_builder_run(struct stack_builder *builder, struct view *view,
					       const struct attr *attr, unsigned max_depth,
					       struct replayed_sample *sample);
