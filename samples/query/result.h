// A result: the samples that a query asks about, counted and named. Every view reads one.
//
//	AUTO(result_deinit) struct result result = {.query = {.keys = "comm,symbol"}};
//	TRY(result_add(&result, replay, &caveats));		once for each recording
//	... groups_init(&groups, &result, &(struct grouping){0}) ...	see groups.h
//
// It owns all that it holds, so each recording can be closed once it is in. Things with equal names
// merge; memory grows with the distinct stacks and keys. Equal strings are one pointer. Items refer
// to each other by index, and are in order of first appearance.
#pragma once

#include "format/base/interner.h"
#include "format/base/item_index.h"
#include "samples/query/field_set.h"
#include "samples/query/profile.h"

// What to tell apart. Each part costs time and memory.
struct query {
	const char *keys, *columns; // As for column_specs_parse().
	uint64_t time_quantum;	    // For the key "time", in nanoseconds; 0 for 100 ms.
	bool stacks;
	uint32_t slices;   // As in profile_options.
	bool by_recording; // Instead, a row's slice is the number of its recording.
	bool without_code; // No key is about code, and what has no name is of no interest.

	// The keys turn these on as they need them.
	bool by_thread; // Otherwise threads of one name are one.
	bool addresses; // Otherwise a function is one frame, or with `lines` one for each line.
	bool lines;

	bool inlines;	      // Give inlined calls frames of their own, and their own samples.
	bool unwound_inlines; // Only the frames, as perf does: if stacks were saved to unwind.
	bool short_names;     // Collapse template arguments, which merges the instances.
};

// One build of one object.
struct named_mapping {
	const char *path;     // As `perf script` prints it; "[unknown]" where nothing was mapped.
	const char *build_id; // In hex; "" if there is none.
};

// Overloads are two functions, and so are namesakes in one object. All that is unknown in a dso is
// one function.
struct named_function {
	const char *name;      // Demangled; NULL where unknown.
	const char *dso;       // As `perf report` prints it.
	const char *signature; // The mangled name, if that tells overloads apart; or NULL.
	enum code_kind kind;
	uint32_t namesake; // Which of an object's functions it is that are alike in all of those.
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

// Events merge by name. Every event of a recording is here, with samples or not.
struct named_event {
	const char *name;
	bool is_clock;	 // Its periods are nanoseconds.
	bool is_derived; // A stage makes its samples.
	bool has_stacks; // It samples call chains.
	uint32_t leader; // Of its group, or its own index.
	uint64_t samples, period;
	index_vector rows; // In order.
};

struct named_row {
	uint32_t event, thread;
	uint32_t values; // See result_values().
	uint32_t slice;	 // Of its own recording's time range.
	uint32_t leaf;	 // The frame whose own samples these are.
	uint32_t stack;	 // It starts where they were taken.
	uint64_t samples, period;
};

// A field that was read from each sample.
struct kept_field {
	struct bound_field bound;
	bool has_distribution; // Of a measured one: whether it has percentiles.
};

// Zero it and set the query, whose texts must outlast it.
struct result {
	struct query query;

	VECTOR(struct named_event) events;
	VECTOR(struct thread) threads; // Their pid and tid are -1 without `by_thread`.
	VECTOR(struct named_mapping) mappings;
	VECTOR(struct named_function) functions;
	VECTOR(struct named_frame) frames;
	VECTOR(struct named_stack) stacks;
	VECTOR(struct named_row) rows;
	VECTOR(struct kept_field) kept, measured;
	statistic_vector statistics; // For each row in turn, one for each measured field.
	uint32_t recordings;
	bool has_inlines; // Whether the recording last planned for gets inlined frames.
	// From the first sample to the last in nanoseconds, summed over the recordings: of those
	// that were selected, and of all. Slices are parts of the latter.
	uint64_t duration, recorded_time;

	struct {
		struct interner strings, events, threads, mappings, stacks;
		struct interner values, bodies, namesakes;
		struct item_index functions, frames, rows;
	} keys;
	index_vector body_numbers, namesake_counts; // By the ids of those two.
};

void result_deinit(struct result *result);

struct caveats;

// Count and name a replay's samples, and note what they leave out unless `caveats` is NULL.
MUST_USE struct pdata_error *result_add(struct result *result, struct replay *replay,
					struct caveats *caveats);

// The same in steps, for those who need the profile too. A plan has the options to build it with.
// Zeroed, it is empty.
struct query_plan {
	struct profile_options options;
	VECTOR(struct profile_key) keys;
	VECTOR(struct profile_measure) measured;
};

MUST_USE struct pdata_error *result_plan(struct result *result, struct replay *replay,
					 struct query_plan *plan);
void query_plan_deinit(struct query_plan *plan);
// A query without keys, columns or unwound_inlines needs no plan.
MUST_USE struct pdata_error *result_add_profile(struct result *result,
						const struct profile *profile);

// Set `ret` to the frames of one location, innermost first.
MUST_USE struct pdata_error *result_name(struct result *result, const struct location *location,
					 index_vector *ret);

// The recorded events then only feed the stages, unless they have samples.
static inline bool result_has_derived_events(const struct result *result)
{
	return result->events.count && vector_last(&result->events)->is_derived;
}

// NULL if there is none.
const struct named_event *result_event(const struct result *result, const char *name);

// What the fields of code are read from. `inlined` is set if the function was never seen otherwise.
struct frame_name result_frame_name(const struct result *result, uint32_t index);

// A row's value of each kept field.
static inline const struct cell *result_values(const struct result *result,
					       const struct named_row *row)
{
	return interner_key(&result->keys.values, row->values);
}

static inline const struct named_function *named_frame_function(const struct result *result,
								uint32_t frame)
{
	return &result->functions.items[result->frames.items[frame].function];
}

static inline struct tally row_tally(const struct named_row *row)
{
	return (struct tally){row->samples, row->period};
}

static inline struct tally event_tally(const struct named_event *event)
{
	return (struct tally){event->samples, event->period};
}
