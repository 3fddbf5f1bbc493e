// Notes: what the first pass keeps of each sample, so that a count without stacks need not read the
// file again. They take 16 bytes a sample from a pool of bounded size. An extent that has an
// unusual sample, or that finds the pool full, has no notes and is read again.
#pragma once

#include <stdatomic.h>

#include "samples/replay/extents.h"

enum {
	NOTE_MODE_BITS = 3,
};

struct note {
	uint64_t ip;
	uint32_t time_and_mode; // The time since its run's, above NOTE_MODE_BITS of the mode.
	uint32_t period;
};

// An extent's notes are runs, each followed by its notes.
struct note_run {
	uint64_t time;
	int32_t pid, tid;
	uint32_t event, count;
};

// Zeroed, it has no room. Any thread may take from it.
struct note_pool {
	uint8_t *bytes;
	size_t size;
	atomic_size_t used;
};

// Makes room in proportion to the file, or none if that is too small to gain by it.
MUST_USE struct pdata_error *note_pool_init(struct note_pool *pool, uint64_t file_size);
void note_pool_deinit(struct note_pool *pool);

// The notes of the extent in hand. Zero it and set the pool.
struct note_taker {
	struct note_pool *pool;
	struct buffer notes;
	struct note_run run; // The last, which is written when it ends.
	size_t run_at;
	bool is_spoilt;
};

// Whether a sample can have a note in the run, if it is of that thread and event.
static inline bool note_fits(const struct note_run *run, uint64_t time, uint64_t period)
{
	return !((time - run->time) >> (32 - NOTE_MODE_BITS)) && period <= UINT32_MAX;
}

static inline struct note note_of(const struct note_run *run, uint64_t ip, enum cpu_mode mode,
				  uint64_t time, uint64_t period)
{
	return (struct note){ip, (time - run->time) << NOTE_MODE_BITS | mode, period};
}

// `head` is as sample_decode_head() gives it.
void note_taker_add(struct note_taker *taker, const struct event *event, const struct sample *head,
		    enum cpu_mode mode);

// Give the extent its notes if it can have them, and be ready for the next.
void note_taker_finish(struct note_taker *taker, struct record_extent *extent);
