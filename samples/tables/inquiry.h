// One reading of a recording for the sake of a table: the file, its replay, and the caller's means
// to stop it and to hear of what it leaves out.
#pragma once

#include <pthread.h>

#include "samples/public.h"
#include "samples/query/caveats.h"
#include "samples/tables/builder.h"

#define POLL_INTERVAL (NSEC_PER_SEC / 20)

// Zero it and set the first three. It must not move.
struct inquiry {
	const char *path;
	const struct pdata_query *query;
	const struct pdata_replay_options *lookup;

	struct reader *reader;
	struct replay *replay;
	struct caveats caveats;
	struct buffer notes; // More caveats, each followed by a NUL.
	struct builder builder;

	bool caller_reads; // Whether reads on the caller's thread should poll.
	pthread_t caller;
	uint64_t next_poll;
	atomic_bool is_stopped;
};

// Open the file alone, or its replay too.
MUST_USE struct pdata_error *inquiry_open(struct inquiry *inquiry);
MUST_USE struct pdata_error *inquiry_open_replay(struct inquiry *inquiry);
void inquiry_deinit(struct inquiry *inquiry);

// Ask the caller whether to stop, if it is time to. Only on the caller's thread.
void inquiry_poll(struct inquiry *inquiry);
// Fails once the inquiry has been stopped. Any thread may ask.
MUST_USE struct pdata_error *inquiry_check(const struct inquiry *inquiry);

// Tell the caller of the damage and the caveats.
MUST_USE struct pdata_error *inquiry_warn(struct inquiry *inquiry);

static inline bool inquiry_wants_inlines(const struct inquiry *inquiry)
{
	return inquiry->lookup->flags & PDATA_REPLAY_INLINES;
}

// Each of these opens the inquiry, and fills its builder with a whole table.
MUST_USE struct pdata_error *tabulate_groups(struct inquiry *inquiry);
MUST_USE struct pdata_error *tabulate_instructions(struct inquiry *inquiry);
MUST_USE struct pdata_error *tabulate_images(struct inquiry *inquiry);
MUST_USE struct pdata_error *tabulate_fields(struct inquiry *inquiry);
MUST_USE struct pdata_error *tabulate_events(struct inquiry *inquiry);
MUST_USE struct pdata_error *tabulate_features(struct inquiry *inquiry);
