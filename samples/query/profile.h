// A profile: one recording's samples, counted by place and by stack. Nothing in it has a name
// yet. It is built in parallel, and is the same however many threads built it.
#pragma once

#include "samples/replay/replay.h"

typedef VECTOR(uint32_t) index_vector;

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

// Indexes of locations, innermost first.
struct stack {
	const uint32_t *locations;
	uint32_t depth;
};

// The samples that are alike in all that the profile tells apart.
struct profile_row {
	uint32_t event;
	const struct thread *thread;
	int32_t cpu;	// -1 unless by_cpu.
	uint32_t slice; // 0 unless there are slices.
	uint32_t leaf;	// The location of the sample's ip.
	uint32_t stack; // Never empty: without a call chain it holds the leaf.
	uint64_t samples, period;
};

struct profile_options {
	bool stacks; // Otherwise call chains are not even read.
	bool by_cpu;
	uint32_t slices; // Split the recording's time range into this many equal parts.

	// These make a profile much smaller, and faster to build. Where threads are merged, a row
	// has that of its first sample.
	bool merge_threads;
	bool merge_namesakes; // Merge threads that have the same name.
	// One location stands for a function, or for all that an object leaves unnamed.
	bool merge_functions;

	// Optional, and only without `stacks`. Samples in an object that it does not want are
	// counted as if nothing was mapped. Every worker asks it about each sampled object.
	struct pdata_error *(*wants)(const void *context, struct object *object, bool *ret);
	const void *context;
};

struct profile {
	struct replay *replay;
	VECTOR(struct location) locations;
	VECTOR(struct stack) stacks;
	VECTOR(struct profile_row) rows;
	struct arena arena;
};

MUST_USE struct pdata_error *profile_build(struct profile *profile, struct replay *replay,
					   const struct profile_options *options);
void profile_deinit(struct profile *profile);
