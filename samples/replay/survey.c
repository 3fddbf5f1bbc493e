#include "samples/replay/survey.h"

void survey_deinit(struct survey *survey)
{
	extents_deinit(&survey->extents);
	vector_deinit(&survey->threads);
	table_deinit(&survey->tids);
}

static struct pdata_error *add_thread(struct survey *survey, struct sampled_thread thread)
{
	survey->last_tid = thread.tid;
	if (table_find(&survey->tids, (uint32_t)thread.tid))
		return NULL;
	TRY(table_set(&survey->tids, (uint32_t)thread.tid, true));
	return vector_append(&survey->threads, thread);
}

static struct pdata_error *add_record(void *tally, const struct record *record)
{
	struct survey *survey = tally;
	if (unlikely(record->type >= RECORD_FIRST_USER_TYPE)) {
		extents_pass(&survey->extents, record);
		if (record->type == RECORD_AUXTRACE)
			survey->trace_size += record->payload.size;
		return NULL;
	}
	const struct recording *recording = survey->extents.recording;
	const struct event *event = record_event(recording, record);
	uint64_t time = record_time(record, event, recording->order);
	TRY(extents_add(&survey->extents, record, time));
	if (record->type != RECORD_SAMPLE || !event)
		return NULL;

	survey_count_samples(survey, 1, (struct range){time, time});
	survey->has_kernel_samples |= (record->misc & MISC_MODE_MASK) == MODE_KERNEL;
	struct sampled_thread thread;
	if (!sample_ids(record, event, recording->order, &thread.pid, &thread.tid) ||
	    likely(thread.tid == survey->last_tid && survey->threads.count))
		return NULL;
	return add_thread(survey, thread);
}

static struct pdata_error *append(void *tally, const void *later_tally)
{
	struct survey *survey = tally;
	const struct survey *later = later_tally;
	if (later->sample_count)
		survey_count_samples(survey, later->sample_count, later->times);
	survey->has_kernel_samples |= later->has_kernel_samples;
	vector_for_each(thread, &later->threads)
		TRY(add_thread(survey, *thread));
	return extents_append(&survey->extents, &later->extents);
}

static void deinit(void *tally)
{
	survey_deinit(tally);
}

struct pdata_error *survey_run(struct survey *survey, struct reader *reader, unsigned threads,
			       progress_fn *progress)
{
	struct survey blank = {0};
	extents_init(&blank.extents, reader);
	*survey = blank;
	struct scanner scanner = {threads,    progress, &blank, sizeof(blank),
				  add_record, append,	deinit};
	TRY(reader_scan(reader, &scanner, survey));
	return extents_finish(&survey->extents);
}
