// Pairs a begin with its end, by thread: the part that off-CPU time, run-queue delay, syscalls and
// lock waits share. It keeps a track for each thread, ends that track with the thread, refuses to
// time what a loss makes uncertain, and hands the samples on. A `pairing_rules` does the rest.
#pragma once

#include "samples/replay/stage.h"
#include "samples/tracepoints.h"
#include "samples/waits/gaps.h"
#include "samples/waits/marks.h"
#include "samples/waits/wait.h"

// Times from here on are made up: perf gives them to the off-CPU time that it sums up at the end.
#define FIRST_MADE_UP_TIME (UINT64_MAX << 32)

// A mark's stack, kept for the sample that its end will make.
struct kept_stack {
	VECTOR(struct frame) frames; // As a mark has them.
	enum truncation truncated;
};

MUST_USE struct pdata_error *stack_keep(struct kept_stack *stack, const struct mark *mark);

// What is known of one thread, or of one CPU's idle thread. It begins the rules' own struct.
struct track {
	const struct thread *thread; // Under its present name.
	int32_t tid, cpu;
};

struct pairing;

struct pairing_rules {
	size_t track_size;
	uint64_t record_types; // Besides forks, renames and exits.
	MUST_USE struct pdata_error *(*take)(struct pairing *pairing, const struct mark *mark);
	// The recording is over, or the thread's id is another's now.
	MUST_USE struct pdata_error *(*finish)(struct pairing *pairing, struct track *track);
	void (*release)(struct track *track);
};

// The rules' own stage begins with this. Each run starts without tracks.
struct pairing {
	struct stage stage;
	const struct pairing_rules *rules;
	const struct event *event;
	struct tracepoints *tracepoints;
	VECTOR(struct mark_recipe) recipes; // By recorded event.
	bool is_for_summary;		    // See struct stage_options.
	bool needs_stacks;		    // Even if the visitor does not.

	const struct visitor *visitor;
	uint64_t first_time, now; // Of the first mark and the latest.
	bool is_over;		  // There are no more marks.
	range_vector gaps;
	struct table tracks;
	struct buffer out;
	struct record record;
	struct sample fields;
	struct replayed_sample sample;
};

// Add a first stage, zeroed and of `size` bytes, whose samples are of a new event with periods in
// nanoseconds. `destroy` ends with pairing_destroy(), and `run` with pairing_run(); NULL stands for
// just those.
MUST_USE struct pdata_error *pairing_add(struct replay *replay, const struct pairing_rules *rules,
					 struct stage stage, size_t size, const char *event,
					 struct pairing **ret);
MUST_USE struct pdata_error *pairing_run(struct stage *stage, const struct visitor *visitor);
void pairing_destroy(struct stage *stage);

// The next of the events that the stage reads, or the first after NULL.
const struct event *pairing_next_event(const struct pairing *pairing, const struct event *after);
#define for_each_recorded_event(each, pairing) \
	for (const struct event *each = NULL; (each = pairing_next_event((pairing), each));)

// Whether the event has a sample for each time that it happened, and not only for some.
bool event_misses_nothing(const struct event *event);

// The format of an event that misses nothing and has payloads, or NULL.
const struct trace_format *pairing_format(const struct pairing *pairing, const struct event *event);
// The first such event of this tracepoint, or NULL.
const struct event *pairing_find_event(const struct pairing *pairing, const char *system,
				       const char *name);

static inline uint64_t track_key(int32_t tid, int32_t cpu)
{
	return tid ? (uint32_t)tid : BIT(32) | (uint32_t)cpu;
}

// NULL if there is none. The CPU only tells the idle threads apart, whose id is 0.
static inline struct track *pairing_find_track(const struct pairing *pairing, int32_t tid,
					       int32_t cpu)
{
	const struct table_slot *slot = table_find(&pairing->tracks, track_key(tid, cpu));
	return slot ? slot->pointer : NULL;
}

// A thread's track, zeroed if it is new. Gives NULL if no record tells of the thread.
MUST_USE struct pdata_error *pairing_add_track(struct pairing *pairing, int32_t tid, int32_t cpu,
					       struct track **ret);

// The same for the thread of a mark.
MUST_USE static inline struct pdata_error *
pairing_track_of(struct pairing *pairing, const struct mark *mark, struct track **ret)
{
	*ret = pairing_find_track(pairing, mark->tid, mark->cpu);
	return likely(*ret) ? NULL : pairing_add_track(pairing, mark->tid, mark->cpu, ret);
}

// Whether the time from then until now is free of losses.
static inline bool pairing_is_sure_since(const struct pairing *pairing, uint64_t time)
{
	return !gaps_overlap(&pairing->gaps, time, pairing->now);
}

// Count some of a thread's time as unaccounted, as far as the user selects it.
void pairing_doubt(struct pairing *pairing, const struct track *track, enum doubt doubt,
		   uint64_t from, uint64_t until);

// How much of a stretch of time --time selects. *end is where the last of that ends.
uint64_t pairing_selected_time(const struct pairing *pairing, uint64_t from, uint64_t until,
			       uint64_t *end);

// A sample to give. The frames are as a mark has them.
struct outcome {
	uint64_t time, period, duration;
	const struct frame *frames;
	size_t frame_count;
	enum truncation truncated;
};

MUST_USE struct pdata_error *pairing_give(struct pairing *pairing, const struct track *track,
					  const struct wait *wait, const struct outcome *outcome);

// The error for a recording without the events that `what` is worked out from.
MUST_USE struct pdata_error *pairing_lacks(const struct pairing *pairing, const char *what,
					   const char *command);
