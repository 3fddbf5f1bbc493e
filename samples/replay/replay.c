#include "format/base/team.h"
#include "samples/replay/pipeline.h"
#include "samples/replay/record_queue.h"
#include "samples/replay/stage.h"
#include "samples/replay/state.h"

static struct pdata_error *apply_side_record(void *machine, const struct record *record,
					     uint64_t moment)
{
	return machine_apply(machine, record, moment);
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
	struct replay_shared *shared = &replay->shared;
	shared->is_timed = has_times_throughout(recording);
	shared->max_stack = options->max_stack;
	shared->filter_needs.heads_only = true;
	replay->stages = options->stages;
	TRY(machine_init(&shared->machine, recording, &options->objects));
	TRY(vector_resize(&replay->resolvers, workers));
	vector_for_each(resolver, &replay->resolvers)
		TRY(resolver_create(shared, resolver - replay->resolvers.items, resolver));
	return NULL;
}

struct pdata_error *replay_select(struct replay *replay, const struct selection *selection)
{
	struct replay_shared *shared = &replay->shared;
	replay->selection = *selection;
	TRY(selector_init(replay->last_stage ? &replay->late_selector : &shared->selector,
			  selection, replay_recording(replay),
			  shared->reader ? &replay->first_pass.times : NULL));
	struct sample_filter *filter;
	TRY(sample_filter_create(replay, selection, &filter));
	*(replay->last_stage ? &replay->late_filter : &shared->filter) = filter;
	if (shared->filter)
		sample_filter_prepare(shared->filter, &shared->filter_needs);
	return NULL;
}

struct pdata_error *replay_open(struct reader *reader, const struct replay_options *options,
				struct replay **ret)
{
	AUTO(replay_guard) struct replay *replay = calloc(1, sizeof(*replay));
	if (!replay)
		return error_no_memory();
	replay->shared.reader = reader;
	replay->progress = options->progress;

	const struct first_pass *first_pass = &replay->first_pass;
	TRY(first_pass_run(&replay->first_pass, reader, options->threads,
			   options->counts_leaves && !selection_is_active(&options->selection),
			   options->progress));
	TRY(replay_set_up(replay, reader_recording(reader), options, team_size(options->threads)));
	struct machine *machine = &replay->shared.machine;
	machine->losses.undecoded_trace = first_pass->trace_size;
	vector_for_each(thread, &first_pass->threads)
		TRY(tasks_note(&machine->tasks, thread->pid, thread->tid));
	TRY(replay_walk_records(replay, MACHINE_RECORD_TYPES, apply_side_record, machine));
	TRY(generated_code_update(machine->generated));
	if (first_pass->has_kernel_samples || first_pass->trace_size)
		TRY(machine_assume_kernel(machine));
	TRY(stages_add(replay, &options->stages));
	TRY(replay_select(replay, &options->selection));
	*ret = HAND_OVER(replay);
	return NULL;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	sample_filter_guard(&replay->shared.filter);
	sample_filter_guard(&replay->late_filter);
	for (struct stage *stage; (stage = replay->last_stage);) {
		replay->last_stage = stage->source;
		stage->destroy(stage);
	}
	selector_deinit(&replay->late_selector);
	batch_deinit(&replay->live.waiting);
	batch_deinit(&replay->live.later);
	batch_deinit(&replay->live.samples);
	table_deinit(&replay->live.counts);
	resolver_guard(&replay->pull.resolver);
	batch_deinit(&replay->pull.batch);
	batcher_deinit(&replay->pull.batcher);
	vector_for_each(resolver, &replay->resolvers)
		resolver_guard(resolver);
	vector_deinit(&replay->resolvers);
	first_pass_deinit(&replay->first_pass);
	machine_deinit(&replay->shared.machine);
	selector_deinit(&replay->shared.selector);
	free(replay);
}

struct reader *replay_reader(const struct replay *replay)
{
	return replay->shared.reader;
}

const struct recording *replay_recording(const struct replay *replay)
{
	return replay->shared.machine.recording;
}

struct objects *replay_objects(const struct replay *replay)
{
	return replay->shared.machine.objects;
}

const struct generated_code *replay_generated_code(const struct replay *replay)
{
	return replay->shared.machine.generated;
}

const struct losses *replay_losses(const struct replay *replay)
{
	return &replay->shared.machine.losses;
}

void replay_time_range(const struct replay *replay, uint64_t *first, uint64_t *last)
{
	*first = replay->first_pass.times.first;
	*last = replay->first_pass.times.last;
}

uint64_t replay_sample_count(const struct replay *replay)
{
	return replay->first_pass.sample_count;
}

const struct selector *replay_selector(const struct replay *replay)
{
	return replay->last_stage ? &replay->late_selector : &replay->shared.selector;
}

const struct selection *replay_selection(const struct replay *replay)
{
	return &replay->selection;
}

const struct stage_options *replay_stages(const struct replay *replay)
{
	return &replay->stages;
}

bool replay_is_live(const struct replay *replay)
{
	return !replay->shared.reader;
}

const char *replay_cgroup(const struct replay *replay, uint64_t id)
{
	const struct table_slot *slot = table_find(&replay->shared.machine.cgroups, id);
	return slot ? slot->pointer : NULL;
}

struct pdata_error *replay_check(const struct replay *replay)
{
	const struct sample_filter *filter = replay->shared.filter ?: replay->late_filter;
	if (filter)
		TRY(sample_filter_check(filter));
	return objects_check(replay_objects(replay));
}

unsigned replay_workers(const struct replay *replay)
{
	return replay->resolvers.count;
}

struct frame replay_locate(struct replay *replay, int32_t pid, enum cpu_mode mode, uint64_t ip,
			   uint64_t moment)
{
	return shared_locate(&replay->shared, pid, mode, ip, moment);
}

const struct thread *replay_thread(const struct replay *replay, int32_t tid, uint64_t moment)
{
	struct interval lasts = {0};
	return tasks_thread(&replay->shared.machine.tasks, tid, moment, &lasts);
}

const struct thread *replay_thread_at_last(const struct replay *replay, int32_t tid,
					   uint64_t moment)
{
	return tasks_thread_at_last(&replay->shared.machine.tasks, tid, moment);
}

static struct pdata_error *start_batcher(const struct replay *replay, const struct visitor *visitor,
					 struct batcher *batcher)
{
	// Where only samples have times, the records between them have no place in time order.
	struct batcher_options options = {
		.in_order = visitor->in_order && (replay->shared.is_timed || !visitor->side_types),
		.types = BIT(RECORD_SAMPLE) | visitor->side_types,
		.times = &replay->shared.selector.times,
		.wide_windows = visitor->writes_little,
	};
	return batcher_init(batcher, &replay->first_pass.extents, &options);
}

static void forget_truncations(struct losses *losses)
{
	losses->truncated_stacks = 0;
	memset(losses->truncations, 0, sizeof(losses->truncations));
}

void replay_begin_run(struct replay *replay)
{
	// Drop what replay_resolve() has counted.
	resolver_take_truncated(replay->resolvers.items[0], &(struct losses){0});
}

struct pdata_error *replay_end_run(struct replay *replay, bool made_stacks)
{
	if (made_stacks) {
		struct losses *losses = &replay->shared.machine.losses;
		forget_truncations(losses);
		vector_for_each(resolver, &replay->resolvers)
			resolver_take_truncated(*resolver, losses);
	}
	return replay_check(replay);
}

struct pdata_error *replay_run_recorded(struct replay *replay, const struct visitor *visitor)
{
	AUTO(batcher_deinit) struct batcher batcher = {0};
	TRY(start_batcher(replay, visitor, &batcher));
	replay_begin_run(replay);
	TRY(pipeline_run(&batcher, visitor, replay->resolvers.items, replay_workers(replay),
			 replay->progress));
	return replay_end_run(replay, visitor->stacks);
}

struct pdata_error *replay_run(struct replay *replay, const struct visitor *visitor)
{
	return replay->last_stage ? replay_run_stages(replay, visitor)
				  : replay_run_recorded(replay, visitor);
}

struct pdata_error *replay_resolve(struct replay *replay, const struct record *record, bool stacks,
				   const struct replayed_sample **ret)
{
	const struct recording *recording = replay_recording(replay);
	uint64_t moment =
		replay->shared.is_timed
			? record_time(record, record_event(recording, record), recording->order)
			: extents_position(&replay->first_pass.extents, record->offset);
	TRY(resolver_resolve(replay->resolvers.items[0], record, moment, stacks, ret));
	return replay->shared.filter ? sample_filter_check(replay->shared.filter) : NULL;
}

struct pdata_error *replay_next(struct replay *replay, const struct replayed_sample **ret)
{
	static const struct visitor all_of_it = {.in_order = true, .stacks = true};
	struct losses *losses = &replay->shared.machine.losses;
	struct batch *batch = &replay->pull.batch;
	if (!replay->pull.resolver) {
		TRY(resolver_create(&replay->shared, 0, &replay->pull.resolver));
		resolver_start(replay->pull.resolver, batch, &all_of_it, 0, NULL);
		TRY(start_batcher(replay, &all_of_it, &replay->pull.batcher));
		forget_truncations(losses);
	}
	for (;;) {
		TRY(resolver_next(replay->pull.resolver, ret));
		if (*ret) {
			if ((*ret)->truncated)
				resolver_take_truncated(replay->pull.resolver, losses);
			return NULL;
		}
		TRY(batcher_next(&replay->pull.batcher, batch));
		resolver_start(replay->pull.resolver, batch, &all_of_it, 0, NULL);
		if (!batch->entries.count)
			return replay_check(replay);
	}
}
