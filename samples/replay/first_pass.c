#include "samples/replay/first_pass.h"

void first_pass_deinit(struct first_pass *first_pass)
{
	extents_deinit(&first_pass->extents);
	vector_deinit(&first_pass->threads);
	table_deinit(&first_pass->tids);
}

bool decoded_sample_ids(const struct recording *recording, const struct record *record,
			int32_t *pid, int32_t *tid)
{
	struct sample sample = {0};
	const struct event *event;
	AUTO(error_guard)
	struct pdata_error *damage = sample_decode(recording, record, &sample, &event);
	*pid = sample.pid;
	*tid = sample.tid;
	return !damage;
}

static struct pdata_error *add_thread(struct first_pass *first_pass, struct sampled_thread thread)
{
	first_pass->last_tid = thread.tid;
	if (table_find(&first_pass->tids, (uint32_t)thread.tid))
		return NULL;
	TRY(table_set(&first_pass->tids, (uint32_t)thread.tid, true));
	return vector_append(&first_pass->threads, thread);
}

static struct pdata_error *add_record(void *tally, const struct record *record)
{
	struct first_pass *first_pass = tally;
	if (unlikely(record->type >= RECORD_FIRST_USER_TYPE)) {
		extents_pass(&first_pass->extents, record);
		if (record->type == RECORD_AUXTRACE)
			first_pass->trace_size += record->payload.size;
		return NULL;
	}
	const struct recording *recording = first_pass->extents.recording;
	const struct event *event = record_event_quickly(recording, record);
	uint64_t time = record_time(record, event, recording->order);
	TRY(extents_add(&first_pass->extents, record, time));
	if (record->type != RECORD_SAMPLE || !event)
		return NULL;

	first_pass_count_samples(first_pass, 1, (struct range){time, time});
	first_pass->has_kernel_samples |= (record->misc & MISC_MODE_MASK) == MODE_KERNEL;
	struct sampled_thread thread;
	if (!sample_ids(recording, record, event, &thread.pid, &thread.tid) ||
	    likely(thread.tid == first_pass->last_tid && first_pass->threads.count))
		return NULL;
	return add_thread(first_pass, thread);
}

static struct pdata_error *append(void *tally, const void *later_tally)
{
	struct first_pass *first_pass = tally;
	const struct first_pass *later = later_tally;
	if (later->sample_count)
		first_pass_count_samples(first_pass, later->sample_count, later->times);
	first_pass->has_kernel_samples |= later->has_kernel_samples;
	vector_for_each(thread, &later->threads)
		TRY(add_thread(first_pass, *thread));
	return extents_append(&first_pass->extents, &later->extents);
}

static void deinit(void *tally)
{
	first_pass_deinit(tally);
}

struct pdata_error *first_pass_run(struct first_pass *first_pass, struct reader *reader,
				   unsigned threads, progress_fn *progress)
{
	struct first_pass blank = {0};
	extents_init(&blank.extents, reader);
	*first_pass = blank;
	struct scanner scanner = {threads,    progress, &blank, sizeof(blank),
				  add_record, append,	deinit};
	TRY(reader_scan(reader, &scanner, first_pass));
	return extents_finish(&first_pass->extents);
}
