// A profile: one recording's samples, counted by location and by stack. Nothing in it has a name
// yet. It is built in parallel, and is the same however many threads built it.
#pragma once

#include "samples/query/cell.h"
#include "samples/query/naming.h"
#include "samples/query/tally.h"

typedef VECTOR(uint32_t) index_vector;

// Indexes of locations, innermost first.
struct stack {
	const uint32_t *locations;
	uint32_t depth;
};

// The samples that are alike in all that the profile tells apart.
struct profile_row {
	uint32_t event;
	uint32_t slice; // 0 unless there are slices.
	uint32_t leaf;	// The location of the sample's ip.
	uint32_t stack; // It starts with the leaf.
	const struct thread *thread;
	const struct cell *values; // One for each of the options' keys.
	uint64_t samples, period;
};

// A field whose value tells rows apart.
struct profile_key {
	uint32_t field;	  // In the options' set.
	uint64_t quantum; // If not 0, values are rounded down to multiples of it.
};

// An integer field to keep statistics of.
struct profile_measure {
	uint32_t field;
	bool with_distribution;
};

struct field_set;

struct profile_options {
	bool stacks;	 // Otherwise call chains are not even read.
	uint32_t slices; // Split the recording's time range into this many equal parts.

	// These make a profile much smaller, and faster to build. Where threads are merged, a row
	// has the first of them.
	bool merge_threads;
	bool merge_namesakes; // Merge threads that have the same name.
	// One location stands for a function, or for all that an object leaves unnamed.
	bool merge_functions;
	bool merge_code; // One location, in no object, stands for all. Only without `stacks`.

	// Optional: fields to tell rows apart by, and integer fields to keep statistics of.
	struct field_set *fields;
	const struct profile_key *keys;
	const struct profile_measure *measured;
	size_t key_count, measured_count;

	// Optional, and only without `stacks`. Samples in an object that it does not want are
	// counted as if nothing was mapped. Every worker asks it about each sampled object.
	struct pdata_error *(*wants)(const void *context, struct object *object, bool *ret);
	const void *context;
};

// Zeroed, it is empty.
struct profile {
	struct replay *replay;
	VECTOR(struct location) locations;
	VECTOR(struct stack) stacks;
	VECTOR(struct profile_row) rows;
	statistic_vector statistics; // For each row in turn, one for each measured field.
	struct range times; // Of the first and last samples that were counted; 0 if they have none.
	bool has_merged_functions;
	struct arena arenas[4];
};

MUST_USE struct pdata_error *profile_build(struct profile *profile, struct replay *replay,
					   const struct profile_options *options);
void profile_deinit(struct profile *profile);

// The same in steps, for a live replay. All that the options point to must outlast the profiler.
struct profiler;

MUST_USE struct pdata_error *profiler_create(struct replay *replay,
					     const struct profile_options *options,
					     struct profiler **ret);
void profiler_destroy(struct profiler *profiler);
DEFINE_GUARD(profiler_guard, struct profiler, profiler_destroy)

struct visitor profiler_visitor(struct profiler *profiler);

// Count the part `kept` of an earlier profile's samples again. It must be of the same replay and
// options, which may measure no field. Counts are rounded up or down so that on average nothing is
// lost; `round` must differ from call to call.
MUST_USE struct pdata_error *profiler_add_decayed(struct profiler *profiler,
						  const struct profile *earlier, double kept,
						  uint64_t round);

// Afterwards the profiler can only be destroyed.
MUST_USE struct pdata_error *profiler_finish(struct profiler *profiler, struct profile *ret);
