// Turns on a CPU, from the phases of each thread's life.
#include "samples/waits/schedule.h"
#include "samples/waits/stages.h"

struct turns {
	struct schedule schedule;
	enum turn_samples samples;
};

struct turning_life {
	struct life life;
	struct turn turn; // So far.
};

static struct pdata_error *give_delay(struct schedule *schedule, const struct life *life,
				      const struct phase *phase)
{
	uint64_t time = phase->until - phase->from;
	struct wait wait = {WAIT_TURN, true, .waker = life->waker,
			    .turn = {.has_delay = true, .delay = time}};
	return pairing_give(&schedule->pairing, &life->track, &wait,
			    &(struct outcome){phase->until, time, time});
}

static struct pdata_error *take_phase(struct schedule *schedule, struct life *life,
				      const struct phase *phase)
{
	struct turn *turn = &((struct turning_life *)life)->turn;
	uint64_t time = phase->until - phase->from;
	if (phase->kind == PHASE_RUNNING) {
		turn->has_runtime = true;
		turn->runtime += time;
	} else if (!life->track.tid) {
		// The idle thread does not wait.
	} else if (phase->kind == PHASE_RUNNABLE) {
		if (((struct turns *)schedule)->samples == TURNS_AND_DELAYS)
			return give_delay(schedule, life, phase);
		turn->has_delay = true;
		turn->delay += time;
	} else if (phase->kind == PHASE_BLOCKED) {
		turn->has_blocked = true;
		turn->blocked += time;
	} else {
		turn->unaccounted += time;
		pairing_doubt(&schedule->pairing, &life->track, phase->doubt, phase->from,
			      phase->until);
	}
	return NULL;
}

static struct pdata_error *take_leave(struct schedule *schedule, struct life *life,
				      enum leaving leaving)
{
	struct turn *turn = &((struct turning_life *)life)->turn;
	struct wait wait = {WAIT_TURN, turn->has_runtime, .waker = life->waker, .turn = *turn};
	*turn = (struct turn){0};
	turn = &wait.turn;
	turn->is_ended = leaving != LEAVING_UNSEEN;
	turn->is_parting = leaving == LEAVING_PARTING;
	turn->migrated = life->migrated;
	life->migrated = false;
	struct outcome outcome = {life->since, turn->runtime, turn->runtime};
	if (turn->is_ended) {
		wait.state = life->state;
		outcome.frames = life->stack.frames.items;
		outcome.frame_count = life->stack.frames.count;
	} else if (!turn->has_runtime &&
		   !(schedule->pairing.is_for_summary &&
		     (turn->has_blocked || turn->has_delay || turn->unaccounted))) {
		return NULL;
	}
	return pairing_give(&schedule->pairing, &life->track, &wait, &outcome);
}

static struct pdata_error *take_wake(struct schedule *schedule, const struct mark *mark,
				     const struct life *woken)
{
	if (((struct turns *)schedule)->samples != TURNS_AND_WAKEUPS || !woken)
		return NULL;
	struct pairing *pairing = &schedule->pairing;
	struct track waker = {replay_thread(pairing->stage.replay, mark->tid, mark->time),
			      mark->tid, mark->cpu};
	struct wait wait = {WAIT_WAKEUP, .waker = waker_of(schedule, mark),
			    .woken = woken->track.thread};
	return waker.thread ? pairing_give(pairing, &waker, &wait, &(struct outcome){mark->time})
			    : NULL;
}

static const struct schedule_rules rules = {
	SCHEDULE_PAIRING_RULES(struct turning_life),
	.phase = take_phase,
	.leave = take_leave,
	.wake = take_wake,
};

struct pdata_error *turn_stage_add(struct replay *replay, const struct stage_options *options)
{
	struct pairing *pairing;
	TRY(pairing_add(replay, &rules.pairing, (struct stage){schedule_run, schedule_destroy},
			sizeof(struct turns), "turn", &pairing));
	struct turns *self = (struct turns *)pairing;
	self->samples = options->turns;
	pairing->is_for_summary = options->summary;
	if (!schedule_choose_events(&self->schedule, &rules) || self->schedule.ends_at_samples)
		return pairing_lacks(pairing, "the moments when threads left a CPU and came back",
				     "sched record");
	vector_for_each(recipe, &pairing->recipes)
		recipe->keeps_stack &= recipe->role != MARK_WAKE;
	return NULL;
}
