#include "samples/replay/first_pass.h"

void first_pass_deinit(struct first_pass *first_pass)
{
	extents_deinit(&first_pass->extents);
	vector_deinit(&first_pass->threads);
	table_deinit(&first_pass->tids);
	batch_deinit(&first_pass->trace_records);
	buffer_deinit(&first_pass->taker.notes);
	note_pool_deinit(&first_pass->pool);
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

static void finish_notes(struct first_pass *first_pass)
{
	if (first_pass->taker.pool && first_pass->noted_extents)
		note_taker_finish(&first_pass->taker,
				  &first_pass->extents.list.items[first_pass->noted_extents - 1]);
	first_pass->noted_extents = first_pass->extents.list.count;
}

// `head` is NULL for a sample that needs more than its head read.
static void take_note(struct first_pass *first_pass, const struct record *record,
		      const struct event *event, const struct sample *head)
{
	if (unlikely(first_pass->noted_extents != first_pass->extents.list.count))
		finish_notes(first_pass);
	if (head)
		note_taker_add(&first_pass->taker, event, head, record->misc & MISC_MODE_MASK);
	else
		first_pass->taker.is_spoilt = true;
}

static struct pdata_error *count_sample(struct first_pass *first_pass, const struct record *record,
					uint64_t time, const struct sampled_thread *thread)
{
	first_pass_count_samples(first_pass, 1, (struct range){time, time});
	first_pass->has_kernel_samples |= (record->misc & MISC_MODE_MASK) == MODE_KERNEL;
	if (!thread || likely(thread->tid == first_pass->last_tid && first_pass->threads.count))
		return NULL;
	return add_thread(first_pass, *thread);
}

static struct pdata_error *note_trace(struct first_pass *first_pass, const struct record *record)
{
	if (record->type == RECORD_AUXTRACE)
		first_pass->trace_size += record->payload.size;
	// A payload is read again from where it lies, and no recorder compresses one.
	if ((record->type != RECORD_AUXTRACE || record->compressed) &&
	    record->type != RECORD_AUXTRACE_INFO && record->type != RECORD_TIME_CONV)
		return NULL;
	return batch_add(&first_pass->trace_records, record->bytes,
			 &(struct batch_entry){.offset = record->offset});
}

static struct pdata_error *add_unusual(struct first_pass *first_pass, const struct record *record)
{
	if (unlikely(record->type >= RECORD_FIRST_USER_TYPE)) {
		extents_pass(&first_pass->extents, record);
		return note_trace(first_pass, record);
	}
	const struct recording *recording = first_pass->extents.recording;
	const struct event *event = record_event_quickly(recording, record);
	uint64_t time = record_time(record, event, recording->order);
	TRY(extents_add(&first_pass->extents, record, time));
	if (record->type == RECORD_SAMPLE && first_pass->taker.pool)
		take_note(first_pass, record, event, NULL);
	if (record->type != RECORD_SAMPLE || !event)
		return NULL;
	struct sampled_thread thread;
	bool has_ids = sample_ids(recording, record, event, &thread.pid, &thread.tid);
	return count_sample(first_pass, record, time, has_ids ? &thread : NULL);
}

static struct pdata_error *add_record(void *tally, const struct record *record)
{
	struct first_pass *first_pass = tally;
	const struct recording *recording = first_pass->extents.recording;
	first_pass->usual_event = NULL;
	if (unlikely(record->type != RECORD_SAMPLE || recording->order != ORDER_HOST))
		return add_unusual(first_pass, record);
	const struct event *event = record_event(recording, record);
	struct sample head;
	if (!event || !sample_decode_head(&event->plan, record->bytes, &head) ||
	    head.time == UINT64_MAX)
		return add_unusual(first_pass, record);
	first_pass->usual_event = event;
	TRY(extents_add(&first_pass->extents, record, head.time));
	if (first_pass->taker.pool)
		take_note(first_pass, record, event, &head);
	return count_sample(first_pass, record, head.time,
			    &(struct sampled_thread){head.pid, head.tid});
}

// Most samples are of the same event and thread as the one before. This takes those, with all that
// it needs in registers.
static size_t add_alike(void *tally, const struct record *sample, struct span following)
{
	struct first_pass *first_pass = tally;
	const struct event *event = first_pass->usual_event;
	if (!event || first_pass->extents.open_copy.size)
		return 0;
	const struct sample_plan plan = event->plan;
	struct record_extent *extent = vector_last(&first_pass->extents.list);
	size_t room = EXTENT_BYTES - MIN(extent->size, EXTENT_BYTES), used = 0, count = 0;
	size_t id_at = plan.identifier ?: plan.id ?: plan.pid;
	uint64_t id = load_u64(sample->bytes.data + id_at, ORDER_HOST);
	uint64_t thread = load_u64(sample->bytes.data + plan.pid, ORDER_HOST), modes = 0;
	struct note_taker *taker = &first_pass->taker;
	struct note *notes = NULL;
	if (taker->pool)
		notes = (struct note *)buffer_reserve(&taker->notes, (room / plan.fixed_size + 1) *
									     sizeof(*notes));
	const struct note_run run = taker->run;
	struct range times = {UINT64_MAX, 0};

	for (; used < room && used + RECORD_HEADER_SIZE <= following.size; count++) {
		struct record record = record_at(following.data + used, ORDER_HOST);
		const uint8_t *at = record.bytes.data, *next = at + record.bytes.size;
		struct sample head;
		if (used + record.bytes.size + RECORD_HEADER_SIZE > following.size ||
		    record.type != RECORD_SAMPLE ||
		    !sample_decode_head(&plan, record.bytes, &head) ||
		    load_u32(next, ORDER_HOST) != RECORD_SAMPLE ||
		    load_u16(next + 6, ORDER_HOST) < RECORD_HEADER_SIZE ||
		    load_u64(at + plan.pid, ORDER_HOST) != thread ||
		    load_u64(at + id_at, ORDER_HOST) != id || head.time == UINT64_MAX)
			break;
		enum cpu_mode mode = record.misc & MISC_MODE_MASK;
		uint64_t period = plan.period ? head.period : event->attr.sample_period;
		if (notes && !note_fits(&run, head.time, period))
			break;
		if (notes)
			notes[count] = note_of(&run, head.ip, mode, head.time, period);
		times = (struct range){MIN(times.first, head.time), MAX(times.last, head.time)};
		modes |= BIT(mode);
		used += record.bytes.size;
	}
	if (!count)
		return 0;
	extent->size += used;
	extent->times = (struct range){MIN(extent->times.first, times.first),
				       MAX(extent->times.last, times.last)};
	first_pass_count_samples(first_pass, count, times);
	first_pass->has_kernel_samples |= !!(modes & BIT(MODE_KERNEL));
	taker->run.count += notes ? count : 0;
	taker->notes.size += notes ? count * sizeof(*notes) : 0;
	return used;
}

static struct pdata_error *append(void *tally, void *later_tally)
{
	struct first_pass *first_pass = tally;
	struct first_pass *later = later_tally;
	finish_notes(first_pass);
	finish_notes(later);
	if (later->sample_count)
		first_pass_count_samples(first_pass, later->sample_count, later->times);
	first_pass->has_kernel_samples |= later->has_kernel_samples;
	first_pass->trace_size += later->trace_size;
	vector_for_each(entry, &later->trace_records.entries) {
		struct record record =
			batch_record(&later->trace_records, entry, later->extents.recording->order);
		TRY(batch_add(&first_pass->trace_records, record.bytes, entry));
	}
	vector_for_each(thread, &later->threads)
		TRY(add_thread(first_pass, *thread));
	TRY(extents_append(&first_pass->extents, &later->extents));
	first_pass->noted_extents = first_pass->extents.list.count;
	return NULL;
}

static void deinit(void *tally)
{
	first_pass_deinit(tally);
}

struct pdata_error *first_pass_run(struct first_pass *first_pass, struct reader *reader,
				   unsigned threads, bool takes_notes, progress_fn *progress)
{
	struct first_pass blank = {0};
	extents_init(&blank.extents, reader);
	*first_pass = blank;
	if (takes_notes)
		TRY(note_pool_init(&first_pass->pool, reader_container(reader)->size));
	if (first_pass->pool.size)
		blank.taker.pool = first_pass->taker.pool = &first_pass->pool;
	struct scanner scanner = {threads,    progress, &blank, sizeof(blank),
				  add_record, append,	deinit, add_alike};
	TRY(reader_scan(reader, &scanner, first_pass));
	finish_notes(first_pass);
	return extents_finish(&first_pass->extents);
}
