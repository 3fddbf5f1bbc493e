// Off-CPU and wall-clock time, from the phases of each thread's life.
#include "samples/waits/labels.h"
#include "samples/waits/schedule.h"
#include "samples/waits/stages.h"

enum {
	// An on-CPU sample stands for the time that its thread has run since the last one. If its
	// event is blind to the kernel or to user space, then for at most so many usual intervals.
	MOST_INTERVALS = 4,
};

static const struct {
	char state; // Of a blocked phase.
	const char *text;
} state_labels[] = {
	[PHASE_UNACCOUNTED] = {0, "[unaccounted]"},
	[PHASE_BLOCKED] = {0, "[blocked]"},
	[PHASE_RUNNABLE] = {0, "[waiting for a CPU]"},
	[PHASE_RUNNING] = {0, RUNNING_LABEL},
	{'S', "[blocked: sleeping]"},
	{'D', "[blocked: uninterruptible]"},
	{'I', "[blocked: idle]"},
	{'T', "[blocked: stopped]"},
	{'t', "[blocked: traced]"},
	{'P', "[blocked: parked]"},
};

struct off_cpu {
	struct schedule schedule;
	bool wall, wakers;
	bool is_summed;	   // perf has timed the waits, and there are no switches to follow.
	uint64_t interval; // Between on-CPU samples; 0 if it is not known.
	uint64_t most_unsampled;
	struct labels *labels;
	struct frame state_frames[ARRAY_SIZE(state_labels)];
	VECTOR(struct frame) frames;
	struct buffer text;
};

struct timed_life {
	struct life life;
	uint64_t unsampled; // Time on a CPU that no sample stands for yet.
};

static const struct frame *state_frame(const struct off_cpu *self, const struct wait *wait)
{
	if (wait->phase == PHASE_BLOCKED && wait->state)
		for (size_t i = PHASE_RUNNING + 1; i < ARRAY_SIZE(state_labels); i++)
			if (state_labels[i].state == wait->state[0])
				return &self->state_frames[i];
	return &self->state_frames[wait->phase];
}

// The waker's name is outermost, and so innermost in the whole.
static struct pdata_error *add_waker(struct off_cpu *self, const struct wait *wait,
				     const struct mark *wake)
{
	self->text.size = 0;
	if (wait->waker.tid < 0)
		buffer_put_string(&self->text, "[woken by an interrupt]");
	else
		buffer_printf(&self->text, "[woken by %s]", wait->waker.name);
	struct frame name;
	TRY(labels_frame(self->labels, buffer_string(&self->text), &name));
	TRY(buffer_check(&self->text));
	TRY(vector_append(&self->frames, name));
	// What an interrupt broke into had no part in it.
	for (size_t i = mark_frame_count(wake); i-- > 1;)
		if (wait->waker.tid >= 0 || mark_frames(wake)[i].mode == MODE_KERNEL)
			TRY(vector_append(&self->frames, mark_frames(wake)[i]));
	return NULL;
}

// Give a sample whose stack is the outcome's, under a frame for the state. `wake` may be NULL.
static struct pdata_error *give_state(struct off_cpu *self, const struct life *life,
				      const struct wait *wait, const struct mark *wake,
				      struct outcome outcome)
{
	TRY(vector_resize(&self->frames, 1));
	if (self->wakers && wake)
		TRY(add_waker(self, wait, wake));
	TRY(vector_reserve(&self->frames, self->frames.count + 1 + outcome.frame_count));
	struct frame *frames = self->frames.items;
	frames[self->frames.count++] = *state_frame(self, wait);
	frames[0] = frames[1];
	// A leaf counts only where there is no call chain.
	for (size_t i = outcome.frame_count > 1; i < outcome.frame_count; i++)
		frames[self->frames.count++] = outcome.frames[i];
	outcome.frames = frames;
	outcome.frame_count = self->frames.count;
	return pairing_give(&self->schedule.pairing, &life->track, wait, &outcome);
}

static struct pdata_error *give_unsampled(struct off_cpu *self, struct timed_life *timed,
					  uint64_t kept)
{
	if (timed->unsampled <= kept)
		return NULL;
	struct outcome outcome = {timed->life.since, timed->unsampled - kept};
	timed->unsampled = kept;
	return give_state(self, &timed->life, &(struct wait){.phase = PHASE_RUNNING}, NULL,
			  outcome);
}

static struct pdata_error *take_phase(struct schedule *schedule, struct life *life,
				      const struct phase *phase)
{
	struct off_cpu *self = (struct off_cpu *)schedule;
	struct pairing *pairing = &schedule->pairing;
	if (!life->track.tid || self->is_summed)
		return NULL;
	struct outcome outcome = {
		.frames = life->stack.frames.items,
		.frame_count = life->stack.frames.count,
		.truncated = life->stack.truncated,
	};
	outcome.period = pairing_selected_time(pairing, phase->from, phase->until, &outcome.time);
	outcome.duration = outcome.period;
	if (phase->kind == PHASE_RUNNING) {
		struct timed_life *timed = (struct timed_life *)life;
		timed->unsampled += self->wall ? outcome.period : 0;
		return give_unsampled(self, timed, self->most_unsampled);
	}
	if (!phase->kind && (self->wall || phase->began_as != PHASE_RUNNING || phase->doubt))
		pairing_doubt(pairing, &life->track, phase->doubt, phase->from, phase->until);
	if (!outcome.period || (!phase->kind && !self->wall))
		return NULL;
	if (phase->kind && !schedule->has_stacks)
		stage_losses(&pairing->stage)->stackless_waits += outcome.period;

	struct wait wait = {.is_timed = true, .phase = phase->kind};
	if (phase->kind) {
		wait.state = phase->kind == PHASE_RUNNABLE ? "R" : life->state;
		wait.waker = life->waker;
	}
	return give_state(self, life, &wait, phase->kind ? phase->wake : NULL, outcome);
}

static struct pdata_error *take_leave(struct schedule *schedule, struct life *life,
				      enum leaving leaving)
{
	if (leaving != LEAVING_UNSEEN)
		return NULL;
	return give_unsampled((struct off_cpu *)schedule, (struct timed_life *)life, 0);
}

static struct pdata_error *take_sample(struct schedule *schedule, const struct mark *mark)
{
	struct off_cpu *self = (struct off_cpu *)schedule;
	struct pairing *pairing = &schedule->pairing;
	struct track *track;
	TRY(pairing_track_of(pairing, mark, &track));
	if (!track || !track->tid)
		return NULL;
	struct timed_life *timed = (struct timed_life *)track;
	struct outcome outcome = {pairing->now, self->interval, .frames = mark_frames(mark),
				  .frame_count = mark_frame_count(mark),
				  .truncated = mark->truncated};
	if (self->is_summed)
		track->cpu = mark->cpu;
	if (mark->role == MARK_OFF_CPU_TIME) {
		outcome.period = mark->values[0];
		outcome.duration = mark->time < FIRST_MADE_UP_TIME ? outcome.period : 0;
		struct wait wait = {.is_timed = outcome.duration, .phase = PHASE_BLOCKED};
		return give_state(self, &timed->life, &wait, NULL, outcome);
	}
	if (!self->is_summed) {
		TRY(schedule_see_running(schedule, &timed->life, mark));
		outcome.period = timed->unsampled;
		timed->unsampled = 0;
	}
	if (!outcome.period || !self->wall)
		return NULL;
	return pairing_give(pairing, track, &(struct wait){.phase = PHASE_RUNNING}, &outcome);
}

static const struct schedule_rules rules = {
	SCHEDULE_PAIRING_RULES(struct timed_life),
	.phase = take_phase,
	.leave = take_leave,
	.take = take_sample,
};

// perf's own `record --off-cpu` times the waits in the kernel.
static bool choose_summed_event(struct off_cpu *self)
{
	struct pairing *pairing = &self->schedule.pairing;
	for_each_recorded_event(event, pairing) {
		if (strcmp(event->name, "offcpu-time") != 0)
			continue;
		memset(pairing->recipes.items, 0,
		       pairing->recipes.count * sizeof(struct mark_recipe));
		pairing->recipes.items[event->index] =
			(struct mark_recipe){MARK_OFF_CPU_TIME, true, true};
		self->schedule.has_records = false;
		return self->is_summed = true;
	}
	return false;
}

static bool is_clock(const struct attr *attr)
{
	return attr->type == ATTR_TYPE_SOFTWARE && attr->config <= SOFTWARE_TASK_CLOCK;
}

// A processor with two kinds of core has an event for each.
static bool is_cycles(const struct attr *attr)
{
	return attr->type == ATTR_TYPE_HARDWARE && (uint32_t)attr->config == HARDWARE_CYCLES;
}

static void choose_on_cpu_events(struct off_cpu *self)
{
	struct pairing *pairing = &self->schedule.pairing;
	const struct event *clock = NULL;
	for_each_recorded_event(event, pairing)
		if (!clock && is_clock(&event->attr) && event->attr.sample_period)
			clock = event;
	for_each_recorded_event(event, pairing) {
		const struct attr *attr = &event->attr;
		if (clock ? event != clock : !is_cycles(attr) || !attr->sample_period)
			continue;
		pairing->recipes.items[event->index] =
			(struct mark_recipe){MARK_ON_CPU, self->wall, self->wall};
		if (attr->flags & ATTR_FREQ)
			self->interval = NSEC_PER_SEC / attr->sample_period;
		else if (clock)
			self->interval = MIN(attr->sample_period, UINT64_MAX / MOST_INTERVALS);
		bool is_blind = attr->flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER);
		self->most_unsampled =
			is_blind && self->interval ? MOST_INTERVALS * self->interval : UINT64_MAX;
	}
}

static struct pdata_error *run_stage(struct stage *stage, const struct visitor *visitor)
{
	stage_losses(stage)->stackless_waits = 0;
	return schedule_run(stage, visitor);
}

static void destroy_stage(struct stage *stage)
{
	struct off_cpu *self = (struct off_cpu *)stage;
	vector_deinit(&self->frames);
	buffer_deinit(&self->text);
	schedule_destroy(stage);
}

struct pdata_error *off_cpu_stage_add(struct replay *replay, bool wall, bool wakers)
{
	struct pairing *pairing;
	TRY(pairing_add(replay, &rules.pairing, (struct stage){run_stage, destroy_stage},
			sizeof(struct off_cpu), wall ? "wall" : "off-cpu", &pairing));
	struct off_cpu *self = (struct off_cpu *)pairing;
	self->wall = wall;
	self->wakers = wakers;
	bool has_switches = schedule_choose_events(&self->schedule, &rules);
	if ((!has_switches || !self->schedule.has_stacks) && !choose_summed_event(self) &&
	    !has_switches)
		return pairing_lacks(pairing, "the moments when threads left a CPU and came back",
				     "capture --off-cpu");

	bool has_wakers = false;
	vector_for_each(recipe, &pairing->recipes) {
		has_wakers |= recipe->role == MARK_WAKE;
		recipe->keeps_stack &= recipe->role != MARK_WAKE || wakers;
	}
	if (wakers && !has_wakers)
		return pairing_lacks(pairing, "the wakeups (sched:sched_waking), which take root",
				     "capture --off-cpu");
	if (wall || self->schedule.ends_at_samples)
		choose_on_cpu_events(self);
	if (wall && self->is_summed && !self->interval)
		return pairing_lacks(pairing, "samples that tell the time on a CPU",
				     "capture --off-cpu");

	TRY(labels_create(replay, &self->labels));
	for (size_t i = 0; i < ARRAY_SIZE(state_labels); i++)
		TRY(labels_frame(self->labels, state_labels[i].text, &self->state_frames[i]));
	return NULL;
}
