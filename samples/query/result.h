// A profile by name: what report, export and diff show.
//
// It absorbs the profiles of any number of recordings, one after another, and owns all that it
// holds, so each recording can be closed once it is in. Things with equal names merge; memory
// grows with the distinct stacks. Equal strings are one pointer. Items refer to each other by
// index, and are in order of first appearance.
#pragma once

#include "format/base/interner.h"
#include "samples/query/profile.h"

enum code_kind {
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	CODE_BPF,
};

// One build of one object.
struct named_mapping {
	const char *path;     // As `perf script` prints it; "[unknown]" where nothing was mapped.
	const char *build_id; // In hex; "" if there is none.
};

// Functions are alike if name, dso and kind are. All that is unknown in a dso is one function.
struct named_function {
	const char *name; // Demangled; NULL where unknown.
	const char *dso;  // As `perf report` prints it.
	enum code_kind kind;
	const char *system_name; // As the first object that had it spells it.

	// Its first body, for as long as the recording that it came from is open. The symbol is
	// NULL if it is unknown, or has only been seen inlined.
	struct object *object;
	const struct symbol *symbol;
};

struct named_frame {
	uint64_t address; // The object's own, as sampled; 0 without `addresses`.
	const char *file; // NULL without `lines`, or where unknown.
	uint32_t line;
	uint32_t function;
	uint32_t mapping;
	uint32_t inlined; // 1 if it is part of the next frame out, which has the same address.
};

// Indexes of frames, innermost first.
struct named_stack {
	const uint32_t *frames;
	uint32_t depth;
};

struct named_thread {
	const char *comm;
	int32_t pid, tid; // -1 without `by_thread`.
};

// Events merge by name. Every event of a recording is here, with samples or not.
struct named_event {
	const char *name;
	bool is_clock;	 // Its periods are nanoseconds.
	bool has_stacks; // It samples call chains.
	uint64_t samples, period;
	index_vector rows; // In order.
};

struct named_row {
	uint32_t event, thread;
	int32_t cpu;	// -1 unless the profile was built by_cpu.
	uint32_t slice; // Of its own recording's time range.
	uint32_t leaf;	// The frame of the symbol at the sample's ip; never an inlined one.
	uint32_t stack; // Never empty.
	uint64_t samples, period;
};

// What to tell apart. Each costs time and memory.
struct naming_options {
	bool by_thread; // Otherwise threads of one name are one.
	bool addresses; // Otherwise a function is one frame, or with `lines` one for each line.
	bool lines;
	bool inlines;	      // Give inlined calls frames of their own.
	bool unwound_inlines; // Do so as perf does: in recordings that saved stacks to unwind.
};

// Whether a profile of the recording may be built with merge_functions.
bool naming_needs_only_functions(const struct naming_options *options,
				 const struct recording *recording);

// Zero it and set the options.
struct result {
	struct naming_options options;

	VECTOR(struct named_event) events;
	VECTOR(struct named_thread) threads;
	VECTOR(struct named_mapping) mappings;
	VECTOR(struct named_function) functions;
	VECTOR(struct named_frame) frames;
	VECTOR(struct named_stack) stacks;
	VECTOR(struct named_row) rows;
	uint32_t recordings;
	uint64_t duration; // From first sample to last in nanoseconds, summed over the recordings.

	struct {
		struct interner strings, events, threads, mappings, functions, frames, stacks, rows;
	} keys;
};

MUST_USE struct pdata_error *result_add_profile(struct result *named,
						const struct profile *profile);

// Set `ret` to the frames of one location, innermost first.
MUST_USE struct pdata_error *result_name(struct result *named, const struct location *location,
					 index_vector *ret);

// NULL if there is none.
const struct named_event *result_event(const struct result *named, const char *name);

void result_deinit(struct result *named);

static inline const struct named_function *named_frame_function(const struct result *named,
								uint32_t frame)
{
	return &named->functions.items[named->frames.items[frame].function];
}
