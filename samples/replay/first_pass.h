// The first pass over a recording: where its records lie, and what can be told of the samples
// without resolving them.
#pragma once

#include "readers/container/scan.h"
#include "samples/replay/notes.h"

struct sampled_thread {
	int32_t pid, tid;
};

struct first_pass {
	struct extents extents;
	uint64_t sample_count;
	struct range times; // Of the samples.
	bool has_kernel_samples;
	uint64_t trace_size;
	struct batch trace_records; // See replay_trace_records().

	VECTOR(struct sampled_thread) threads; // In order of their first samples.
	struct table tids;
	int32_t last_tid;
	const struct event *usual_event; // Of the last record, if its head was all that was needed.
	bool was_unusual; // The last record is any other sample in this host's order.

	struct note_pool pool;	 // Only the whole file's has room.
	struct note_taker taker; // Without a pool if no notes are taken.
	size_t noted_extents;	 // The taker has the notes of the last of this many.
};

MUST_USE struct pdata_error *first_pass_run(struct first_pass *first_pass, struct reader *reader,
					    unsigned threads, bool takes_notes,
					    progress_fn *progress);
void first_pass_deinit(struct first_pass *first_pass);

static inline void first_pass_count_samples(struct first_pass *first_pass, uint64_t count,
					    struct range times)
{
	first_pass->times.first =
		first_pass->sample_count ? MIN(first_pass->times.first, times.first) : times.first;
	first_pass->times.last = MAX(first_pass->times.last, times.last);
	first_pass->sample_count += count;
}

bool decoded_sample_ids(const struct recording *recording, const struct record *record,
			int32_t *pid, int32_t *tid);

// The sample's pid and tid, as a rule without decoding it. False if it has none.
static inline bool sample_ids(const struct recording *recording, const struct record *record,
			      const struct event *event, int32_t *pid, int32_t *tid)
{
	if (event && unlikely(event->plan.is_off_cpu))
		return decoded_sample_ids(recording, record, pid, tid);
	if (!event || !event->plan.pid || event->plan.pid + 8U > record->bytes.size)
		return false;
	*pid = (int32_t)load_u32(record->bytes.data + event->plan.pid, recording->order);
	*tid = (int32_t)load_u32(record->bytes.data + event->plan.pid + 4, recording->order);
	return true;
}
