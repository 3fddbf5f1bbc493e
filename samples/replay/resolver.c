#include "samples/replay/resolver.h"

#include "samples/replay/stack_builder.h"

enum {
	VIEWS = 128,
};

struct resolver {
	const struct replay_shared *shared;
	struct stack_builder stack_builder;
	struct view views[VIEWS]; // By tid.
	uint64_t truncations[TRUNCATIONS];

	const struct batch *batch;
	const struct visitor *visitor;
	bool stacks;
	unsigned worker;
	struct buffer *out;
	size_t next_entry, next_reading;
	uint64_t sequence;

	struct record record;
	struct sample fields;
	struct replayed_sample sample;
};

struct pdata_error *shared_tolerate(const struct replay_shared *shared, const struct record *record,
				    struct pdata_error *error)
{
	return shared->reader ? reader_tolerate(shared->reader, record->offset, error)
			      : error_forgive(error);
}

struct frame shared_locate(const struct replay_shared *shared, int32_t pid, enum cpu_mode mode,
			   uint64_t ip, uint64_t moment)
{
	struct view view;
	view_init(&view, &shared->machine, pid, pid, moment);
	struct frame frame = {.ip = ip, .mode = mode};
	view_locate(&view, &frame, moment);
	return frame;
}

struct pdata_error *resolver_create(const struct replay_shared *shared, unsigned worker,
				    struct resolver **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->shared = shared;
	(*ret)->worker = worker;
	(*ret)->sample.record = &(*ret)->record;
	(*ret)->sample.fields = &(*ret)->fields;
	return NULL;
}

void resolver_destroy(struct resolver *resolver)
{
	stack_builder_deinit(&resolver->stack_builder);
	free(resolver);
}

void resolver_forget(struct resolver *resolver)
{
	for (size_t i = 0; i < VIEWS; i++)
		resolver->views[i].lasts.until = 0;
	stack_builder_forget(&resolver->stack_builder);
}

void resolver_take_truncated(struct resolver *resolver, struct losses *losses)
{
	for (enum truncation why = TRUNCATED_NOT + 1; why < TRUNCATIONS; why++) {
		losses->truncations[why] += resolver->truncations[why];
		losses->truncated_stacks += resolver->truncations[why];
		resolver->truncations[why] = 0;
	}
}

void resolver_start(struct resolver *resolver, const struct batch *batch,
		    const struct visitor *visitor, unsigned worker, struct buffer *out)
{
	resolver->batch = batch;
	resolver->visitor = visitor;
	resolver->stacks = visitor->stacks;
	resolver->worker = worker;
	resolver->out = out;
	resolver->next_entry = resolver->next_reading = 0;
	resolver->sequence = batch->number << 32;
}

static inline struct view *view_of(struct resolver *resolver, int32_t pid, int32_t tid,
				   uint64_t moment)
{
	struct view *view = &resolver->views[(uint32_t)tid % VIEWS];
	if (!view_is_of(view, pid, tid, moment))
		view_init(view, &resolver->shared->machine, pid, tid, moment);
	return view;
}

struct view *resolver_view(struct resolver *resolver, int32_t pid, int32_t tid, uint64_t moment)
{
	return view_of(resolver, pid, tid, moment);
}

// The fields have been decoded for `taker`. `reading` is NULL for an ordinary sample.
// Leaves *ret alone unless the sample is selected.
__attribute__((always_inline)) static inline struct pdata_error *
resolve_decoded(struct resolver *resolver, const struct event *taker, uint64_t moment,
		const struct reading *reading, const struct replayed_sample **ret)
{
	const struct replay_shared *shared = resolver->shared;
	const struct sample *fields = &resolver->fields;
	const struct event *event = reading ? reading->event : taker;
	if (!event ||
	    (shared->selector.is_active && !selector_takes(&shared->selector, event, fields->pid,
							   fields->tid, fields->cpu, fields->time)))
		return NULL;
	struct view *view = view_of(resolver, fields->pid, fields->tid, moment);
	if (shared->selector.comms && !selector_takes_comm(&shared->selector, view->thread->comm))
		return NULL;

	struct replayed_sample *sample = &resolver->sample;
	uint64_t period = taker->plan.period || taker->plan.is_off_cpu ? fields->period
								       : taker->attr.sample_period;
	sample->event = event;
	sample->thread = view->thread;
	sample->period = reading ? reading->period : period;
	sample->count = taker->is_merged ? MIN(fields->weight, UINT32_MAX) : 0;
	sample->moment = moment;
	sample->sequence = resolver->sequence++;
	sample->leaf =
		(struct frame){.ip = fields->ip, .mode = resolver->record.misc & MISC_MODE_MASK};
	sample->depth = sample->callers_id = 0;
	sample->truncated = TRUNCATED_NOT;
	view_locate(view, &sample->leaf, fields->time);
	// A stack is built before the filter is asked only if the filter looks at it.
	bool filters_first = shared->filter && !shared->filter_needs.stacks;
	if (filters_first && !sample_filter_takes(shared->filter, resolver->worker, sample))
		return NULL;
	if (resolver->stacks || shared->filter_needs.stacks) {
		TRY(stack_builder_run(&resolver->stack_builder, view, &taker->attr,
				      shared->max_stack, sample));
		if (shared->filter_needs.stacks &&
		    !sample_filter_takes(shared->filter, resolver->worker, sample))
			return NULL;
		resolver->truncations[sample->truncated] += MAX(sample->count, 1);
		sample->depth = resolver->stacks ? sample->depth : 0;
	}
	*ret = sample;
	return NULL;
}

static struct pdata_error *resolve_sample(struct resolver *resolver, uint64_t moment,
					  const struct reading *reading,
					  const struct replayed_sample **ret)
{
	const struct replay_shared *shared = resolver->shared;
	struct sample *fields = &resolver->fields;
	const struct event *taker;
	struct pdata_error *damage =
		sample_decode(shared->machine.recording, &resolver->record, fields, &taker);
	if (unlikely(damage))
		return shared_tolerate(shared, &resolver->record, damage);
	if (unlikely(taker->plan.is_off_cpu)) // Its ip is the first of its user frames.
		resolver->record.misc = (resolver->record.misc & ~MISC_MODE_MASK) | MODE_USER;
	else if (!taker->plan.pid)
		fields->pid = fields->tid = -1;
	return resolve_decoded(resolver, taker, moment, reading, ret);
}

// Not inlined, so that samples do not pay for its large frame.
__attribute__((noinline)) static struct pdata_error *visit_record(struct resolver *resolver,
								  uint64_t moment)
{
	const struct replay_shared *shared = resolver->shared;
	const struct recording *recording = shared->machine.recording;
	struct replayed_record side = {&resolver->record,
				       record_event(recording, &resolver->record)};
	struct pdata_error *damage = record_decode(recording, side.record, NULL, &side.id);
	if (damage || !side.event)
		return shared_tolerate(shared, side.record, damage);

	struct interval lasts = {0};
	side.moment = moment;
	side.thread = tasks_thread(&shared->machine.tasks, side.id.tid, moment, &lasts);
	if (!selector_takes_record(&shared->selector, side.event, &side.id,
				   side.thread ? side.thread->comm : ""))
		return NULL;
	return resolver->visitor->record(resolver->visitor->context, resolver->worker, &side,
					 resolver->out);
}

// An entry with readings is gone through once for each.
static const struct reading *step(struct resolver *resolver)
{
	const struct batch *batch = resolver->batch;
	size_t entry = resolver->next_entry++,
	       left = batch->readings.count - resolver->next_reading;
	if (!left || batch->readings.items[resolver->next_reading].entry != entry)
		return NULL;
	const struct reading *reading = &batch->readings.items[resolver->next_reading++];
	if (left > 1 && reading[1].entry == entry)
		resolver->next_entry = entry;
	return reading;
}

// Member by member: copying a struct that was just built stalls the processor.
static void frame_record(struct record *record, const uint8_t *bytes, enum byte_order order)
{
	struct record framed = record_at(bytes, order);
	record->type = framed.type;
	record->misc = framed.misc;
	record->bytes = framed.bytes;
}

struct pdata_error *resolver_next(struct resolver *resolver, const struct replayed_sample **ret)
{
	const struct replay_shared *shared = resolver->shared;
	const struct batch *batch = resolver->batch;
	*ret = NULL;
	while (!*ret && resolver->next_entry < batch->entries.count) {
		const struct batch_entry *entry = &batch->entries.items[resolver->next_entry];
		const struct reading *reading = step(resolver);
		uint64_t moment = shared_moment(shared, &entry->order);
		frame_record(&resolver->record, batch->bytes.data + entry->at,
			     shared->machine.recording->order);
		resolver->record.offset = entry->offset;
		TRY(resolver->record.type == RECORD_SAMPLE
			    ? resolve_sample(resolver, moment, reading, ret)
			    : visit_record(resolver, moment));
	}
	return NULL;
}

struct pdata_error *resolver_resolve(struct resolver *resolver, const struct record *record,
				     uint64_t moment, bool stacks,
				     const struct replayed_sample **ret)
{
	resolver->record = *record;
	resolver->stacks = stacks;
	*ret = NULL;
	return resolve_sample(resolver, moment, NULL, ret);
}

// Visit samples for as long as their heads are all that has to be decoded.
static struct pdata_error *visit_heads(struct resolver *resolver)
{
	const struct replay_shared *shared = resolver->shared;
	const struct batch *batch = resolver->batch;
	const struct visitor *visitor = resolver->visitor;
	struct record *record = &resolver->record;
	for (; resolver->next_entry < batch->entries.count; resolver->next_entry++) {
		const struct batch_entry *entry = &batch->entries.items[resolver->next_entry];
		frame_record(record, batch->bytes.data + entry->at, ORDER_HOST);
		record->offset = entry->offset;
		const struct event *event = record_event(shared->machine.recording, record);
		if (record->type != RECORD_SAMPLE || !event ||
		    !sample_decode_head(&event->plan, record->bytes, &resolver->fields))
			break;
		const struct replayed_sample *sample = NULL;
		TRY(resolve_decoded(resolver, event, shared_moment(shared, &entry->order), NULL,
				    &sample));
		if (sample)
			TRY(visitor->sample(visitor->context, resolver->worker, sample,
					    resolver->out));
	}
	return NULL;
}

struct pdata_error *resolver_visit(struct resolver *resolver, const struct batch *batch,
				   const struct visitor *visitor, unsigned worker,
				   struct buffer *out)
{
	resolver_start(resolver, batch, visitor, worker, out);
	if (visitor->heads_only && !batch->readings.count &&
	    resolver->shared->filter_needs.heads_only &&
	    resolver->shared->machine.recording->order == ORDER_HOST)
		TRY(visit_heads(resolver));
	for (;;) {
		const struct replayed_sample *sample;
		TRY(resolver_next(resolver, &sample));
		if (!sample)
			return buffer_check(out);
		TRY(visitor->sample(visitor->context, worker, sample, out));
	}
}
