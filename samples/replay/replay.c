#include "format/base/team.h"
#include "samples/replay/pipeline.h"
#include "samples/replay/state.h"

static struct pdata_error *apply_side_records(struct replay *replay)
{
	struct scene *scene = &replay->scene;
	AUTO(feed_deinit) struct feed feed = {0};
	AUTO(batch_deinit) struct batch batch = {0};
	TRY(feed_init(&feed, &replay->survey.extents,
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

struct pdata_error *replay_set_up(struct replay *replay, const struct recording *recording,
				  const struct replay_options *options, unsigned workers)
{
	struct scene *scene = &replay->scene;
	scene->is_timed = has_times_throughout(recording);
	scene->max_stack = options->max_stack;
	TRY(selector_init(&scene->selector, &options->selection, recording,
			  scene->reader ? &replay->survey.times : NULL));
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

	const struct survey *survey = &replay->survey;
	TRY(survey_run(&replay->survey, reader, options->threads, options->progress));
	TRY(replay_set_up(replay, reader_recording(reader), options, team_size(options->threads)));
	struct machine *machine = &replay->scene.machine;
	machine->losses.undecoded_trace = survey->trace_size;
	vector_for_each(thread, &survey->threads)
		TRY(tasks_note(&machine->tasks, thread->pid, thread->tid));
	TRY(apply_side_records(replay));
	if (survey->has_kernel_samples)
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
	survey_deinit(&replay->survey);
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
	*first = replay->survey.times.first;
	*last = replay->survey.times.last;
}

uint64_t replay_sample_count(const struct replay *replay)
{
	return replay->survey.sample_count;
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
	return feed_init(feed, &replay->survey.extents, &options);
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
			: extents_position(&replay->survey.extents, record->offset);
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
