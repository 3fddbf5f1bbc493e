// The fastest way through a replay, for those who only count where samples were taken.
#pragma once

#include "samples/replay/replay.h"

enum {
	MOST_LEAVES = 64,
};

// Some consecutive samples of one event in one thread.
struct leaves {
	const struct event *event;
	const struct thread *thread;
	uint64_t sequence; // Of the first.
	struct range times;
	size_t count;
	struct frame frames[MOST_LEAVES];
	uint64_t periods[MOST_LEAVES];
};

// It may change the frames and their count.
typedef struct pdata_error *leaves_fn(void *context, unsigned worker, struct leaves *leaves);

// Like replay_run() for a visitor that wants no order, stacks or records. Those samples of which
// the first pass has notes go to `visit` instead, with the visitor's context.
MUST_USE struct pdata_error *replay_run_leaves(struct replay *replay, const struct visitor *visitor,
					       leaves_fn *visit);
