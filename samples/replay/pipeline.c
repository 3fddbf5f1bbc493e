#include "samples/replay/pipeline.h"

#include <pthread.h>

#include "format/base/team.h"

enum {
	SLOTS_PER_WORKER = 3,
};

// The output of one batch, on its way to being emitted.
struct slot {
	struct buffer out;
	unsigned writer; // The worker that last filled it.
	struct pdata_error *error;
	size_t progress;
	bool is_done;
};

struct pipeline {
	struct batcher *batcher;
	const struct pipeline_job *job;
	progress_fn *progress;

	pthread_mutex_t lock; // Guards the batcher and all below.
	pthread_cond_t changed;
	struct slot *slots; // A ring, which bounds how far workers get ahead.
	size_t slot_count;
	uint64_t claimed, emitted;
	bool has_ended; // No more batches are to be claimed.
};

struct worker {
	_Alignas(CACHE_LINES) struct pipeline *pipeline;
	unsigned index;
	struct claim claim;
	struct batch batch;
	struct pdata_error *error; // The leader's.
};

// Of the free slots' buffers, give the next slot the one that this worker filled last. It is still
// in that worker's cache.
static struct slot *claim_slot(struct pipeline *pipeline, unsigned worker)
{
	struct slot *slot = &pipeline->slots[pipeline->claimed++ % pipeline->slot_count];
	for (uint64_t at = pipeline->emitted + pipeline->slot_count; at-- > pipeline->claimed;) {
		struct slot *other = &pipeline->slots[at % pipeline->slot_count];
		if (other->writer == worker) {
			struct slot own = *other;
			*other = *slot;
			*slot = own;
			break;
		}
	}
	slot->writer = worker;
	return slot;
}

// These four are called with the lock held, and let go of it for the slow part.

static bool try_batch(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;
	if (pipeline->has_ended || pipeline->claimed - pipeline->emitted == pipeline->slot_count)
		return false;
	struct slot *slot = claim_slot(pipeline, worker->index);
	struct pdata_error *error =
		batcher_claim(pipeline->batcher, &worker->batch, &worker->claim);
	pipeline->has_ended = error || worker->claim.is_end;
	slot->progress = pipeline->batcher->started;
	struct buffer out = slot->out; // A copy, since slots share cache lines.

	pthread_mutex_unlock(&pipeline->lock);
	out.size = 0;
	if (!error)
		error = pipeline->job->step(pipeline->job->context, worker->index, &worker->claim,
					    &worker->batch, &out);
	pthread_mutex_lock(&pipeline->lock);

	slot->out = out;
	slot->error = error;
	slot->is_done = true;
	pthread_cond_broadcast(&pipeline->changed);
	return true;
}

static struct pdata_error *emit(struct pipeline *pipeline, struct slot *slot)
{
	const struct pipeline_job *job = pipeline->job;
	pthread_mutex_unlock(&pipeline->lock);
	struct pdata_error *error = HAND_OVER(slot->error);
	if (!error && slot->out.size && job->emit)
		error = job->emit(job->emit_context, buffer_span(&slot->out));
	if (pipeline->progress)
		pipeline->progress("Replaying", slot->progress, pipeline->batcher->wanted.count);
	pthread_mutex_lock(&pipeline->lock);

	slot->is_done = false;
	pipeline->emitted++;
	pthread_cond_broadcast(&pipeline->changed);
	return error;
}

static struct pdata_error *lead(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;
	while (!pipeline->has_ended || pipeline->emitted < pipeline->claimed) {
		struct slot *oldest = &pipeline->slots[pipeline->emitted % pipeline->slot_count];
		if (oldest->is_done)
			TRY(emit(pipeline, oldest));
		else if (!try_batch(worker))
			pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	}
	return NULL;
}

static void help(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;
	while (!pipeline->has_ended)
		if (!try_batch(worker))
			pthread_cond_wait(&pipeline->changed, &pipeline->lock);
}

static void work(void *team, unsigned index)
{
	struct worker *worker = (struct worker *)team + index;
	struct pipeline *pipeline = worker->pipeline;
	pthread_mutex_lock(&pipeline->lock);
	if (index)
		help(worker);
	else
		worker->error = lead(worker);
	pipeline->has_ended = true;
	pthread_cond_broadcast(&pipeline->changed);
	pthread_mutex_unlock(&pipeline->lock);
}

struct pdata_error *pipeline_run_job(struct batcher *batcher, const struct pipeline_job *job,
				     unsigned workers, progress_fn *progress)
{
	size_t slot_count = (size_t)workers * SLOTS_PER_WORKER;
	AUTO_FREE struct slot *slots = calloc(slot_count, sizeof(*slots));
	AUTO_FREE struct worker *team = aligned_alloc(CACHE_LINES, workers * sizeof(*team));
	if (!slots || !team)
		return error_no_memory();
	struct pipeline pipeline = {
		.batcher = batcher,
		.job = job,
		.progress = progress,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.slots = slots,
		.slot_count = slot_count,
	};
	for (unsigned i = 0; i < workers; i++)
		team[i] = (struct worker){&pipeline, i};

	team_run(workers, work, team);

	for (unsigned i = 0; i < workers; i++) {
		claim_deinit(&team[i].claim);
		batch_deinit(&team[i].batch);
	}
	for (size_t i = 0; i < slot_count; i++) {
		buffer_deinit(&slots[i].out);
		error_guard(&slots[i].error);
	}
	return team[0].error;
}

struct visit {
	const struct batcher *batcher;
	const struct visitor *visitor;
	struct resolver *const *resolvers;
};

static struct pdata_error *visit_batch(void *context, unsigned worker, const struct claim *claim,
				       struct batch *batch, struct buffer *out)
{
	const struct visit *visit = context;
	TRY(batcher_fill(visit->batcher, claim, batch));
	return resolver_visit(visit->resolvers[worker], batch, visit->visitor, worker, out);
}

struct pdata_error *pipeline_run(struct batcher *batcher, const struct visitor *visitor,
				 struct resolver *const *resolvers, unsigned workers,
				 progress_fn *progress)
{
	struct visit visit = {batcher, visitor, resolvers};
	struct pipeline_job job = {&visit, visit_batch, visitor->context, visitor->emit};
	return pipeline_run_job(batcher, &job, workers, progress);
}
