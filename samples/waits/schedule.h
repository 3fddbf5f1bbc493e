// Follows each thread from running to blocked to runnable and back, by whichever of sched_switch,
// switch records and wakeups the recording has. A thread's life is cut into phases that add up to
// it. What is made of the phases is up to the `schedule_rules`.
#pragma once

#include "samples/waits/pairing.h"
#include "samples/waits/task_states.h"

// A thread's track. The rules' own struct may begin with it.
struct life {
	struct track track;
	enum phase_kind phase;
	uint64_t since;		 // When that began; 0 for before the recording.
	const char *state;	 // Why it last left the CPU; NULL if that is not known.
	struct kept_stack stack; // Where it left the CPU; empty while it runs.
	struct waker waker;	 // Of the wait that it is in, or has last come out of.
	bool is_new;		 // It has not run yet.
	bool migrated;		 // It runs on another CPU than the last time.
	bool has_run;
	bool woken_early; // While it was still running.
	bool is_gone;
	uint64_t exit_time;
	// A switch record is about to repeat what sched_switch has told.
	bool awaits_in, awaits_out;
};

// A phase that is over.
struct phase {
	enum phase_kind kind;
	uint64_t from, until;
	const struct mark *wake; // That ended it, or NULL.
	// Of an unaccounted one: why, and what the thread was last known to be doing.
	enum doubt doubt;
	enum phase_kind began_as;
};

// How a turn on the CPU ends.
enum leaving {
	LEAVING_SWITCH,
	LEAVING_PARTING, // By a switch whose sample has no thread id any more.
	LEAVING_UNSEEN,	 // The thread or the recording is over.
};

struct schedule;

struct schedule_rules {
	struct pairing_rules pairing; // SCHEDULE_PAIRING_RULES
	MUST_USE struct pdata_error *(*phase)(struct schedule *schedule, struct life *life,
					      const struct phase *phase);
	MUST_USE struct pdata_error *(*leave)(struct schedule *schedule, struct life *life,
					      enum leaving leaving);
	// Either may be NULL. `woken` is NULL for a thread that is not followed.
	MUST_USE struct pdata_error *(*wake)(struct schedule *schedule, const struct mark *mark,
					     const struct life *woken);
	// For marks of the rules' own recipes.
	MUST_USE struct pdata_error *(*take)(struct schedule *schedule, const struct mark *mark);
};

MUST_USE struct pdata_error *schedule_take(struct pairing *pairing, const struct mark *mark);
MUST_USE struct pdata_error *schedule_finish(struct pairing *pairing, struct track *track);
void schedule_release(struct track *track);

#define SCHEDULE_PAIRING_RULES(life_type) \
	{ \
		sizeof(life_type), BIT(RECORD_SWITCH) | BIT(RECORD_SWITCH_CPU_WIDE), \
			schedule_take, schedule_finish, schedule_release \
	}

// The rules' own stage begins with this.
struct schedule {
	struct pairing pairing;
	const struct schedule_rules *rules;
	struct task_states states;
	bool has_tracepoint, has_records, has_stacks, follows_children;
	// An old simpleperf recorded only the switches out. A wait then ends at the next sample.
	bool ends_at_samples;

	struct range sampled; // The times of the first and the last sample.
	bool is_cpu_wide;
	// In a pid namespace, payloads have other ids than samples. These are the latter, by the
	// former.
	struct table local_ids;
	struct table traced_cpus; // Those that have had a sched_switch, if there are records too.
};

// Choose the events to follow, after pairing_add(). False if the recording has none that will do.
bool schedule_choose_events(struct schedule *schedule, const struct schedule_rules *rules);
// For `struct stage`.
MUST_USE struct pdata_error *schedule_run(struct stage *stage, const struct visitor *visitor);
void schedule_destroy(struct stage *stage);

// The thread has been seen on a CPU. Ends its phase so far, if that does not contradict it.
MUST_USE struct pdata_error *schedule_see_running(struct schedule *schedule, struct life *life,
						  const struct mark *mark);

struct waker waker_of(const struct schedule *schedule, const struct mark *wake);
