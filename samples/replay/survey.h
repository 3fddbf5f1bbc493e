// The first pass over a recording: where its records lie, and what can be told of the samples
// without resolving them.
#pragma once

#include "readers/container/scan.h"
#include "samples/replay/extents.h"

struct sampled_thread {
	int32_t pid, tid;
};

struct survey {
	struct extents extents;
	uint64_t sample_count;
	struct range times; // Of the samples.
	bool has_kernel_samples;
	uint64_t trace_size;

	VECTOR(struct sampled_thread) threads; // In order of their first samples.
	struct table tids;
	int32_t last_tid;
};

MUST_USE struct pdata_error *survey_run(struct survey *survey, struct reader *reader,
					unsigned threads, progress_fn *progress);
void survey_deinit(struct survey *survey);

static inline void survey_count_samples(struct survey *survey, uint64_t count, struct range times)
{
	survey->times.first =
		survey->sample_count ? MIN(survey->times.first, times.first) : times.first;
	survey->times.last = MAX(survey->times.last, times.last);
	survey->sample_count += count;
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
