// What a replay holds. Private to replay.c and live.c.
#pragma once

#include "samples/replay/feed.h"
#include "samples/replay/resolver.h"

struct replay {
	struct scene scene;
	VECTOR(struct resolver *) resolvers; // One for each worker.
	progress_fn *progress;
	struct range times; // Of the samples.
	uint64_t sample_count;

	struct extents extents;

	// For replay_next().
	struct {
		struct feed feed;
		struct batch batch;
		struct resolver *resolver;
	} pull;

	struct {
		struct batch waiting, later, samples;
		struct table counts;
		uint64_t pushed;
		uint64_t newest;  // The greatest time pushed so far.
		uint64_t settled; // The same, as it was at the last advance.
	} live;
};

// All of opening that does not depend on where the records come from.
MUST_USE struct pdata_error *replay_set_up(struct replay *replay, const struct recording *recording,
					   const struct replay_options *options, unsigned workers);

static inline void replay_count_sample(struct replay *replay, uint64_t time)
{
	replay->times.first = replay->sample_count++ ? MIN(replay->times.first, time) : time;
	replay->times.last = MAX(replay->times.last, time);
}

// The sample's pid and tid without decoding it. False if it has none.
static inline bool sample_ids(const struct record *record, const struct event *event,
			      enum byte_order order, int32_t *pid, int32_t *tid)
{
	if (!event || !event->plan.pid || event->plan.pid + 8U > record->bytes.size)
		return false;
	*pid = (int32_t)load_u32(record->bytes.data + event->plan.pid, order);
	*tid = (int32_t)load_u32(record->bytes.data + event->plan.pid + 4, order);
	return true;
}
