#include "samples/waits/pairing.h"

#define FLUSH_SIZE KIB(64)

struct pdata_error *stack_keep(struct kept_stack *stack, const struct mark *mark)
{
	size_t count = mark_frame_count(mark);
	TRY(vector_reserve(&stack->frames, count));
	stack->frames.count = count;
	stack->truncated = mark->truncated;
	if (count)
		memcpy(stack->frames.items, mark_frames(mark), count * sizeof(struct frame));
	return NULL;
}

const struct event *pairing_next_event(const struct pairing *pairing, const struct event *after)
{
	size_t index = after ? after->index + 1 : 0;
	const struct recording *recording = replay_recording(pairing->stage.replay);
	return index < pairing->recipes.count ? recording->events.items[index] : NULL;
}

bool event_misses_nothing(const struct event *event)
{
	// The kernel samples every software event and tracepoint whose samples hold their period.
	const struct attr *attr = &event->attr;
	return !(attr->flags & ATTR_FREQ) && !event->is_merged &&
	       (attr->sample_period == 1 || attr->sample_type & SAMPLE_PERIOD);
}

const struct trace_format *pairing_format(const struct pairing *pairing, const struct event *event)
{
	uint64_t needed = SAMPLE_RAW | SAMPLE_TID | SAMPLE_TIME;
	if ((event->attr.sample_type & needed) != needed || !event_misses_nothing(event))
		return NULL;
	return tracepoints_format(pairing->tracepoints, event);
}

const struct event *pairing_find_event(const struct pairing *pairing, const char *system,
				       const char *name)
{
	for_each_recorded_event(event, pairing) {
		const struct trace_format *format = pairing_format(pairing, event);
		if (format && span_is(format->system, system) && span_is(format->name, name))
			return event;
	}
	return NULL;
}

struct pdata_error *pairing_lacks(const struct pairing *pairing, const char *what,
				  const char *command)
{
	return error_remedy(error_new(ERROR_NOT_FOUND, "%s does not hold %s",
				      replay_recording(pairing->stage.replay)->name, what),
			    "Record with `pdata %s -- COMMAND`, or with -p PID or -a.", command);
}

static const struct thread *name_of(const struct pairing *pairing, int32_t tid)
{
	return (pairing->is_for_summary ? replay_thread_at_last
					: replay_thread)(pairing->stage.replay, tid, pairing->now);
}

struct pdata_error *pairing_add_track(struct pairing *pairing, int32_t tid, int32_t cpu,
				      struct track **ret)
{
	*ret = pairing_find_track(pairing, tid, cpu);
	if (*ret || tid < 0)
		return NULL;
	const struct thread *thread = name_of(pairing, tid);
	if (!thread)
		return NULL;
	AUTO_FREE struct track *track = calloc(1, pairing->rules->track_size);
	struct table_slot *slot =
		track ? table_insert(&pairing->tracks, track_key(tid, cpu)) : NULL;
	if (!slot)
		return error_no_memory();
	*track = (struct track){thread, tid, cpu};
	*ret = slot->pointer = HAND_OVER(track);
	return NULL;
}

uint64_t pairing_selected_time(const struct pairing *pairing, uint64_t from, uint64_t until,
			       uint64_t *end)
{
	const range_vector *times = &replay_selector(pairing->stage.replay)->times;
	uint64_t sum = times->count ? 0 : until - from;
	*end = times->count ? 0 : until;
	vector_for_each(range, times) {
		uint64_t first = MAX(from, range->first), last = MIN(until, range->last);
		if (first <= last) {
			sum += last - first;
			*end = MAX(*end, last);
		}
	}
	return MIN(sum, until - from);
}

void pairing_doubt(struct pairing *pairing, const struct track *track, enum doubt doubt,
		   uint64_t from, uint64_t until)
{
	const struct selector *selector = replay_selector(pairing->stage.replay);
	uint64_t end, time = pairing_selected_time(pairing, from, until, &end);
	if (!track->tid || !selector_takes_comm(selector, track->thread->comm) ||
	    !selector_takes(selector, pairing->event, track->thread->pid, track->tid, track->cpu,
			    end))
		return;
	uint64_t *sum = &stage_losses(&pairing->stage)->unaccounted[doubt];
	*sum = add_saturating(*sum, time);
}

struct pdata_error *pairing_give(struct pairing *pairing, const struct track *track,
				 const struct wait *wait, const struct outcome *outcome)
{
	struct replayed_sample *sample = &pairing->sample;
	struct sample *fields = &pairing->fields;
	const struct visitor *visitor = pairing->visitor;
	sample->thread = track->thread;
	sample->wait = wait;
	sample->period = fields->period = outcome->period;
	sample->duration = outcome->duration;
	sample->moment = fields->time = outcome->time;
	sample->sequence++;
	sample->leaf = outcome->frame_count ? outcome->frames[0] : (struct frame){0};
	sample->depth = visitor->stacks && outcome->frame_count ? outcome->frame_count - 1 : 0;
	sample->frames = sample->depth ? outcome->frames + 1 : NULL;
	sample->truncated = outcome->truncated;
	fields->ip = sample->leaf.ip;
	fields->pid = track->thread->pid;
	fields->tid = track->tid;
	fields->cpu = track->cpu;
	pairing->record.misc = sample->leaf.mode;
	// Marks are taken on the thread that is also worker 0.
	return visitor->sample(visitor->context, 0, sample, &pairing->out);
}

static void destroy_track(const struct pairing *pairing, struct track *track)
{
	pairing->rules->release(track);
	free(track);
}

// A fork shows that whoever had this id is gone.
static struct pdata_error *end_namesake(struct pairing *pairing, const struct mark *fork)
{
	struct track *track = pairing_find_track(pairing, fork->tid, fork->cpu);
	if (!track)
		return NULL;
	TRY(pairing->rules->finish(pairing, track));
	table_remove(&pairing->tracks, track_key(fork->tid, fork->cpu));
	destroy_track(pairing, track);
	return NULL;
}

static void rename_track(struct pairing *pairing, const struct mark *mark)
{
	struct track *track = pairing_find_track(pairing, mark->tid, mark->cpu);
	if (track && !pairing->is_for_summary)
		track->thread = name_of(pairing, mark->tid) ?: track->thread;
}

static struct pdata_error *flush(struct pairing *pairing)
{
	const struct visitor *visitor = pairing->visitor;
	struct span bytes = buffer_span(&pairing->out);
	pairing->out.size = 0;
	TRY(buffer_check(&pairing->out));
	return bytes.size && visitor->emit ? visitor->emit(visitor->context, bytes) : NULL;
}

static struct pdata_error *take_mark(void *context, const struct mark *mark)
{
	struct pairing *pairing = context;
	if (unlikely(pairing->out.size >= FLUSH_SIZE))
		TRY(flush(pairing));
	if (unlikely(mark->role == MARK_OUTPUT)) {
		buffer_put(&pairing->out, mark->values + 1, mark->values[0]);
		return NULL;
	}
	// What the recorder made up at the start has the time 0.
	if (unlikely(!mark->time && mark->role != MARK_32_BIT))
		return NULL;
	if (likely(mark->time < FIRST_MADE_UP_TIME))
		pairing->now = MAX(pairing->now, mark->time);
	if (unlikely(!pairing->first_time))
		pairing->first_time = pairing->now;
	if (unlikely(mark->role == MARK_FORK))
		TRY(end_namesake(pairing, mark));
	if (unlikely(mark->role == MARK_RENAME || mark->role == MARK_EXEC))
		rename_track(pairing, mark);
	return pairing->rules->take(pairing, mark);
}

static int compare_keys(const void *left, const void *right)
{
	const struct table_slot *a = left, *b = right;
	return COMPARE(a->key, b->key);
}

static struct pdata_error *finish_tracks(struct pairing *pairing)
{
	uint64_t first, last;
	replay_time_range(pairing->stage.replay, &first, &last);
	if (last < FIRST_MADE_UP_TIME)
		pairing->now = MAX(pairing->now, last);
	pairing->is_over = true;
	AUTO(vector_deinit) VECTOR(struct table_slot) slots = {0};
	table_for_each(slot, &pairing->tracks)
		TRY(vector_append(&slots, *slot));
	vector_sort(&slots, compare_keys);
	vector_for_each(slot, &slots)
		TRY(pairing->rules->finish(pairing, slot->pointer));
	return flush(pairing);
}

static void forget_run(struct pairing *pairing)
{
	table_for_each(slot, &pairing->tracks)
		destroy_track(pairing, slot->pointer);
	table_deinit(&pairing->tracks);
	pairing->is_over = false;
	pairing->gaps.count = pairing->out.size = 0;
	pairing->first_time = pairing->now = pairing->sample.sequence = 0;
}

struct pdata_error *pairing_run(struct stage *stage, const struct visitor *visitor)
{
	struct pairing *pairing = CONTAINER_OF(stage, struct pairing, stage);
	forget_run(pairing);
	struct losses *losses = stage_losses(stage);
	memset(losses->unaccounted, 0, sizeof(losses->unaccounted));
	pairing->visitor = visitor;
	TRY(gaps_find(stage, &pairing->gaps));
	struct mark_reading reading = {
		.recipes = pairing->recipes.items,
		.record_types = pairing->rules->record_types | BIT(RECORD_FORK) | BIT(RECORD_EXIT) |
				BIT(RECORD_COMM),
		.stacks = visitor->stacks || pairing->needs_stacks,
		.visitor = visitor,
		.context = pairing,
		.take = take_mark,
	};
	TRY(marks_read(stage->replay, &reading));
	if (!visitor->stacks) { // The rules look only at the innermost frames.
		losses->truncated_stacks = 0;
		memset(losses->truncations, 0, sizeof(losses->truncations));
	}
	return finish_tracks(pairing);
}

void pairing_destroy(struct stage *stage)
{
	struct pairing *pairing = CONTAINER_OF(stage, struct pairing, stage);
	forget_run(pairing);
	tracepoints_guard(&pairing->tracepoints);
	vector_deinit(&pairing->recipes);
	vector_deinit(&pairing->gaps);
	buffer_deinit(&pairing->out);
	free(pairing);
}

struct pdata_error *pairing_add(struct replay *replay, const struct pairing_rules *rules,
				struct stage stage, size_t size, const char *event,
				struct pairing **ret)
{
	if (replay_recording(replay)->derived_events)
		return error_new(
			ERROR_USAGE,
			"waits are timed from the recorded events alone, and not from those that another option derives");
	struct pairing *pairing = *ret = calloc(1, size);
	if (!pairing)
		return error_no_memory();
	pairing->stage = (struct stage){stage.run ?: pairing_run, stage.destroy ?: pairing_destroy};
	pairing->rules = rules;
	replay_add_stage(replay, &pairing->stage);

	const struct recording *recording = replay_recording(replay);
	TRY(vector_resize(&pairing->recipes, recording->events.count));
	TRY(tracepoints_create(recording, NULL, NULL, &pairing->tracepoints));
	struct attr attr = {
		.type = ATTR_TYPE_SOFTWARE,
		.config = SOFTWARE_CPU_CLOCK,
		.sample_period = 1,
		.sample_type = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_PERIOD,
		.flags = ATTR_SAMPLE_ID_ALL,
	};
	for_each_recorded_event(recorded, pairing) {
		attr.sample_type |= recorded->attr.sample_type & SAMPLE_CPU;
		attr.sample_type |= event_has_stacks(recorded) ? SAMPLE_CALLCHAIN : 0;
	}
	TRY(replay_add_event(replay, &attr, event, &pairing->event));
	pairing->record.type = RECORD_SAMPLE;
	pairing->sample =
		(struct replayed_sample){&pairing->record, &pairing->fields, pairing->event};
	return NULL;
}
