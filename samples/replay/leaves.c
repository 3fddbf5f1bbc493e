#include "samples/replay/leaves.h"

#include "samples/replay/pipeline.h"
#include "samples/replay/state.h"
#include "samples/replay/view.h"

struct leaf_job {
	struct replay *replay;
	const struct batcher *batcher;
	const struct visitor *visitor;
	leaves_fn *visit;
};

static uint64_t note_time(const struct note_run *run, const struct note *note)
{
	return run->time + (note->time_and_mode >> NOTE_MODE_BITS);
}

// Take notes for as long as there is room and the view holds.
static void locate_notes(struct view *view, const struct note_run *run, const struct note *notes,
			 size_t most, struct leaves *leaves)
{
	struct range times = {UINT64_MAX, 0};
	size_t count = 0;
	for (; count < most; count++) {
		uint64_t time = note_time(run, &notes[count]);
		if (unlikely(count && (time < view->lasts.from || time >= view->lasts.until)))
			break;
		struct frame *frame = &leaves->frames[count];
		frame->ip = notes[count].ip;
		frame->mode = notes[count].time_and_mode & MISC_MODE_MASK;
		view_locate(view, frame, time);
		leaves->periods[count] = notes[count].period;
		times = (struct range){MIN(times.first, time), MAX(times.last, time)};
	}
	leaves->count = count;
	leaves->times = times;
}

static struct pdata_error *visit_notes(const struct leaf_job *job, unsigned worker,
				       struct span bytes, struct leaves *leaves)
{
	for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size;) {
		const struct note_run *run = (const struct note_run *)at;
		const struct note *note = (const struct note *)(run + 1), *end = note + run->count;
		leaves->event = replay_recording(job->replay)->events.items[run->event];
		while (note < end) {
			struct view *view = resolver_view(job->replay->resolvers.items[worker],
							  run->pid, run->tid, note_time(run, note));
			leaves->thread = view->thread;
			locate_notes(view, run, note, MIN(end - note, MOST_LEAVES), leaves);
			size_t count = leaves->count;
			TRY(job->visit(job->visitor->context, worker, leaves));
			note += count;
			leaves->sequence += count;
		}
		at = (const uint8_t *)end;
	}
	return NULL;
}

static struct pdata_error *visit_claim(void *context, unsigned worker, const struct claim *claim,
				       struct batch *batch, struct buffer *out)
{
	const struct leaf_job *job = context;
	vector_for_each(reach, &claim->reaches) {
		if (reach->extent->notes.size)
			continue;
		TRY(batcher_fill(job->batcher, claim, batch));
		return resolver_visit(job->replay->resolvers.items[worker], batch, job->visitor,
				      worker, out);
	}
	struct leaves leaves = {.sequence = batch->number << 32};
	vector_for_each(reach, &claim->reaches)
		TRY(visit_notes(job, worker, reach->extent->notes, &leaves));
	return NULL;
}

struct pdata_error *replay_run_leaves(struct replay *replay, const struct visitor *visitor,
				      leaves_fn *visit)
{
	const struct replay_shared *shared = &replay->shared;
	if (!replay->first_pass.pool.size || replay->last_stage || shared->selector.is_active ||
	    !shared->is_timed || recording_reads_counters(replay_recording(replay)))
		return replay_run(replay, visitor);
	AUTO(batcher_deinit) struct batcher batcher = {0};
	TRY(batcher_init(&batcher, &replay->first_pass.extents,
			 &(struct batcher_options){.types = BIT(RECORD_SAMPLE)}));
	struct leaf_job job = {replay, &batcher, visitor, visit};
	TRY(pipeline_run_job(&batcher, &(struct pipeline_job){&job, visit_claim},
			     replay_workers(replay), replay->progress));
	return replay_check(replay);
}
