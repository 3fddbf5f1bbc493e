#include "samples/waits/schedule.h"

enum {
	SOFTWARE_CONTEXT_SWITCHES = 3,
	// In a payload's common_flags: a hard or a soft interrupt, or an NMI.
	IN_INTERRUPT = 0x08 | 0x10 | 0x40,
};

// The values of the marks.
enum {
	SWITCH_PREV_PID,
	SWITCH_PREV_STATE,
	SWITCH_NEXT_PID,
};

enum {
	WAKE_PID,
	WAKE_FLAGS,
};

struct waker waker_of(const struct schedule *schedule, const struct mark *wake)
{
	if (wake->values[WAKE_FLAGS] & IN_INTERRUPT)
		return (struct waker){"[interrupt]", -1};
	const struct track *track = pairing_find_track(&schedule->pairing, wake->tid, wake->cpu);
	const struct thread *thread =
		track ? track->thread
		      : replay_thread(schedule->pairing.stage.replay, wake->tid, wake->time);
	return (struct waker){thread ? thread->comm : "[unknown]", wake->tid};
}

static inline struct pdata_error *end_phase(struct schedule *schedule, struct life *life,
					    struct phase *phase)
{
	phase->from = life->since ?: MIN(schedule->pairing.first_time, phase->until);
	phase->began_as = life->phase;
	if (phase->kind && gaps_overlap(&schedule->pairing.gaps, phase->from, phase->until)) {
		phase->kind = PHASE_UNACCOUNTED;
		phase->doubt = DOUBT_LOST;
	}
	// The thread may have waited anywhere meanwhile.
	if (!phase->kind && phase->doubt != DOUBT_EDGE) {
		life->stack.frames.count = 0;
		life->state = NULL;
	}
	life->since = phase->until;
	return life->is_gone ? NULL : schedule->rules->phase(schedule, life, phase);
}

// End the phase now. It can be timed only if it is one that could lead to this moment.
static inline struct pdata_error *advance(struct schedule *schedule, struct life *life, bool fits,
					  const struct mark *wake)
{
	const struct pairing *pairing = &schedule->pairing;
	struct phase phase = {fits ? life->phase : PHASE_UNACCOUNTED, .until = pairing->now,
			      .wake = wake};
	if (!phase.kind && life->phase)
		phase.doubt =
			pairing_is_sure_since(pairing, life->since) ? DOUBT_UNPAIRED : DOUBT_LOST;
	TRY(end_phase(schedule, life, &phase));
	life->is_gone = false;
	return NULL;
}

static bool runs_on(const struct life *life, int32_t cpu)
{
	return life->phase == PHASE_RUNNING &&
	       (life->track.cpu == cpu || life->track.cpu < 0 || cpu < 0);
}

static inline struct pdata_error *switch_in(struct schedule *schedule, struct life *life,
					    int32_t cpu)
{
	// No wakeup came after it blocked, so it was the one that came just before.
	if (life->phase == PHASE_BLOCKED && (life->woken_early || life->is_new))
		life->phase = PHASE_RUNNABLE;
	life->migrated = life->has_run && life->track.cpu != cpu;
	life->track.cpu = cpu;
	TRY(advance(schedule, life, life->phase != PHASE_RUNNING, NULL));
	life->phase = PHASE_RUNNING;
	life->stack.frames.count = 0;
	life->has_run = true;
	life->is_new = life->woken_early = life->awaits_in = life->awaits_out = false;
	return NULL;
}

static inline struct pdata_error *switch_out(struct schedule *schedule, struct life *life,
					     const struct mark *mark, const char *state)
{
	// A stack that came ahead of this mark is this wait's, whatever came before.
	size_t depth = life->stack.frames.count;
	bool has_own_stack = depth && (life->phase == PHASE_RUNNING || !life->phase);
	TRY(advance(schedule, life, runs_on(life, mark->cpu), NULL));
	life->stack.frames.count = has_own_stack ? depth : 0;
	if (mark->has_frames)
		TRY(stack_keep(&life->stack, mark));
	life->state = state;
	life->track.cpu = mark->cpu;
	TRY(schedule->rules->leave(schedule, life,
				   mark->tid < 0 ? LEAVING_PARTING : LEAVING_SWITCH));
	char letter = state ? state[0] : '\0';
	life->phase = letter == 'R' ? PHASE_RUNNABLE : PHASE_BLOCKED;
	life->waker = (struct waker){0};
	life->is_gone = letter == 'X' || letter == 'Z' || letter == 'x';
	life->is_new = life->awaits_in = false;
	return life->is_gone ? schedule->rules->leave(schedule, life, LEAVING_UNSEEN) : NULL;
}

struct pdata_error *schedule_see_running(struct schedule *schedule, struct life *life,
					 const struct mark *mark)
{
	if (life->is_gone)
		return NULL;
	if (!life->phase || (schedule->ends_at_samples && life->phase != PHASE_RUNNING))
		return switch_in(schedule, life, mark->cpu);
	return life->phase == PHASE_RUNNING ? advance(schedule, life, true, NULL) : NULL;
}

// The thread that a payload names. Where only some are recorded, the others have no life.
static inline struct pdata_error *find_named(struct schedule *schedule, int32_t id, int32_t cpu,
					     struct life **ret)
{
	*ret = NULL;
	if (unlikely(schedule->local_ids.count) && id) {
		const struct table_slot *local = table_find(&schedule->local_ids, (uint32_t)id);
		if (!local)
			return NULL;
		id = (int32_t)local->value;
	}
	struct track *track = pairing_find_track(&schedule->pairing, id, cpu);
	if (unlikely(!track) && schedule->is_cpu_wide)
		TRY(pairing_add_track(&schedule->pairing, id, cpu, &track));
	// A thread's own events end at its exit, though others may name it a few times more.
	if (track && (schedule->is_cpu_wide || !((struct life *)track)->is_gone))
		*ret = (struct life *)track;
	return NULL;
}

static inline struct pdata_error *find_own(struct schedule *schedule, const struct mark *mark,
					   struct life **ret)
{
	struct track *track;
	TRY(pairing_track_of(&schedule->pairing, mark, &track));
	*ret = (struct life *)track;
	return NULL;
}

static struct pdata_error *take_switch(struct schedule *schedule, const struct mark *mark)
{
	int32_t prev = (int32_t)mark->values[SWITCH_PREV_PID];
	if (unlikely(mark->tid >= 0 && mark->tid != prev))
		TRY(table_set(&schedule->local_ids, (uint32_t)prev, (uint32_t)mark->tid));
	if (schedule->has_records)
		TRY(table_set(&schedule->traced_cpus, (uint32_t)mark->cpu, true));
	struct life *life;
	TRY(mark->tid < 0 ? find_named(schedule, prev, mark->cpu, &life)
			  : find_own(schedule, mark, &life));
	if (life) {
		TRY(switch_out(
			schedule, life, mark,
			task_state_name(&schedule->states, mark->values[SWITCH_PREV_STATE])));
		life->awaits_out = true;
	}
	TRY(find_named(schedule, (int32_t)mark->values[SWITCH_NEXT_PID], mark->cpu, &life));
	if (life) {
		TRY(switch_in(schedule, life, mark->cpu));
		life->awaits_in = true;
	}
	return NULL;
}

static struct pdata_error *take_switch_record(struct schedule *schedule, const struct mark *mark)
{
	struct life *life;
	TRY(find_own(schedule, mark, &life));
	if (!life)
		return NULL;
	bool is_out = mark->values[0] & MISC_SWITCH_OUT;
	bool is_echo = is_out ? life->awaits_out : life->awaits_in && life->track.cpu == mark->cpu;
	life->awaits_in = life->awaits_out = false;
	if (is_echo)
		return NULL;
	// sched_switch is turned on and off one CPU after another, and is off on this one.
	if (schedule->is_cpu_wide && schedule->has_tracepoint &&
	    (is_out || !table_find(&schedule->traced_cpus, (uint32_t)mark->cpu))) {
		TRY(end_phase(schedule, life, &(struct phase){.until = schedule->pairing.now}));
		life->phase = PHASE_UNACCOUNTED;
		life->stack.frames.count = 0;
		return NULL;
	}
	if (!is_out)
		return switch_in(schedule, life, mark->cpu);
	return switch_out(schedule, life, mark,
			  mark->values[0] & MISC_SWITCH_OUT_PREEMPT ? "R" : NULL);
}

static struct pdata_error *take_stack(struct schedule *schedule, const struct mark *mark)
{
	struct life *life;
	TRY(find_own(schedule, mark, &life));
	if (!life)
		return NULL;
	if (!schedule->ends_at_samples)
		return stack_keep(&life->stack, mark);
	TRY(schedule_see_running(schedule, life, mark));
	life->track.cpu = mark->cpu;
	return switch_out(schedule, life, mark, NULL);
}

static struct pdata_error *take_wake(struct schedule *schedule, const struct mark *mark)
{
	struct life *life;
	TRY(find_named(schedule, (int32_t)mark->values[WAKE_PID], mark->cpu, &life));
	if (schedule->rules->wake)
		TRY(schedule->rules->wake(schedule, mark, life));
	if (!life || life->phase == PHASE_RUNNABLE)
		return NULL;
	if (life->phase == PHASE_RUNNING) {
		// Only where no wakeup can be missing does the lack of a later one mean anything.
		life->woken_early = schedule->is_cpu_wide;
		return NULL;
	}
	life->waker = waker_of(schedule, mark);
	TRY(advance(schedule, life, true, mark));
	life->phase = PHASE_RUNNABLE;
	return NULL;
}

static struct pdata_error *take_fork(struct schedule *schedule, const struct mark *mark)
{
	struct track *track = NULL;
	if (schedule->is_cpu_wide || schedule->follows_children)
		TRY(pairing_add_track(&schedule->pairing, mark->tid, mark->cpu, &track));
	struct life *life = (struct life *)track;
	if (life) {
		life->phase = PHASE_BLOCKED;
		life->since = mark->time;
		life->is_new = true;
	}
	return NULL;
}

static struct pdata_error *take_exit(struct schedule *schedule, const struct mark *mark)
{
	struct life *life = (struct life *)pairing_find_track(&schedule->pairing, mark->tid, 0);
	if (!life)
		return NULL;
	life->exit_time = mark->time;
	// It runs on for a little, until a last switch that only sched_switch on every CPU sees.
	if (life->phase == PHASE_RUNNING && schedule->is_cpu_wide && schedule->has_tracepoint)
		return NULL;
	return schedule_finish(&schedule->pairing, &life->track);
}

// A command's events start at its exec, so nothing else tells that it is running.
static struct pdata_error *take_exec(struct schedule *schedule, const struct mark *mark)
{
	struct life *life;
	TRY(find_own(schedule, mark, &life));
	return life && !life->phase ? switch_in(schedule, life, mark->cpu) : NULL;
}

struct pdata_error *schedule_take(struct pairing *pairing, const struct mark *mark)
{
	struct schedule *schedule = (struct schedule *)pairing;
	schedule->is_cpu_wide |=
		mark->role == MARK_SWITCH_RECORD && mark->values[0] & SWITCH_IS_CPU_WIDE;
	// A recorder follows threads for a while before it turns sched_switch on, and after.
	if (unlikely(mark->time < schedule->sampled.first || mark->time > schedule->sampled.last) &&
	    schedule->is_cpu_wide && schedule->has_tracepoint) {
		pairing->first_time = schedule->sampled.first;
		return NULL;
	}
	switch (mark->role) {
	case MARK_SWITCH:
		return take_switch(schedule, mark);
	case MARK_SWITCH_RECORD:
		return schedule->has_records ? take_switch_record(schedule, mark) : NULL;
	case MARK_SWITCH_STACK:
		return take_stack(schedule, mark);
	case MARK_WAKE:
		return take_wake(schedule, mark);
	case MARK_FORK:
		return take_fork(schedule, mark);
	case MARK_EXIT:
		return take_exit(schedule, mark);
	case MARK_EXEC:
		return take_exec(schedule, mark);
	case MARK_RENAME:
	case MARK_BYSTANDER:
		return NULL;
	default:
		return schedule->rules->take(schedule, mark);
	}
}

struct pdata_error *schedule_finish(struct pairing *pairing, struct track *track)
{
	struct schedule *schedule = (struct schedule *)pairing;
	struct life *life = (struct life *)track;
	if (life->is_gone)
		return NULL;
	struct phase phase = {.until = MAX(life->since, life->exit_time ?: pairing->now)};
	if (life->exit_time && life->phase == PHASE_RUNNING)
		phase.kind = PHASE_RUNNING;
	else if (life->since && !pairing_is_sure_since(pairing, life->since))
		phase.doubt = DOUBT_LOST;
	else if (life->exit_time || !pairing->is_over)
		phase.doubt = DOUBT_UNPAIRED;
	TRY(end_phase(schedule, life, &phase));
	TRY(schedule->rules->leave(schedule, life, LEAVING_UNSEEN));
	life->is_gone = true;
	life->phase = PHASE_BLOCKED;
	return NULL;
}

void schedule_release(struct track *track)
{
	vector_deinit(&((struct life *)track)->stack.frames);
}

static struct mark_recipe *recipe_of(struct schedule *schedule, const struct event *event)
{
	return &schedule->pairing.recipes.items[event->index];
}

static void choose_tracepoint(struct schedule *schedule)
{
	const struct event *event = pairing_find_event(&schedule->pairing, "sched", "sched_switch");
	// A command's own sched_switch never sees it come back.
	if (!event || (event->attr.flags & ATTR_ENABLE_ON_EXEC && !schedule->has_records))
		return;
	const struct trace_format *format = pairing_format(&schedule->pairing, event);
	struct mark_recipe recipe = {MARK_SWITCH, event_has_stacks(event)};
	if (!recipe_add_field(&recipe, format, "prev_pid") ||
	    !recipe_add_field(&recipe, format, "prev_state") ||
	    !recipe_add_field(&recipe, format, "next_pid"))
		return;
	*recipe_of(schedule, event) = recipe;
	task_states_init(&schedule->states, format);
	schedule->has_tracepoint = true;
	schedule->has_stacks = recipe.keeps_stack;
}

static bool samples_switches(const struct event *event)
{
	const struct attr *attr = &event->attr;
	if (attr->type == ATTR_TYPE_SOFTWARE)
		return attr->config == SOFTWARE_CONTEXT_SWITCHES &&
		       !(attr->flags & ATTR_EXCLUDE_KERNEL);
	return attr->type == ATTR_TYPE_TRACEPOINT && strcmp(event->name, "sched:sched_switch") == 0;
}

static void choose_stacks(struct schedule *schedule)
{
	for_each_recorded_event(event, &schedule->pairing) {
		if (schedule->has_stacks || !samples_switches(event) || !event_has_stacks(event))
			continue;
		*recipe_of(schedule, event) = (struct mark_recipe){MARK_SWITCH_STACK, true};
		schedule->has_stacks = true;
		schedule->ends_at_samples = !schedule->has_tracepoint && !schedule->has_records &&
					    event->attr.type == ATTR_TYPE_TRACEPOINT &&
					    !(event->attr.sample_type & SAMPLE_RAW) &&
					    event_misses_nothing(event);
	}
}

static bool choose_wakeup(struct schedule *schedule, const char *name)
{
	const struct event *event = pairing_find_event(&schedule->pairing, "sched", name);
	const struct trace_format *format =
		event ? pairing_format(&schedule->pairing, event) : NULL;
	struct mark_recipe recipe = {MARK_WAKE};
	if (!format || !recipe_add_field(&recipe, format, "pid") ||
	    !recipe_add_field(&recipe, format, "common_flags"))
		return false;
	recipe.keeps_stack = event_has_stacks(event);
	*recipe_of(schedule, event) = recipe;
	return true;
}

bool schedule_choose_events(struct schedule *schedule, const struct schedule_rules *rules)
{
	schedule->rules = rules;
	replay_time_range(schedule->pairing.stage.replay, &schedule->sampled.first,
			  &schedule->sampled.last);
	for_each_recorded_event(event, &schedule->pairing) {
		schedule->has_records |= !!(event->attr.flags & ATTR_CONTEXT_SWITCH);
		schedule->follows_children |= !!(event->attr.flags & ATTR_INHERIT);
	}
	choose_tracepoint(schedule);
	choose_stacks(schedule);
	// Only sched_waking is sure to run in the waker.
	if (!choose_wakeup(schedule, "sched_waking"))
		choose_wakeup(schedule, "sched_wakeup");
	choose_wakeup(schedule, "sched_wakeup_new");
	return schedule->has_tracepoint || schedule->has_records || schedule->ends_at_samples;
}

struct pdata_error *schedule_run(struct stage *stage, const struct visitor *visitor)
{
	struct schedule *schedule = (struct schedule *)stage;
	// The first switch record will tell better.
	schedule->is_cpu_wide = schedule->has_tracepoint && !schedule->has_records;
	table_deinit(&schedule->local_ids);
	table_deinit(&schedule->traced_cpus);
	return pairing_run(stage, visitor);
}

void schedule_destroy(struct stage *stage)
{
	struct schedule *schedule = (struct schedule *)stage;
	table_deinit(&schedule->local_ids);
	table_deinit(&schedule->traced_cpus);
	pairing_destroy(stage);
}
