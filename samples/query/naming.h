// From a place in an object to its names. Everything that shows a frame gets its names here.
#pragma once

#include "samples/replay/replay.h"

// A frame without its run-time address, so that it is the same in every process.
struct location {
	struct object *object; // NULL where nothing was mapped.
	uint64_t offset;
	enum cpu_mode mode;
	bool is_return;
	const struct symbol *symbol; // Spares location_symbol() the search, unless it is NULL.
};

static inline struct location frame_location(const struct frame *frame)
{
	return (struct location){frame->object, frame->offset, frame->mode, frame->is_return};
}

// The address to ask the object about: for a return address, one inside the call.
bool location_address(const struct location *location, uint64_t *ret);
// The function that holds it, or NULL.
const struct symbol *location_symbol(const struct location *location);

// A stack starts where its sample was taken. A call chain need not: it may leave out the kernel, or
// have been taken a few instructions later. So a stack is the sampled frame and then the chain,
// less the chain's first frame if this is true of it.
bool location_stands_for(const struct location *sampled, const struct location *first_of_chain);
bool frame_stands_for(const struct frame *sampled, const struct frame *first_of_chain);

// A sample's stack by that rule, innermost first.
struct sample_stack {
	const struct frame *leaf, *callers;
	size_t depth;
};

static inline struct sample_stack sample_stack_of(const struct replayed_sample *sample)
{
	const struct frame *leaf = &sample->leaf, *first = sample->frames;
	if (!sample->depth)
		return (struct sample_stack){leaf, NULL, 1};
	bool skips =
		(leaf->object && leaf->object == first->object && leaf->offset == first->offset) ||
		frame_stands_for(leaf, first);
	return (struct sample_stack){leaf, first + skips, 1 + sample->depth - skips};
}

static inline const struct frame *sample_stack_frame(const struct sample_stack *stack, size_t index)
{
	return index ? &stack->callers[index - 1] : stack->leaf;
}

enum code_kind {
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	CODE_BPF,
};

// "user", "kernel", "jit" or "bpf".
const char *code_kind_word(enum code_kind kind);

// What to look up besides the symbol. Each costs time.
enum {
	NAMING_ADDRESSES = 1 << 0,
	NAMING_LINES = 1 << 1,
	NAMING_INLINES = 1 << 2,
};

// What its object knows of a location. That stands for a frame of each call that was inlined
// there, innermost first, and then for one of the symbol.
struct code_lookup {
	struct location location; // With its symbol.
	uint64_t address;	  // The object's own, as sampled; the offset if that is unknown.
	const struct source_frame *sources;
	size_t source_count;
	size_t inlined_count;
};

// `detail` holds NAMING_ bits.
struct code_lookup code_look_up(const struct location *location, unsigned detail);

// Its strings last as long as the replay.
struct frame_name {
	const char *function;	 // Demangled; NULL where unknown.
	const char *system_name; // As the object spells it.
	const char *dso, *path;	 // As `perf report` and `perf script` print them.
	const char *file;	 // NULL where unknown, or if it was not looked up.
	uint32_t line;
	enum code_kind kind;
	bool inlined;
	uint64_t address;

	// Only while the recording is open.
	struct object *object;
	const struct symbol *symbol;
};

// `level` runs from 0 to the inlined_count. Without NAMING_INLINES, the symbol's frame has the
// innermost line, as in perf.
struct frame_name code_name(const struct code_lookup *lookup, size_t level);

// Append a C++ or Rust name with "<...>" in place of each list of template arguments.
void name_shorten(const char *name, struct buffer *out);
