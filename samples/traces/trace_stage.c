#include "samples/traces/trace_stage.h"

#include "format/event_names.h"
#include "samples/branches/branch.h"
#include "samples/replay/record_queue.h"
#include "samples/replay/stage.h"
#include "samples/traces/trace_run.h"

enum {
	HARDWARE_INSTRUCTIONS = 1,
	HARDWARE_BRANCHES = 4,
	BRANCH_ANY = 1 << 3,
	BRANCH_SOME = 1 << 4, // Any filter says that the code between two branches is unknown.
	// A profile's period is one instruction for each so many bytes of trace, which makes about
	// a million samples.
	BYTES_PER_PERIOD = 1 << 17,
	PATH_LETTERS =
		WANT_CALLS | WANT_RETURNS | WANT_CALL_STACKS | WANT_LAST_BRANCHES | WANT_DURATIONS,
	OPERATION_LETTERS =
		WANT_FIRST_CACHE | WANT_LAST_CACHE | WANT_TLB | WANT_REMOTE | WANT_ACCESSES,
};

struct trace_stage {
	struct stage stage;
	struct traces traces;
	struct trace_plan plan;
	bool cuts_blocks;
	struct gap_counts gaps; // Of the last run.
};

static void destroy_stage(struct stage *stage)
{
	struct trace_stage *self = CONTAINER_OF(stage, struct trace_stage, stage);
	if (self->plan.decoder)
		self->plan.decoder->destroy(self->plan.decoder);
	traces_deinit(&self->traces);
	gap_counts_deinit(&self->gaps);
	free(self);
}

static void destroy_self(struct trace_stage *self)
{
	destroy_stage(&self->stage);
}
DEFINE_GUARD(self_guard, struct trace_stage, destroy_self)

static struct pdata_error *run_stage(struct stage *stage, const struct visitor *visitor)
{
	struct trace_stage *self = CONTAINER_OF(stage, struct trace_stage, stage);
	struct trace_plan plan = self->plan;
	if (visitor->branches && plan.events[TRACED_RANGES])
		plan.itrace.wanted = WANT_RANGES | (self->cuts_blocks ? WANT_BLOCKS : 0);
	if (!visitor->stacks)
		plan.itrace.wanted &= ~WANT_CALL_STACKS;
	gap_counts_deinit(&self->gaps);
	return trace_run(&plan, visitor, &self->gaps);
}

static const char *usual_letters(enum itrace_use use, const struct decoder *decoder)
{
	if (decoder->has_operations)
		return use == ITRACE_LISTING ? "fmtbaMe" : use == ITRACE_MEMORY ? "M" : "i1i";
	switch (use) {
	case ITRACE_LISTING:
		return "ce";
	case ITRACE_TIMELINE:
		return decoder->has_clock ? "D" : "i1ig";
	case ITRACE_STACKS:
		return "i1ig";
	default:
		return "i1i";
	}
}

static struct pdata_error *check_letters(const struct itrace *itrace, const struct decoder *decoder)
{
	const char *name = replay_recording(decoder->traces->replay)->name;
	if (itrace->wanted & (decoder->has_operations ? PATH_LETTERS : OPERATION_LETTERS))
		return error_remedy(
			error_new(ERROR_USAGE,
				  "%s: its trace lacks something that --itrace asks for", name),
			decoder->has_operations
				? "Arm SPE takes the letters i, b, f, m, t, a and M."
				: "The letters f, m, t, a and M are for Arm SPE.");
	bool has_instructions = itrace->wanted & WANT_INSTRUCTIONS;
	bool has_stacks = has_instructions || itrace->wanted & WANT_DURATIONS;
	if ((itrace->wanted & WANT_CALL_STACKS && !has_stacks) ||
	    (itrace->wanted & WANT_LAST_BRANCHES && !has_instructions))
		return error_remedy(
			error_new(ERROR_USAGE, "--itrace's g and l add to samples of instructions"),
			"Ask for those too, as in --itrace=i1000igl.");
	if (itrace->wanted & WANT_DURATIONS && !decoder->has_clock)
		return error_remedy(
			error_new(ERROR_USAGE, "%s: its trace has no clock to time calls by", name),
			"Record with intel_pt/tsc,cyc/ or cs_etm/timestamp/.");
	return NULL;
}

static struct pdata_error *choose_samples(struct trace_stage *self,
					  const struct stage_options *options)
{
	const struct itrace_request *request = &options->itrace;
	enum itrace_use use = options->accesses ? ITRACE_MEMORY : request->usual;
	struct decoder *decoder = self->plan.decoder;
	struct itrace *itrace = &self->plan.itrace;
	bool is_usual = !request->letters || !*request->letters;
	decoder->has_clock &= replay_is_timed(self->traces.replay);
	TRY(itrace_parse(is_usual ? usual_letters(use, decoder) : request->letters, itrace));
	if (is_usual && use != ITRACE_COUNTS && !decoder->has_operations)
		itrace->period = self->traces.size / BYTES_PER_PERIOD | 1;
	if (itrace->wanted & WANT_TIMELESS)
		decoder->has_clock = false;
	TRY(check_letters(itrace, decoder));

	if (itrace->unit == PERIOD_TICKS && decoder->has_clock) {
		const struct traces *traces = &self->traces;
		itrace->period = traces_time(traces, itrace->period) - traces_time(traces, 0) ?: 1;
		itrace->unit = PERIOD_NANOSECONDS;
	}
	if (!decoder->has_clock || decoder->has_operations) // As in perf.
		itrace->unit = PERIOD_INSTRUCTIONS;
	return NULL;
}

// A NULL name is made up from the attr, with modifiers.
static struct pdata_error *add_event(struct trace_stage *self, enum traced_event which,
				     const char *name, struct attr attr)
{
	const struct traces *traces = &self->traces;
	struct replay *replay = traces->replay;
	bool has_times = self->plan.decoder->has_clock || self->plan.decoder->has_rough_clock;
	attr.sample_type |= SAMPLE_IP | SAMPLE_TID | SAMPLE_PERIOD | (has_times ? SAMPLE_TIME : 0) |
			    (traces->streams.items->cpu >= 0 ? SAMPLE_CPU : 0);
	attr.flags = traces->event->attr.flags &
		     (ATTR_EXCLUDE_USER | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV);
	attr.sample_period = 1;
	AUTO(buffer_deinit) struct buffer made_up = {0};
	attr_name(&attr, &made_up);
	TRY(buffer_check(&made_up));
	return replay_add_event(replay, &attr, name ?: buffer_string(&made_up),
				&self->plan.events[which]);
}

static struct pdata_error *add_operation_events(struct trace_stage *self)
{
#define AS_NAMED_EVENT(constant, name, wanted, events) {name, wanted},
	static const struct {
		const char *name;
		uint32_t wanted;
	} events[] = {OPERATION_EVENTS(AS_NAMED_EVENT){"instructions", WANT_INSTRUCTIONS}};
	struct attr attr = {.sample_type = SAMPLE_ADDR | SAMPLE_PHYS_ADDR | SAMPLE_DATA_SRC |
					   SAMPLE_WEIGHT};
	for (enum traced_event which = 0; which < ARRAY_SIZE(events); which++) {
		attr.config = which == TRACED_INSTRUCTIONS ? HARDWARE_INSTRUCTIONS : 0;
		if (self->plan.itrace.wanted & events[which].wanted)
			TRY(add_event(self, which, events[which].name, attr));
	}
	return NULL;
}

static struct pdata_error *add_path_events(struct trace_stage *self)
{
	uint32_t wanted = self->plan.itrace.wanted;
	if (wanted & WANT_INSTRUCTIONS) {
		struct attr attr = {.config = HARDWARE_INSTRUCTIONS, .sample_type = SAMPLE_ADDR};
		attr.sample_type |= wanted & WANT_CALL_STACKS ? SAMPLE_CALLCHAIN : 0;
		attr.sample_type |= wanted & WANT_LAST_BRANCHES ? SAMPLE_BRANCH_STACK : 0;
		attr.branch_sample_type = wanted & WANT_LAST_BRANCHES ? BRANCH_ANY : 0;
		TRY(add_event(self, TRACED_INSTRUCTIONS, NULL, attr));
	}
	if (wanted & (WANT_BRANCHES | WANT_CALLS | WANT_RETURNS))
		TRY(add_event(
			self, TRACED_BRANCHES, NULL,
			(struct attr){.config = HARDWARE_BRANCHES, .sample_type = SAMPLE_ADDR}));
	if (!(wanted & WANT_DURATIONS))
		return NULL;
	// Its periods are nanoseconds, as a clock's are.
	return add_event(self, TRACED_CALLS, "calls",
			 (struct attr){ATTR_TYPE_SOFTWARE, .config = SOFTWARE_TASK_CLOCK,
				       .sample_type = SAMPLE_CALLCHAIN});
}

static struct pdata_error *add_events(struct trace_stage *self, const struct stage_options *options)
{
	uint32_t wanted = self->plan.itrace.wanted;
	bool has_operations = self->plan.decoder->has_operations;
	bool only_branches = options->branches || options->itrace.needs_branches;
	// With `l`, the branch stage gets sampled stacks, as in perf. Otherwise it gets all
	// branches.
	bool has_ranges = !(wanted & WANT_LAST_BRANCHES) &&
			  (only_branches || options->itrace.usual == ITRACE_COUNTS);
	if (has_ranges && only_branches)
		self->plan.itrace.wanted = wanted = 0;
	TRY(has_operations ? add_operation_events(self) : add_path_events(self));
	if (wanted & WANT_GAPS)
		TRY(add_event(self, TRACED_GAPS, "gaps", (struct attr){0}));
	if (!has_ranges)
		return NULL;
	return add_event(
		self, TRACED_RANGES, self->plan.events[TRACED_BRANCHES] ? "ranges" : NULL,
		(struct attr){.config = HARDWARE_BRANCHES,
			      .sample_type = SAMPLE_BRANCH_STACK,
			      .branch_sample_type = has_operations ? BRANCH_SOME : BRANCH_ANY});
}

bool event_is_traced_branch(const struct event *event)
{
	return event->is_derived && event->attr.type == ATTR_TYPE_HARDWARE &&
	       event->attr.config == HARDWARE_BRANCHES;
}

bool recording_has_calls(const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if ((*event)->is_derived && strcmp((*event)->name, "calls") == 0)
			return true;
	return false;
}

static struct pdata_error *note_threads(const struct traces *traces)
{
	vector_for_each(cpu, &traces->cpus)
		vector_for_each(turn, &cpu->turns)
			TRY(replay_note_thread(traces->replay, turn->pid, turn->tid));
	return NULL;
}

static bool is_asked_for(struct replay *replay, const struct stage_options *options)
{
	const struct itrace_request *request = &options->itrace;
	if (request->is_off || !replay_losses(replay)->undecoded_trace)
		return false;
	if (request->letters)
		return true;
	if (options->off_cpu || options->wall ||
	    options->wakers) // They read only what was recorded.
		return false;
	if (options->branches || request->needs_branches)
		return !recording_has_branches(replay_recording(replay));
	return (request->usual || options->accesses) && !replay_sample_count(replay);
}

struct pdata_error *trace_stage_add(struct replay *replay, const struct stage_options *options)
{
	const struct itrace_request *request = &options->itrace;
	if (request->letters) // Tell of a slip even where there is no trace.
		TRY(itrace_parse(request->letters, &(struct itrace){0}));
	if (!is_asked_for(replay, options))
		return NULL;
	AUTO(self_guard) struct trace_stage *self = calloc(1, sizeof(*self));
	if (!self)
		return error_no_memory();
	self->stage = (struct stage){run_stage, destroy_stage};
	struct pdata_error *error = decoder_open(&self->traces, replay, &self->plan.decoder);
	if (error) // Unless it was asked for by name, the trace is only said to be undecoded.
		return request->letters ? error : error_forgive(error);
	TRY(choose_samples(self, options));
	TRY(add_events(self, options));
	TRY(note_threads(&self->traces));
	self->plan.max_stack = replay_max_stack(replay);
	self->cuts_blocks = request->blocks && self->traces.type == AUXTRACE_CS_ETM;

	replay_add_stage(replay, &self->stage);
	if (self->traces.times.first)
		replay_widen_time_range(replay, self->traces.times);
	struct losses *losses = stage_losses(&self->stage);
	losses->undecoded_trace = losses->truncated_aux = 0;
	losses->trace_gaps = &HAND_OVER(self)->gaps;
	return NULL;
}
