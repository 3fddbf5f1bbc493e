// The streams of a trace as they are being decoded, and merged by time.
//
// Each stream has a *lane*: a queue of *legs*, which are chunks with their paths. Legs are cut by
// one thread, decoded by any, and gone through mark by mark by the first again. Only those that are
// needed soonest are decoded, so memory depends on the number of streams and not on their length.
#pragma once

#include "samples/traces/decoder.h"
#include "samples/traces/planner.h"

enum {
	LEGS_PER_WORKER = 4, // To cut at a time.
};

struct leg {
	struct leg *next;
	struct chunk chunk;
	struct path path;
	struct code_cache *cache; // Of the path's strides.
	struct pdata_error *error;
};

struct lane {
	const struct aux_stream *stream;
	uint64_t cut; // How far.
	struct leg *first, *last;
	size_t next_mark; // Of the first leg.
	// The last that were reached. Its next mark comes no sooner.
	uint64_t moment, time;
	// The moment that its legs reach, or are expected to; and how far the last one went.
	uint64_t horizon, pace;
	bool is_blocked;
	struct stream_tally tally;
};

struct lanes {
	struct decoder *decoder;
	VECTOR(struct lane) all;
	VECTOR(struct lane *) heap; // Those that have not ended, the earliest on top.
	uint64_t cut_size;	    // Of all lanes together.
	size_t queued;
	VECTOR(struct leg *) fresh; // Cut, and yet to be decoded.
	struct leg *spent, *spare;  // Lists.
};

// Of a zeroed struct.
MUST_USE struct pdata_error *lanes_init(struct lanes *lanes, struct decoder *decoder);
void lanes_deinit(struct lanes *lanes);

// The lane that has the earliest mark, or NULL after the last. If `*mark` is NULL, it must first
// get a leg, and may turn out to be later than its `moment`.
struct lane *lanes_peek(struct lanes *lanes, struct mark **mark);

// Cut up to `count` fresh legs, first for the lane that lanes_peek() gave.
MUST_USE struct pdata_error *lanes_cut(struct lanes *lanes, size_t count);
// Any thread may decode one of them.
void leg_decode(struct leg *leg, const struct decoder *decoder, struct walker *walker);
// Call once they all are, and nothing points into the marks that have been gone through.
MUST_USE struct pdata_error *lanes_tidy(struct lanes *lanes);
