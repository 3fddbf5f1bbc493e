// Samples are alike if their bytes are, and if they also had the same thread and code, whatever
// maps, programs and JIT code came and went between them.
//
// A merged sample still needs a time, at which its addresses mean what they did. A time of its own
// would cost more than all the rest of it, so the samples of a thread share that of an earlier one,
// their anchor, for as long as they resolve the same there.
#include "samples/reduce/merge.h"

#include "readers/container/walk.h"
#include "samples/reduce/events.h"

struct anchor {
	uint64_t time, offset;
};

struct merged {
	struct span bytes; // The output's record, with no time, period or count.
	struct anchor anchor;
	uint64_t period, slice;
	uint32_t count;
};

struct merger {
	struct draft *from;
	uint64_t quantum;
	struct recording output;
	VECTOR(enum event_nature) natures; // By event.
	VECTOR(uint64_t) left_alone;	   // Likewise.
	uint64_t recorded, stored;

	struct interner shapes;			    // Of `bytes`.
	struct table by_likeness, anchor_by_thread; // Indexes, plus 1.
	VECTOR(struct merged) merged;
	VECTOR(struct anchor) anchors;
	struct anchor last; // The place of the latest sample,
	size_t merged_last; // and what it became part of.
	size_t written;
	struct buffer bytes;
};

static void merger_deinit(struct merger *merger)
{
	recording_deinit(&merger->output);
	vector_deinit(&merger->natures);
	vector_deinit(&merger->left_alone);
	interner_deinit(&merger->shapes);
	table_deinit(&merger->by_likeness);
	table_deinit(&merger->anchor_by_thread);
	vector_deinit(&merger->merged);
	vector_deinit(&merger->anchors);
	buffer_deinit(&merger->bytes);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return hash_u64(hash_u64(hash) + word);
}

static uint64_t mix_frame(uint64_t hash, const struct frame *frame)
{
	return mix(mix(hash, (uintptr_t)frame->object), frame->offset);
}

// A hash of what the sample's thread and addresses stand for at its time.
static struct pdata_error *find_meaning(struct replay *replay, const struct record *record,
					uint64_t *ret)
{
	const struct replayed_sample *sample;
	TRY(replay_resolve(replay, record, true, &sample));
	*ret = 0;
	if (!sample)
		return NULL;
	*ret = mix_frame((uintptr_t)sample->thread, &sample->leaf);
	for (size_t i = 0; i < sample->depth; i++)
		*ret = mix_frame(*ret, &sample->frames[i]);
	if (sample->fields->addr) {
		struct frame data = replay_locate(replay, sample->thread->pid, MODE_USER,
						  sample->fields->addr, sample->moment);
		*ret = mix_frame(*ret, &data);
	}
	return NULL;
}

static struct pdata_error *meaning_at(struct merger *merger, const struct record *record,
				      const struct event *event, const struct anchor *anchor,
				      uint64_t *ret)
{
	struct buffer *bytes = &merger->bytes;
	bytes->size = 0;
	buffer_put_span(bytes, record->bytes);
	TRY(buffer_check(bytes));
	if (event->plan.time)
		store_u64(bytes->data + event->plan.time, anchor->time, bytes->order);
	struct record moved = record_at(bytes->data, bytes->order);
	moved.offset = anchor->offset;
	return find_meaning(merger->from->replay, &moved, ret);
}

static struct pdata_error *find_anchor(struct merger *merger, const struct record *record,
				       const struct event *event, const struct sample *sample,
				       uint64_t meaning, struct merged *merged)
{
	uint64_t key = mix(mix((uint32_t)sample->tid, event->index), merged->slice);
	struct table_slot *latest = table_insert(&merger->anchor_by_thread, key);
	if (!latest)
		return error_no_memory();
	uint64_t there = ~meaning;
	if (latest->value)
		TRY(meaning_at(merger, record, event, &merger->anchors.items[latest->value - 1],
			       &there));
	if (there != meaning) {
		TRY(vector_append(&merger->anchors, (struct anchor){sample->time, record->offset}));
		latest->value = merger->anchors.count;
	}
	merged->anchor = merger->anchors.items[latest->value - 1];
	return NULL;
}

static struct pdata_error *find_shape(struct merger *merger, uint16_t misc,
				      const struct event *event, struct sample sample,
				      uint32_t *ret)
{
	sample.time = sample.period = sample.weight = 0;
	merger->bytes.size = 0;
	TRY(record_encode(&merger->bytes, RECORD_SAMPLE, misc, &sample,
			  merger->output.events.items[event->index], NULL));
	return interner_add(&merger->shapes, buffer_span(&merger->bytes), ret);
}

static struct pdata_error *add_sample(struct merger *merger, const struct record *record,
				      const struct event *event, const struct sample *sample)
{
	struct merged one = {
		.period = sample_period_of(event, sample),
		.slice = merger->quantum ? sample->time / merger->quantum : 0,
		.count = MIN(sample_count_of(event, sample), UINT32_MAX),
	};
	uint32_t shape;
	uint64_t meaning;
	TRY(find_shape(merger, record->misc, event, *sample, &shape));
	TRY(find_meaning(merger->from->replay, record, &meaning));
	struct table_slot *slot =
		table_insert(&merger->by_likeness, mix(mix(meaning, shape), one.slice));
	if (!slot)
		return error_no_memory();
	struct merged *alike = slot->value ? &merger->merged.items[slot->value - 1] : NULL;
	if (alike && one.count <= UINT32_MAX - alike->count &&
	    one.period <= UINT64_MAX - alike->period) {
		alike->count += one.count;
		alike->period += one.period;
	} else {
		one.bytes = merger->shapes.keys.items[shape];
		TRY(find_anchor(merger, record, event, sample, meaning, &one));
		TRY(vector_append(&merger->merged, one));
		slot->value = merger->merged.count;
		merger->stored++;
	}
	if (sample->time >= merger->last.time) {
		merger->last = (struct anchor){sample->time, record->offset};
		merger->merged_last = slot->value - 1;
	}
	return NULL;
}

static bool is_merged(const struct merger *merger, const struct event *event)
{
	return event && merger->natures.items[event->index] == EVENT_PLAIN;
}

static struct pdata_error *gather(void *context, const struct record *record)
{
	struct merger *merger = context;
	const struct event *event = record->type == RECORD_SAMPLE
					    ? record_event(merger->from->recording, record)
					    : NULL;
	if (!event)
		return NULL;
	struct sample sample = {0};
	if (event->is_merged || is_merged(merger, event))
		TRY(sample_decode(merger->from->recording, record, &sample, &event));
	merger->recorded += sample_count_of(event, &sample);
	if (is_merged(merger, event))
		return add_sample(merger, record, event, &sample);
	merger->left_alone.items[event->index]++;
	merger->stored++;
	return NULL;
}

// Of records of one size. The outermost callers are at the end.
static int compare_from_the_end(struct span a, struct span b)
{
	for (size_t at = a.size; at >= 8; at -= 8) {
		uint64_t left = load_u64(a.data + at - 8, ORDER_LITTLE);
		uint64_t right = load_u64(b.data + at - 8, ORDER_LITTLE);
		if (left != right)
			return COMPARE(left, right);
	}
	return 0;
}

// An anchor's samples compress best when each is laid out as the one before, and differs from it
// only in a byte or two of its innermost frames.
static int compare_merged(const void *left, const void *right)
{
	const struct merged *a = left, *b = right;
	return COMPARE(a->anchor.offset, b->anchor.offset) ?: COMPARE(a->bytes.size, b->bytes.size) ?: COMPARE(a->count, b->count) ?: compare_from_the_end(a->bytes, b->bytes) ?: COMPARE(a->period, b->period);
}

static struct pdata_error *put_merged(struct merger *merger, const struct merged *merged,
				      struct writer *writer)
{
	struct record record = record_at(merged->bytes.data, merger->output.order);
	struct sample sample;
	const struct event *event;
	TRY(sample_decode(&merger->output, &record, &sample, &event));
	sample.time = merged->anchor.time;
	sample.period = merged->period;
	sample.weight = merged->count;
	merger->bytes.size = 0;
	TRY(record_encode(&merger->bytes, RECORD_SAMPLE, record.misc, &sample, event, NULL));
	return writer_put(writer, buffer_span(&merger->bytes));
}

// Merged samples take the place of their anchor, so the file's order and its rounds stay true.
static struct pdata_error *insert(void *context, const struct record *record, struct writer *writer)
{
	struct merger *merger = context;
	for (; merger->written < merger->merged.count; merger->written++) {
		const struct merged *merged = &merger->merged.items[merger->written];
		if (merged->anchor.offset > record->offset)
			break;
		TRY(put_merged(merger, merged, writer));
	}
	return NULL;
}

static struct pdata_error *leave_out(void *context, const struct record **record)
{
	const struct merger *merger = context;
	if ((*record)->type == RECORD_SAMPLE &&
	    is_merged(merger, record_event(merger->from->recording, *record)))
		*record = NULL;
	return NULL;
}

static struct pdata_error *plan_events(struct merger *merger)
{
	struct recording *output = &merger->output;
	TRY(recording_copy(output, merger->from->recording));
	TRY(vector_resize(&merger->left_alone, output->events.count));
	vector_for_each(event, &output->events) {
		TRY(vector_append(&merger->natures, event_nature(output, *event)));
		if (is_merged(merger, *event))
			TRY(event_make_summed(output, *event));
	}
	return feature_describe_events(output);
}

static struct pdata_error *tell_left_alone(const struct merger *merger, struct warnings *warnings)
{
	vector_for_each(each, &merger->output.events) {
		const struct event *event = *each;
		if (merger->left_alone.items[event->index])
			TRY(warnings_add(warnings,
					 "the samples of %s were left alone, since their %s",
					 event->name,
					 merger->natures.items[event->index] == EVENT_ORDERED
						 ? "order matters"
						 : "payloads matter"));
	}
	return NULL;
}

static struct pdata_error *note_reduction(struct merger *merger)
{
	struct reduction_section reduction = reduction_of(merger->from->recording);
	if (merger->merged.count) {
		// Times that were coarse already do not become finer.
		bool had_none = reduction.lost & REDUCED_TIME && !reduction.time_quantum;
		reduction.time_quantum = had_none || !merger->quantum
						 ? 0
						 : MAX(reduction.time_quantum, merger->quantum);
		reduction.lost |= REDUCED_TIME;
	}
	reduction.recorded_samples = merger->recorded;
	reduction.stored_samples = merger->stored;
	return recording_set_reduction(&merger->output, reduction);
}

struct pdata_error *draft_merge(struct draft *from, uint64_t quantum,
				struct rewrite_options options, struct warnings *left_alone,
				struct draft *ret)
{
	AUTO(merger_deinit)
	struct merger merger = {from, quantum, .bytes.order = from->recording->order};
	TRY(plan_events(&merger));
	TRY(walk_records(from->reader, gather, &merger));
	// One sample stays at the end, so that the recording keeps its duration.
	if (merger.merged.count)
		merger.merged.items[merger.merged_last].anchor = merger.last;
	vector_sort(&merger.merged, compare_merged);
	TRY(tell_left_alone(&merger, left_alone));
	TRY(note_reduction(&merger));

	options.insert = insert;
	options.edit = leave_out;
	options.context = &merger;
	return draft_write(ret, from->reader, &merger.output, &options);
}
