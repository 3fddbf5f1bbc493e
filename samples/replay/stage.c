#include "samples/replay/stage.h"

#include "samples/replay/state.h"

// Passes the selected part of a stage's output on to a visitor.
struct sieve {
	const struct selector *selector;
	struct sample_filter *filter; // May be NULL.
	const struct visitor *visitor;
};

void replay_add_stage(struct replay *replay, struct stage *stage)
{
	stage->replay = replay;
	stage->source = replay->last_stage;
	replay->last_stage = stage;
}

void replay_drop_stage(struct replay *replay)
{
	struct stage *stage = replay->last_stage;
	replay->last_stage = stage->source;
	stage->destroy(stage);
}

struct pdata_error *replay_add_event(struct replay *replay, const struct attr *attr,
				     const char *name, const struct event **ret)
{
	struct recording *recording = reader_recording(replay->shared.reader);
	TRY(recording_add_event(recording, attr, (struct list){0}, name));
	struct event *event = *vector_last(&recording->events);
	event->is_derived = true;
	recording->derived_events++;
	*ret = event;
	return NULL;
}

struct losses *stage_losses(const struct stage *stage)
{
	return &stage->replay->shared.machine.losses;
}

struct pdata_error *stage_run_source(struct stage *stage, const struct visitor *visitor)
{
	return stage->source ? stage->source->run(stage->source, visitor)
			     : replay_run_recorded(stage->replay, visitor);
}

static struct pdata_error *sift_sample(void *context, unsigned worker,
				       const struct replayed_sample *sample, struct buffer *out)
{
	const struct sieve *sieve = context;
	const struct sample *fields = sample->fields;
	if (!selector_takes(sieve->selector, sample->event, fields->pid, fields->tid, fields->cpu,
			    fields->time) ||
	    !selector_takes_comm(sieve->selector, sample->thread->comm) ||
	    (sieve->filter && !sample_filter_takes(sieve->filter, worker, sample)))
		return NULL;
	return sieve->visitor->sample(sieve->visitor->context, worker, sample, out);
}

static struct pdata_error *sift_record(void *context, unsigned worker,
				       const struct replayed_record *record, struct buffer *out)
{
	const struct sieve *sieve = context;
	if (!selector_takes_record(sieve->selector, record->event, &record->id,
				   record->thread ? record->thread->comm : ""))
		return NULL;
	return sieve->visitor->record(sieve->visitor->context, worker, record, out);
}

static struct pdata_error *pass_output(void *context, struct span bytes)
{
	const struct sieve *sieve = context;
	return sieve->visitor->emit(sieve->visitor->context, bytes);
}

struct pdata_error *replay_run_stages(struct replay *replay, const struct visitor *visitor)
{
	struct stage *last = replay->last_stage;
	if (!replay->late_selector.is_active)
		return last->run(last, visitor);
	struct sieve sieve = {&replay->late_selector, replay->late_filter, visitor};
	struct visitor sifting = *visitor;
	sifting.context = &sieve;
	sifting.sample = sift_sample;
	sifting.record = sift_record;
	sifting.emit = visitor->emit ? pass_output : NULL;
	sifting.merges_branches &= !sieve.selector->times.count && !sieve.selector->cpus.count;
	if (sieve.filter)
		sample_filter_prepare(sieve.filter, &sifting);
	TRY(last->run(last, &sifting));
	return replay_check(replay);
}
