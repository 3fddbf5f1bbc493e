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
	first_pass->was_unusual = false;
	if (unlikely(record->type != RECORD_SAMPLE || recording->order != ORDER_HOST))
		return add_unusual(first_pass, record);
	const struct event *event = record_event(recording, record);
	struct sample head;
	first_pass->was_unusual = !event ||
				  !sample_decode_head(&event->plan, record->bytes, &head) ||
				  head.time == UINT64_MAX;
	if (first_pass->was_unusual)
		return add_unusual(first_pass, record);
	first_pass->usual_event = event;
	TRY(extents_add(&first_pass->extents, record, head.time));
	if (first_pass->taker.pool)
		take_note(first_pass, record, event, &head);
	return count_sample(first_pass, record, head.time,
			    &(struct sampled_thread){head.pid, head.tid});
}

// Some samples that are about to join the last extent, with all that is needed in registers.
struct streak {
	struct span following;
	size_t room, used, count;
	struct range times;
	uint64_t modes;
};

// False unless a sample comes next, and the header of another after it.
static inline bool streak_peek(const struct streak *streak, struct record *ret)
{
	size_t left = streak->following.size - streak->used;
	if (streak->used >= streak->room || left < RECORD_HEADER_SIZE)
		return false;
	*ret = record_at(streak->following.data + streak->used, ORDER_HOST);
	const uint8_t *next = ret->bytes.data + ret->bytes.size;
	return ret->bytes.size + RECORD_HEADER_SIZE <= left && ret->type == RECORD_SAMPLE &&
	       load_u32(next, ORDER_HOST) == RECORD_SAMPLE &&
	       load_u16(next + 6, ORDER_HOST) >= RECORD_HEADER_SIZE;
}

static inline void streak_take(struct streak *streak, const struct record *sample, uint64_t time)
{
	streak->times =
		(struct range){MIN(streak->times.first, time), MAX(streak->times.last, time)};
	streak->modes |= BIT(sample->misc & MISC_MODE_MASK);
	streak->used += sample->bytes.size;
	streak->count++;
}

// Most samples are of the same event and thread as the one before.
static struct streak take_alike(struct first_pass *first_pass, const struct record *sample,
				struct streak streak)
{
	const struct event *event = first_pass->usual_event;
	const struct sample_plan plan = event->plan;
	size_t id_at = plan.identifier ?: plan.id ?: plan.pid;
	uint64_t id = load_u64(sample->bytes.data + id_at, ORDER_HOST);
	uint64_t thread = load_u64(sample->bytes.data + plan.pid, ORDER_HOST);
	struct note_taker *taker = &first_pass->taker;
	struct note *notes = NULL;
	if (taker->pool)
		notes = (struct note *)buffer_reserve(
			&taker->notes, (streak.room / plan.fixed_size + 1) * sizeof(*notes));
	const struct note_run run = taker->run;

	for (struct record record; streak_peek(&streak, &record);) {
		struct sample head;
		if (!sample_decode_head(&plan, record.bytes, &head) ||
		    load_u64(record.bytes.data + plan.pid, ORDER_HOST) != thread ||
		    load_u64(record.bytes.data + id_at, ORDER_HOST) != id ||
		    head.time == UINT64_MAX)
			break;
		uint64_t period = plan.period ? head.period : event->attr.sample_period;
		if (notes && !note_fits(&run, head.time, period))
			break;
		if (notes)
			notes[streak.count] = note_of(&run, head.ip, record.misc & MISC_MODE_MASK,
						      head.time, period);
		streak_take(&streak, &record, head.time);
	}
	taker->run.count += notes ? streak.count : 0;
	taker->notes.size += notes ? streak.count * sizeof(*notes) : 0;
	return streak;
}

// After an unusual sample the extent has no notes, so samples of any event and known thread will
// do.
static struct streak take_any(const struct first_pass *first_pass, struct streak streak)
{
	const struct recording *recording = first_pass->extents.recording;
	uint32_t known_tid = first_pass->last_tid;
	for (struct record record; first_pass->threads.count && streak_peek(&streak, &record);) {
		const struct event *event = record_event_quickly(recording, &record);
		const struct sample_plan *plan = event ? &event->plan : NULL;
		if (!plan || !plan->pid || !plan->time || plan->is_off_cpu ||
		    record.bytes.size < plan->fixed_size)
			break;
		uint64_t time = load_u64(record.bytes.data + plan->time, ORDER_HOST);
		uint32_t tid = load_u32(record.bytes.data + plan->pid + 4, ORDER_HOST);
		if (time == UINT64_MAX || (tid != known_tid && !table_find(&first_pass->tids, tid)))
			break;
		known_tid = tid;
		streak_take(&streak, &record, time);
	}
	return streak;
}

static size_t add_streak(void *tally, const struct record *sample, struct span following)
{
	struct first_pass *first_pass = tally;
	if ((!first_pass->usual_event && !first_pass->was_unusual) ||
	    first_pass->extents.open_copy.size)
		return 0;
	struct record_extent *extent = vector_last(&first_pass->extents.list);
	struct streak streak = {following, EXTENT_BYTES - MIN(extent->size, EXTENT_BYTES),
				.times = {UINT64_MAX, 0}};
	streak = first_pass->was_unusual ? take_any(first_pass, streak)
					 : take_alike(first_pass, sample, streak);
	if (!streak.count)
		return 0;
	extent->size += streak.used;
	extent->times = (struct range){MIN(extent->times.first, streak.times.first),
				       MAX(extent->times.last, streak.times.last)};
	first_pass_count_samples(first_pass, streak.count, streak.times);
	first_pass->has_kernel_samples |= !!(streak.modes & BIT(MODE_KERNEL));
	return streak.used;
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
				  add_record, append,	deinit, add_streak};
	TRY(reader_scan(reader, &scanner, first_pass));
	finish_notes(first_pass);
	return extents_finish(&first_pass->extents);
}
