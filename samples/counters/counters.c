#include "samples/counters/counters.h"

#include <math.h>

#include "format/base/interner.h"
#include "readers/container/walk.h"
#include "samples/replay/stage.h"

enum {
	TERM_SCALE = 2, // In STAT_CONFIG. Its value is 0 after --no-scale.
	ROUND_INTERVAL = 0,
};

struct counter_stage {
	struct stage stage;
	struct saved_counters *counters;
	struct topology topology;
	VECTOR(struct thread) threads; // As THREAD_MAP lists them.
	struct thread nobody;
	bool is_unscaled;
};

union counter_record {
	struct stat_record reading;
	struct stat_round_record round;
	struct stat_config_record config;
	struct thread_map_record threads;
	struct event_update_record update;
};

// Other records leave *ret as it is.
static struct pdata_error *decode(const struct counter_stage *self, const struct record *record,
				  union counter_record *ret)
{
	if (record->type != RECORD_STAT && record->type != RECORD_STAT_ROUND &&
	    record->type != RECORD_STAT_CONFIG && record->type != RECORD_THREAD_MAP &&
	    record->type != RECORD_EVENT_UPDATE)
		return NULL;
	return record_decode(replay_recording(self->stage.replay), record, ret, NULL);
}

// NULL for an id that no event has, as those of perf's own timers.
static struct saved_counter *counter_of(const struct counter_stage *self, uint64_t id)
{
	const struct event *event = recording_event_by_id(replay_recording(self->stage.replay), id);
	return event && event->index < self->counters->list.count
		       ? &self->counters->list.items[event->index]
		       : NULL;
}

static struct pdata_error *note_update(struct counter_stage *self,
				       const struct event_update_record *update)
{
	struct saved_counter *counter = counter_of(self, update->id);
	double scale;
	memcpy(&scale, &update->scale, sizeof(scale));
	if (counter && update->subtype == EVENT_UPDATE_SCALE && isfinite(scale) && scale > 0)
		counter->scale = scale;
	if (!counter || update->subtype != EVENT_UPDATE_UNIT)
		return NULL;
	counter->unit = arena_copy(&self->counters->arena, update->unit);
	return counter->unit ? NULL : error_no_memory();
}

static struct pdata_error *note_threads(struct counter_stage *self, const struct list *threads)
{
	struct list_items items = list_items(threads, thread_map_entry_layout, NULL);
	self->threads.count = 0;
	for (struct thread_map_entry entry; list_next(&items, &entry);) {
		struct thread thread = {(int32_t)entry.pid, (int32_t)entry.pid,
					arena_copy(&self->counters->arena, entry.comm),
					self->threads.count + 1};
		if (!thread.comm)
			return error_no_memory();
		TRY(vector_append(&self->threads, thread));
	}
	return NULL;
}

static struct pdata_error *note_record(void *context, const struct record *record)
{
	struct counter_stage *self = context;
	union counter_record decoded = {0};
	TRY(decode(self, record, &decoded));
	if (record->type == RECORD_EVENT_UPDATE)
		return note_update(self, &decoded.update);
	if (record->type == RECORD_THREAD_MAP)
		return note_threads(self, &decoded.threads.threads);
	if (record->type == RECORD_STAT && counter_of(self, decoded.reading.id))
		counter_of(self, decoded.reading.id)->was_read = true;
	if (record->type == RECORD_STAT_ROUND) {
		self->counters->has_intervals |= decoded.round.subtype == ROUND_INTERVAL;
		if (decoded.round.time > saved_counters_elapsed(self->counters))
			TRY(vector_append(&self->counters->rounds, decoded.round));
	}
	if (record->type == RECORD_STAT_CONFIG) {
		struct list_items terms = list_items(&decoded.config.terms, stat_term_layout, NULL);
		for (struct stat_term term; list_next(&terms, &term);)
			self->is_unscaled |= term.tag == TERM_SCALE && !term.value;
	}
	return NULL;
}

struct run {
	const struct counter_stage *self;
	const struct visitor *visitor;
	VECTOR(struct stat_record) round; // The readings that wait for their time.
	struct interner places;
	VECTOR(struct stat_record) previous; // By place.
	uint64_t sequence;
	struct buffer out;
};

static void run_deinit(struct run *run)
{
	vector_deinit(&run->round);
	interner_deinit(&run->places);
	vector_deinit(&run->previous);
	buffer_deinit(&run->out);
}

// Readings count from the start of the run.
static struct pdata_error *subtract_previous(struct run *run, const struct event *event,
					     struct stat_record *reading)
{
	uint32_t key[] = {event->index, reading->cpu, reading->thread}, id;
	TRY(interner_add(&run->places, span_of(key, sizeof(key)), &id));
	if (id == run->previous.count)
		TRY(vector_append(&run->previous, (struct stat_record){0}));
	struct stat_record previous = run->previous.items[id];
	run->previous.items[id] = *reading;
	reading->value -= MIN(reading->value, previous.value);
	reading->time_enabled -= MIN(reading->time_enabled, previous.time_enabled);
	reading->time_running -= MIN(reading->time_running, previous.time_running);
	return NULL;
}

static uint64_t scaled_count(const struct stat_record *reading)
{
	if (!reading->time_running || reading->time_running >= reading->time_enabled)
		return reading->time_running ? reading->value : 0;
	double count = (double)reading->value * (double)reading->time_enabled /
		       (double)reading->time_running;
	return count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
}

static struct pdata_error *give_reading(struct run *run, const struct record *round, uint64_t time,
					struct stat_record *stat)
{
	const struct counter_stage *self = run->self;
	const struct event *event = counter_of(self, stat->id)->event;
	TRY(subtract_previous(run, event, stat));
	const struct thread *thread = (uint32_t)stat->thread < self->threads.count
					      ? &self->threads.items[stat->thread]
					      : &self->nobody;
	struct sample fields = {
		.pid = thread->pid, .tid = thread->tid, .time = time, .cpu = stat->cpu};
	struct counter_reading reading = {stat->time_enabled, stat->time_running,
					  topology_find(&self->topology, stat->cpu)};
	struct replayed_sample sample = {
		.record = round,
		.fields = &fields,
		.event = event,
		.thread = thread,
		.period = self->is_unscaled ? stat->value : scaled_count(stat),
		.moment = time,
		.sequence = run->sequence++,
		.leaf.mode = MODE_USER,
		.reading = &reading,
	};
	return run->visitor->sample(run->visitor->context, 0, &sample, &run->out);
}

static struct pdata_error *take_record(void *context, const struct record *record)
{
	struct run *run = context;
	union counter_record decoded = {0};
	TRY(decode(run->self, record, &decoded));
	if (record->type == RECORD_STAT && counter_of(run->self, decoded.reading.id))
		return vector_append(&run->round, decoded.reading);
	if (record->type != RECORD_STAT_ROUND)
		return NULL;
	run->out.size = 0;
	vector_for_each(reading, &run->round)
		TRY(give_reading(run, record, decoded.round.time, reading));
	run->round.count = 0;
	TRY(buffer_check(&run->out));
	const struct visitor *visitor = run->visitor;
	return run->out.size && visitor->emit
		       ? visitor->emit(visitor->context, buffer_span(&run->out))
		       : NULL;
}

static struct pdata_error *run_stage(struct stage *stage, const struct visitor *visitor)
{
	AUTO(run_deinit)
	struct run run = {CONTAINER_OF(stage, struct counter_stage, stage), visitor};
	return walk_records(replay_reader(stage->replay), take_record, &run);
}

static void destroy_stage(struct stage *stage)
{
	struct counter_stage *self = CONTAINER_OF(stage, struct counter_stage, stage);
	topology_deinit(&self->topology);
	vector_deinit(&self->threads);
	free(self);
}

void saved_counters_deinit(struct saved_counters *counters)
{
	vector_deinit(&counters->list);
	vector_deinit(&counters->rounds);
	arena_deinit(&counters->arena);
}

// Events merge by name, so the second of two namesakes becomes "NAME#2".
static struct pdata_error *add_events(struct replay *replay, struct saved_counters *counters)
{
	const struct recording *recording = replay_recording(replay);
	AUTO(interner_deinit) struct interner names = {0};
	AUTO(vector_deinit) VECTOR(unsigned) uses = {0};
	TRY(vector_resize(&counters->list, recording->events.count - recording->derived_events));
	TRY(vector_resize(&uses, counters->list.count));
	for (size_t i = 0; i < counters->list.count; i++) {
		const struct event *event = recording->events.items[i];
		const char *name = event->name;
		uint32_t id;
		TRY(interner_add(&names, span_of_string(name), &id));
		if (uses.items[id]++)
			name = arena_printf(&counters->arena, "%s#%u", name, uses.items[id]);
		if (!name)
			return error_no_memory();
		struct attr attr = {
			.type = event->attr.type,
			.config = event->attr.config,
			.flags = event->attr.flags,
			.sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU | SAMPLE_PERIOD,
		};
		counters->list.items[i] = (struct saved_counter){.unit = "", .scale = 1};
		TRY(replay_add_event(replay, &attr, name, &counters->list.items[i].event));
	}
	return NULL;
}

struct pdata_error *counter_stage_add(struct replay *replay, struct saved_counters *counters)
{
	struct counter_stage *self = malloc(sizeof(*self));
	if (!self)
		return error_no_memory();
	*self = (struct counter_stage){
		{run_stage, destroy_stage}, counters, .nobody = {-1, -1, ""}};
	replay_add_stage(replay, &self->stage);
	TRY(topology_load(&self->topology, replay_recording(replay)));
	TRY(add_events(replay, counters));
	TRY(walk_records(replay_reader(replay), note_record, self));
	vector_for_each(counter, &counters->list)
		if (counter->was_read)
			return NULL;
	return error_remedy(
		error_new(ERROR_NOT_FOUND, "%s: it holds no counts of a whole run",
			  replay_recording(replay)->name),
		"Record with `perf stat record -- COMMAND`. For counters that were read "
		"at each sample, use `pdata report --group`.");
}
