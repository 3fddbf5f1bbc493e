#include "samples/replay/record_queue.h"

#include "samples/replay/state.h"

struct record_queue {
	struct replay *replay;
	const struct visitor *visitor;
	struct batcher batcher;
	struct batch batch;
	size_t next;
	bool has_ended;
};

// Passes samples on under other numbers.
struct renumbering {
	const struct visitor *visitor;
	uint64_t sequence;
};

struct pdata_error *record_queue_create(struct replay *replay, const struct visitor *visitor,
					struct record_queue **ret)
{
	struct record_queue *queue = *ret = calloc(1, sizeof(*queue));
	if (!queue)
		return error_no_memory();
	queue->replay = replay;
	queue->visitor = visitor;
	replay_begin_run(replay);
	return batcher_init(&queue->batcher, &replay->first_pass.extents,
			    &(struct batcher_options){replay->shared.is_timed,
						      BIT(RECORD_SAMPLE) | visitor->side_types});
}

void record_queue_destroy(struct record_queue *queue)
{
	batcher_deinit(&queue->batcher);
	batch_deinit(&queue->batch);
	free(queue);
}

struct pdata_error *record_queue_refill(struct record_queue *queue)
{
	if (queue->has_ended || queue->next < queue->batch.entries.count)
		return NULL;
	queue->next = 0;
	TRY(batcher_next(&queue->batcher, &queue->batch));
	queue->has_ended = !queue->batch.entries.count;
	return NULL;
}

uint64_t record_queue_next_moment(const struct record_queue *queue)
{
	if (queue->has_ended)
		return RECORD_QUEUE_ENDED;
	size_t at = MIN(queue->next, queue->batch.entries.count - 1);
	return shared_moment(&queue->replay->shared, &queue->batch.entries.items[at].order);
}

bool record_queue_take(struct record_queue *queue, size_t *ret)
{
	*ret = queue->next;
	queue->next += queue->next < queue->batch.entries.count;
	return queue->next > *ret;
}

static struct pdata_error *renumber(void *context, unsigned worker,
				    const struct replayed_sample *sample, struct buffer *out)
{
	struct renumbering *renumbering = context;
	struct replayed_sample copy = *sample;
	copy.sequence = renumbering->sequence++;
	return renumbering->visitor->sample(renumbering->visitor->context, worker, &copy, out);
}

static struct pdata_error *pass_record(void *context, unsigned worker,
				       const struct replayed_record *record, struct buffer *out)
{
	const struct visitor *visitor = ((struct renumbering *)context)->visitor;
	return visitor->record(visitor->context, worker, record, out);
}

static void free_readings(struct batch *batch)
{
	vector_deinit(&batch->readings);
}

struct pdata_error *record_queue_visit(const struct record_queue *queue, size_t place,
				       uint64_t sequence, unsigned worker, struct buffer *out)
{
	const struct batch *whole = &queue->batch;
	AUTO(free_readings) struct batch part = {whole->bytes, {whole->entries.items + place, 1}};
	for (size_t at = place ? vector_rank(&whole->readings, entry, place - 1) : 0;
	     at < whole->readings.count && whole->readings.items[at].entry == place; at++) {
		TRY(vector_append(&part.readings, whole->readings.items[at]));
		vector_last(&part.readings)->entry = 0;
	}
	struct renumbering renumbering = {queue->visitor, sequence};
	struct visitor visitor = *queue->visitor;
	visitor.context = &renumbering;
	visitor.sample = renumber;
	visitor.record = pass_record;
	return resolver_visit(queue->replay->resolvers.items[worker], &part, &visitor, worker, out);
}

struct pdata_error *record_queue_finish(struct record_queue *queue)
{
	return replay_end_run(queue->replay, queue->visitor->stacks);
}

const struct batch *replay_trace_records(const struct replay *replay)
{
	return &replay->first_pass.trace_records;
}

void replay_widen_time_range(struct replay *replay, struct range times)
{
	first_pass_count_samples(&replay->first_pass, 0, times);
}

struct pdata_error *replay_note_thread(struct replay *replay, int32_t pid, int32_t tid)
{
	return tasks_note(&replay->shared.machine.tasks, pid, tid);
}

progress_fn *replay_progress(const struct replay *replay)
{
	return replay->progress;
}

unsigned replay_max_stack(const struct replay *replay)
{
	return replay->shared.max_stack;
}

bool replay_is_timed(const struct replay *replay)
{
	return replay->shared.is_timed;
}

struct pdata_error *replay_walk_records(struct replay *replay, uint64_t types, record_taker *take,
					void *context)
{
	const struct replay_shared *shared = &replay->shared;
	AUTO(batcher_deinit) struct batcher batcher = {0};
	AUTO(batch_deinit) struct batch batch = {0};
	TRY(batcher_init(&batcher, &replay->first_pass.extents,
			 &(struct batcher_options){shared->is_timed, types}));
	do {
		TRY(batcher_next(&batcher, &batch));
		vector_for_each(entry, &batch.entries) {
			struct record record =
				batch_record(&batch, entry, shared->machine.recording->order);
			TRY(shared_tolerate(
				shared, &record,
				take(context, &record, shared_moment(shared, &entry->order))));
		}
	} while (batch.entries.count);
	return NULL;
}
