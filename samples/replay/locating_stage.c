#include "samples/replay/locating_stage.h"

#include "samples/replay/stage.h"

struct locating_stage {
	struct stage stage;
	locating_step *step;
	bool only_branches;
};

struct run {
	locating_step *step;
	const struct visitor *visitor;
	VECTOR(struct locating_worker) workers;
};

static void run_deinit(struct run *run)
{
	vector_for_each(worker, &run->workers)
		vector_deinit(&worker->frames);
	vector_deinit(&run->workers);
}

static struct pdata_error *take_sample(void *context, unsigned number,
				       const struct replayed_sample *sample, struct buffer *out)
{
	const struct run *run = context;
	struct locating_worker *worker = &run->workers.items[number];
	locator_follow(&worker->locator, sample);
	worker->sequence = MAX(worker->sequence, sample->sequence);
	return run->step(worker, sample, out);
}

static struct pdata_error *pass_record(void *context, unsigned number,
				       const struct replayed_record *record, struct buffer *out)
{
	const struct visitor *visitor = ((const struct run *)context)->visitor;
	return visitor->record(visitor->context, number, record, out);
}

static struct pdata_error *pass_output(void *context, struct span bytes)
{
	const struct visitor *visitor = ((const struct run *)context)->visitor;
	return visitor->emit(visitor->context, bytes);
}

static struct pdata_error *run_stage(struct stage *stage, const struct visitor *visitor)
{
	const struct locating_stage *self = CONTAINER_OF(stage, struct locating_stage, stage);
	AUTO(run_deinit) struct run run = {self->step, visitor};
	TRY(vector_resize(&run.workers, replay_workers(stage->replay)));
	vector_for_each(worker, &run.workers) {
		worker->replay = stage->replay;
		worker->visitor = visitor;
		worker->number = worker - run.workers.items;
		locator_init(&worker->locator, stage->replay);
	}
	struct visitor taking = {
		.in_order = visitor->in_order,
		.stacks = visitor->stacks && !self->only_branches,
		.merges_branches = visitor->merges_branches && self->only_branches,
		.side_types = visitor->side_types,
		.context = &run,
		.sample = take_sample,
		.record = pass_record,
		.emit = visitor->emit ? pass_output : NULL,
		.branches = self->only_branches,
	};
	return stage_run_source(stage, &taking);
}

static void destroy_stage(struct stage *stage)
{
	free(CONTAINER_OF(stage, struct locating_stage, stage));
}

struct pdata_error *locating_stage_add(struct replay *replay, locating_step *step,
				       bool only_branches)
{
	struct locating_stage *self = malloc(sizeof(*self));
	if (!self)
		return error_no_memory();
	*self = (struct locating_stage){{run_stage, destroy_stage}, step, only_branches};
	replay_add_stage(replay, &self->stage);
	return NULL;
}
