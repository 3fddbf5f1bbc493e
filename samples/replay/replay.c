#include <sched.h>

#include "samples/replay/pipeline.h"
#include "samples/replay/state.h"

enum {
	MOST_DEFAULT_WORKERS = 16,
	MOST_WORKERS = 256,
	RECORDS_PER_PROGRESS = 1 << 14,
};

// What the first pass learns of the samples, besides where they are.
struct survey {
	struct table pids; // By tid.
	int32_t last_tid;
	bool has_kernel_samples;
};

static void survey_deinit(struct survey *survey)
{
	table_deinit(&survey->pids);
}

static struct pdata_error *survey_sample(struct survey *survey, const struct record *record,
					 const struct event *event, enum byte_order order)
{
	survey->has_kernel_samples |= (record->misc & MISC_MODE_MASK) == MODE_KERNEL;
	int32_t pid, tid;
	if (!sample_ids(record, event, order, &pid, &tid) || tid == survey->last_tid)
		return NULL;
	survey->last_tid = tid;
	return table_find(&survey->pids, (uint32_t)tid)
		       ? NULL
		       : table_set(&survey->pids, (uint32_t)tid, (uint32_t)pid);
}

static struct pdata_error *index_records(struct replay *replay, struct reader *reader,
					 struct survey *survey)
{
	const struct recording *recording = reader_recording(reader);
	for (uint64_t count = 1;; count++) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		if (!record)
			return extents_finish(&replay->extents);
		if (replay->progress && count % RECORDS_PER_PROGRESS == 0)
			replay->progress("Reading", reader_position(reader),
					 reader_container(reader)->size);
		if (record->type >= RECORD_FIRST_USER_TYPE) {
			extents_pass(&replay->extents, record);
			if (record->type == RECORD_AUXTRACE)
				replay->scene.machine.losses.undecoded_trace +=
					record->payload.size;
			continue;
		}
		const struct event *event = record_event(recording, record);
		uint64_t time = record_time(record, event, recording->order);
		TRY(extents_add(&replay->extents, record, time));
		if (record->type == RECORD_SAMPLE && event) {
			replay_count_sample(replay, time);
			TRY(survey_sample(survey, record, event, recording->order));
		}
	}
}

static struct pdata_error *apply_side_records(struct replay *replay)
{
	struct scene *scene = &replay->scene;
	AUTO(feed_deinit) struct feed feed = {0};
	AUTO(batch_deinit) struct batch batch = {0};
	TRY(feed_init(&feed, &replay->extents,
		      &(struct feed_options){scene->is_timed, MACHINE_RECORD_TYPES}));
	do {
		TRY(feed_next(&feed, &batch));
		vector_for_each(entry, &batch.entries) {
			struct record record =
				batch_record(&batch, entry, scene->machine.recording->order);
			TRY(scene_tolerate(scene, &record,
					   machine_apply(&scene->machine, &record,
							 scene_moment(scene, &entry->order))));
		}
	} while (batch.entries.count);
	return generated_code_update(scene->machine.generated);
}

static bool has_times_throughout(const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if (!(*event)->plan.time || !(*event)->plan.trailer_size)
			return false;
	return true;
}

static unsigned worker_count(unsigned wanted)
{
	if (wanted)
		return MIN(wanted, MOST_WORKERS);
	cpu_set_t cpus;
	int count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus)
								   : MOST_DEFAULT_WORKERS;
	return MIN(count, MOST_DEFAULT_WORKERS);
}

struct pdata_error *replay_set_up(struct replay *replay, const struct recording *recording,
				  const struct replay_options *options, unsigned workers)
{
	struct scene *scene = &replay->scene;
	scene->is_timed = has_times_throughout(recording);
	scene->max_stack = options->max_stack;
	TRY(selector_init(&scene->selector, &options->selection, recording,
			  scene->reader ? &replay->times : NULL));
	TRY(machine_init(&scene->machine, recording, &options->objects));
	TRY(vector_resize(&replay->resolvers, workers));
	vector_for_each(resolver, &replay->resolvers)
		TRY(resolver_create(scene, resolver));
	return NULL;
}

struct pdata_error *replay_open(struct reader *reader, const struct replay_options *options,
				struct replay **ret)
{
	AUTO(replay_guard) struct replay *replay = calloc(1, sizeof(*replay));
	if (!replay)
		return error_no_memory();
	replay->scene.reader = reader;
	replay->progress = options->progress;
	extents_init(&replay->extents, reader);

	AUTO(survey_deinit) struct survey survey = {0};
	TRY(index_records(replay, reader, &survey));
	TRY(replay_set_up(replay, reader_recording(reader), options,
			  worker_count(options->threads)));
	struct machine *machine = &replay->scene.machine;
	table_for_each(slot, &survey.pids)
		TRY(tasks_note(&machine->tasks, (int32_t)slot->value, (int32_t)slot->key));
	TRY(apply_side_records(replay));
	if (survey.has_kernel_samples)
		TRY(machine_assume_kernel(machine));
	*ret = HAND_OVER(replay);
	return NULL;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	batch_deinit(&replay->live.waiting);
	batch_deinit(&replay->live.later);
	batch_deinit(&replay->live.samples);
	table_deinit(&replay->live.counts);
	resolver_guard(&replay->pull.resolver);
	batch_deinit(&replay->pull.batch);
	feed_deinit(&replay->pull.feed);
	vector_for_each(resolver, &replay->resolvers)
		resolver_guard(resolver);
	vector_deinit(&replay->resolvers);
	extents_deinit(&replay->extents);
	machine_deinit(&replay->scene.machine);
	selector_deinit(&replay->scene.selector);
	free(replay);
}

const struct recording *replay_recording(const struct replay *replay)
{
	return replay->scene.machine.recording;
}

struct objects *replay_objects(const struct replay *replay)
{
	return replay->scene.machine.objects;
}

const struct generated_code *replay_generated_code(const struct replay *replay)
{
	return replay->scene.machine.generated;
}

const struct losses *replay_losses(const struct replay *replay)
{
	return &replay->scene.machine.losses;
}

void replay_time_range(const struct replay *replay, uint64_t *first, uint64_t *last)
{
	*first = replay->times.first;
	*last = replay->times.last;
}

uint64_t replay_sample_count(const struct replay *replay)
{
	return replay->sample_count;
}

const struct selector *replay_selector(const struct replay *replay)
{
	return &replay->scene.selector;
}

unsigned replay_workers(const struct replay *replay)
{
	return replay->resolvers.count;
}

struct frame replay_locate(struct replay *replay, int32_t pid, enum cpu_mode mode, uint64_t ip,
			   uint64_t moment)
{
	return scene_locate(&replay->scene, pid, mode, ip, moment);
}

const struct thread *replay_thread(const struct replay *replay, int32_t tid, uint64_t moment)
{
	struct interval lasts = {0};
	return tasks_thread(&replay->scene.machine.tasks, tid, moment, &lasts);
}

static struct pdata_error *start_feed(const struct replay *replay, const struct visitor *visitor,
				      struct feed *feed)
{
	// Where only samples have times, the records between them have no place in time order.
	struct feed_options options = {
		.in_order = visitor->in_order && (replay->scene.is_timed || !visitor->side_types),
		.types = BIT(RECORD_SAMPLE) | visitor->side_types,
		.times = &replay->scene.selector.times,
	};
	return feed_init(feed, &replay->extents, &options);
}

struct pdata_error *replay_run(struct replay *replay, const struct visitor *visitor)
{
	AUTO(feed_deinit) struct feed feed = {0};
	TRY(start_feed(replay, visitor, &feed));
	resolver_take_truncated(replay->resolvers.items[0]); // Left by replay_resolve().
	TRY(pipeline_run(&feed, visitor, replay->resolvers.items, replay_workers(replay),
			 replay->progress));
	if (visitor->stacks) {
		struct losses *losses = &replay->scene.machine.losses;
		losses->truncated_stacks = 0;
		vector_for_each(resolver, &replay->resolvers)
			losses->truncated_stacks += resolver_take_truncated(*resolver);
	}
	return objects_check(replay_objects(replay));
}

struct pdata_error *replay_resolve(struct replay *replay, const struct record *record, bool stacks,
				   const struct replayed_sample **ret)
{
	const struct recording *recording = replay_recording(replay);
	uint64_t moment =
		replay->scene.is_timed
			? record_time(record, record_event(recording, record), recording->order)
			: extents_position(&replay->extents, record->offset);
	return resolver_resolve(replay->resolvers.items[0], record, moment, stacks, ret);
}

struct pdata_error *replay_next(struct replay *replay, const struct replayed_sample **ret)
{
	static const struct visitor all_of_it = {.in_order = true, .stacks = true};
	struct losses *losses = &replay->scene.machine.losses;
	struct batch *batch = &replay->pull.batch;
	if (!replay->pull.resolver) {
		TRY(resolver_create(&replay->scene, &replay->pull.resolver));
		resolver_start(replay->pull.resolver, batch, &all_of_it, 0, NULL);
		TRY(start_feed(replay, &all_of_it, &replay->pull.feed));
		losses->truncated_stacks = 0;
	}
	for (;;) {
		TRY(resolver_next(replay->pull.resolver, ret));
		if (*ret) {
			losses->truncated_stacks += (*ret)->truncated;
			return NULL;
		}
		TRY(feed_next(&replay->pull.feed, batch));
		resolver_start(replay->pull.resolver, batch, &all_of_it, 0, NULL);
		if (!batch->entries.count)
			return objects_check(replay_objects(replay));
	}
}
