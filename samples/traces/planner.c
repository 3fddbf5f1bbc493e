#include "samples/traces/planner.h"

#include "samples/traces/call_stack.h"

enum {
	WANT_ANY_BRANCH = WANT_BRANCHES | WANT_CALLS | WANT_RETURNS,
	NEEDS_CALLS = WANT_ANY_BRANCH | WANT_CALL_STACKS | WANT_DURATIONS,
	NEEDS_THREADS = NEEDS_CALLS | WANT_LAST_BRANCHES | WANT_RANGES,
	// In a branch stack's flags.
	FLAG_IN_TRANSACTION = 1 << 2,
	FLAG_ABORTED = 1 << 3,
};

struct traced_thread {
	struct setting last;
	uint64_t blind_spells; // The planner's, when it last ran.

	call_stack calls;
	// Where the orders hold its callers; only if `orders.round` is one less than `listed_at`.
	uint64_t listed_at;
	uint32_t first_caller;

	VECTOR(struct branch) branches; // A ring.
	uint64_t branch_count;

	struct {
		uint64_t start, last, next; // The start is 0 if none is open.
	} range;
};

static void thread_destroy(struct traced_thread *thread)
{
	vector_deinit(&thread->calls);
	vector_deinit(&thread->branches);
	free(thread);
}
DEFINE_GUARD(thread_guard, struct traced_thread, thread_destroy)

void planner_deinit(struct planner *planner)
{
	orders_deinit(&planner->orders);
	vector_for_each(thread, &planner->threads)
		thread_destroy(*thread);
	vector_deinit(&planner->threads);
	table_deinit(&planner->threads_by_id);
}

static void use_setting(struct planner *planner, const struct setting *setting)
{
	planner->setting = setting;
	planner->has_setting = false;
}

static inline struct pdata_error *place(struct planner *planner, struct order order)
{
	struct orders *orders = &planner->orders;
	if (unlikely(planner->skipped < planner->itrace.skip) && order.event != TRACED_GAPS) {
		planner->skipped++;
		return NULL;
	}
	if (!planner->has_setting)
		TRY(vector_append(&orders->settings, *planner->setting));
	planner->has_setting = true;
	order.setting = orders->settings.count - 1;
	if (planner->setting->in_transaction && order.ip)
		order.kind |= KIND_IN_TRANSACTION;
	return vector_append(&orders->all, order);
}

static struct pdata_error *list_callers(struct planner *planner, struct traced_thread *thread,
					struct order *order)
{
	struct orders *orders = &planner->orders;
	order->caller_count = MIN(thread->calls.count, planner->itrace.stack_depth - 1);
	if (thread->listed_at != orders->round + 1) {
		thread->listed_at = orders->round + 1;
		thread->first_caller = orders->callers.count;
		for (size_t i = 0; i < order->caller_count; i++) {
			const struct open_call *call = vector_last(&thread->calls) - i;
			TRY(vector_append(&orders->callers,
					  (struct caller){call->back, !(call->kind & KIND_ASYNC)}));
		}
	}
	order->first_caller = thread->first_caller;
	return NULL;
}

static struct pdata_error *list_branches(struct planner *planner,
					 const struct traced_thread *thread, struct order *order)
{
	struct buffer *out = &planner->orders.branches;
	order->first_branch = out->size;
	order->branch_count = thread->branches.count;
	for (size_t i = 1; i <= thread->branches.count; i++) {
		const struct branch *branch =
			&thread->branches
				 .items[(thread->branch_count - i) % thread->branches.count];
		buffer_put_uint(out, 8, branch->from);
		buffer_put_uint(out, 8, branch->to);
		buffer_put_uint(out, 8, branch->flags);
	}
	return buffer_check(out);
}

static inline void point_at(struct order *order, const struct block *block, uint32_t index)
{
	order->ip = block_address(block, index);
	order->block = block;
	order->index = index;
}

// How many instructions may pass before the next that is sampled.
static inline uint64_t instructions_to_pass(const struct planner *planner,
					    const struct stream_tally *tally)
{
	if (planner->itrace.unit == PERIOD_INSTRUCTIONS)
		return planner->itrace.period - 1 - tally->since;
	return tally->is_due ? 0 : UINT64_MAX;
}

static struct pdata_error *sample_instruction(struct planner *planner, struct stream_tally *tally,
					      const struct stride *stride, uint32_t index)
{
	struct order order = {.event = TRACED_INSTRUCTIONS, .period = tally->since + 1};
	tally->since = tally->is_due = 0;
	point_at(&order, stride->block, index);
	if (index == stride->count - 1 && stride->kind) {
		order.kind = stride->kind;
		order.target = stride->to;
	} else if (index ==
		   stride->block->count - 1) { // A branch that was not taken has no target.
		order.kind = stride->block->ways[1].kind;
	}
	if (planner->itrace.wanted & NEEDS_CALLS)
		order.call_depth = tally->thread->calls.count;
	if (planner->itrace.wanted & WANT_CALL_STACKS)
		TRY(list_callers(planner, tally->thread, &order));
	if (planner->itrace.wanted & WANT_LAST_BRANCHES)
		TRY(list_branches(planner, tally->thread, &order));
	return place(planner, order);
}

static inline struct pdata_error *
count_instructions(struct planner *planner, struct stream_tally *tally, const struct stride *stride)
{
	for (uint32_t done = 0;;) {
		uint64_t passed = instructions_to_pass(planner, tally);
		if (likely(passed >= stride->count - done)) {
			tally->since += stride->count - done;
			return NULL;
		}
		tally->since += passed;
		done += passed + 1;
		TRY(sample_instruction(planner, tally, stride, done - 1));
	}
}

// A range that no taken branch ends is ordered without a target.
static struct pdata_error *end_range(struct planner *planner, struct traced_thread *thread,
				     uint16_t kind, uint64_t to)
{
	struct order order = {
		thread->range.last,    to, 1, .range_start = thread->range.start, .kind = kind,
		.event = TRACED_RANGES};
	thread->range.start = 0;
	return order.range_start ? place(planner, order) : NULL;
}

static struct pdata_error *extend_range(struct planner *planner, struct traced_thread *thread,
					const struct stride *stride)
{
	const struct block *block = stride->block;
	if (!block || block->start != thread->range.next)
		TRY(end_range(planner, thread, 0, 0));
	if (!block) {
		struct order order = {stride->from, stride->to, 1, .kind = stride->kind,
				      .event = TRACED_RANGES};
		return stride->from && stride->to ? place(planner, order) : NULL;
	}
	thread->range.start = thread->range.start ?: block->start;
	thread->range.last = stride->from;
	thread->range.next = block_address(block, stride->count);
	if (stride->kind)
		return end_range(planner, thread, stride->kind, stride->to);
	bool was_not_taken = block->exit == EXIT_CONDITIONAL && stride->count == block->count;
	return was_not_taken && planner->itrace.wanted & WANT_BLOCKS
		       ? end_range(planner, thread, 0, 0)
		       : NULL;
}

// A call's period is the time that it did not spend in other calls.
static struct pdata_error *end_calls(struct planner *planner, struct traced_thread *thread,
				     size_t depth)
{
	call_stack *calls = &thread->calls;
	while (calls->count > depth) {
		struct open_call call = calls->items[--calls->count];
		thread->listed_at = 0;
		if (!(planner->itrace.wanted & WANT_DURATIONS) || !call.entry)
			continue;
		uint64_t duration = MAX(planner->setting->time, call.since) - call.since;
		struct order order = {call.entry,
				      0,
				      duration - MIN(call.inner, duration),
				      .duration = duration,
				      .call_depth = calls->count,
				      .event = TRACED_CALLS};
		if (calls->count)
			vector_last(calls)->inner += duration;
		calls->count++; // The call's own return address tells who made it.
		struct pdata_error *error = list_callers(planner, thread, &order);
		calls->count--;
		thread->listed_at = 0;
		TRY(error ?: place(planner, order));
	}
	return NULL;
}

static bool is_wanted_branch(uint32_t wanted, uint16_t kind)
{
	if (!(wanted & (WANT_CALLS | WANT_RETURNS)))
		return wanted & WANT_BRANCHES;
	return (wanted & WANT_CALLS && kind & (KIND_CALL | KIND_ASYNC | KIND_TRACE_END)) ||
	       (wanted & WANT_RETURNS && kind & (KIND_RETURN | KIND_TRACE_BEGIN));
}

static struct pdata_error *remember_branch(struct planner *planner, struct traced_thread *thread,
					   const struct stride *stride)
{
	struct branch branch = {
		.from = stride->from,
		.to = stride->to,
		.flags = (planner->setting->in_transaction ? FLAG_IN_TRANSACTION : 0) |
			 (stride->kind & KIND_ABORT ? FLAG_ABORTED : 0)};
	uint64_t at = thread->branch_count++;
	if (at < planner->itrace.branch_depth)
		return vector_append(&thread->branches, branch);
	thread->branches.items[at % thread->branches.count] = branch;
	return NULL;
}

static struct pdata_error *take_branch(struct planner *planner, struct traced_thread *thread,
				       const struct stride *stride)
{
	uint32_t wanted = planner->itrace.wanted;
	if (wanted & WANT_LAST_BRANCHES)
		TRY(remember_branch(planner, thread, stride));
	size_t depth = thread->calls.count;
	if (wanted & NEEDS_CALLS && stride->kind & ~(KIND_BRANCH | KIND_CONDITIONAL)) {
		TRY(end_calls(planner, thread, call_stack_depth_after(&thread->calls, stride)));
		depth = thread->calls.count + !!(stride->kind & (KIND_CALL | KIND_RETURN));
		TRY(call_stack_enter(&thread->calls, stride, planner->setting->time));
		thread->listed_at = 0;
	}
	if (!is_wanted_branch(wanted, stride->kind))
		return NULL;
	struct order order = {stride->from,	    stride->to,		 1,
			      .kind = stride->kind, .call_depth = depth, .event = TRACED_BRANCHES};
	if (stride->count)
		point_at(&order, stride->block, stride->count - 1);
	return place(planner, order);
}

// Nothing that was known of a thread holds after a gap.
static struct pdata_error *forget(struct planner *planner, struct traced_thread *thread)
{
	const struct setting *setting = planner->setting;
	use_setting(planner, &thread->last);
	TRY(end_range(planner, thread, 0, 0));
	TRY(end_calls(planner, thread, 0));
	thread->branches.count = thread->branch_count = 0;
	use_setting(planner, setting);
	return NULL;
}

// NULL when memory runs out.
static struct traced_thread *find_thread(struct planner *planner, const struct setting *setting)
{
	// Each CPU has its own idle thread, and its own unknown one.
	uint64_t id = setting->tid > 0 ? (uint32_t)setting->tid : BIT(32) | (uint32_t)setting->cpu;
	struct table_slot *slot = table_insert(&planner->threads_by_id, id);
	if (!slot || slot->pointer)
		return slot ? slot->pointer : NULL;
	AUTO(thread_guard) struct traced_thread *thread = calloc(1, sizeof(*thread));
	AUTO(error_guard)
	struct pdata_error *error = thread ? vector_append(&planner->threads, thread) : NULL;
	if (!error)
		slot->pointer = HAND_OVER(thread);
	return slot->pointer;
}

static struct pdata_error *follow_thread(struct planner *planner, struct stream_tally *tally,
					 const struct setting *setting)
{
	struct traced_thread *thread = tally->thread;
	bool stays = thread && thread->last.tid == setting->tid && thread->last.cpu == setting->cpu;
	if (!stays && !(thread = tally->thread = find_thread(planner, setting)))
		return error_no_memory();
	if (thread->last.program != setting->program ||
	    (!stays && thread->blind_spells != planner->blind_spells))
		TRY(forget(planner, thread));
	thread->last = *setting;
	thread->blind_spells = planner->blind_spells;
	return NULL;
}

static struct pdata_error *take_strides(struct planner *planner, struct stream_tally *tally,
					const struct path *path, const struct mark *mark)
{
	const struct itrace *itrace = &planner->itrace;
	const struct stride *const *strides = path->strides.items + mark->strides.first;
	if (itrace->wanted & WANT_INSTRUCTIONS && itrace->unit == PERIOD_NANOSECONDS) {
		uint64_t tick = mark->setting.time / itrace->period + 1;
		tally->is_due |= tick != tally->tick;
		tally->tick = tick;
	}
	if (!(itrace->wanted & NEEDS_THREADS)) {
		uint64_t left = itrace->wanted & WANT_INSTRUCTIONS ? mark->strides.instructions : 0;
		for (; left > instructions_to_pass(planner, tally); left -= (*strides++)->count)
			TRY(count_instructions(planner, tally, *strides));
		tally->since += left;
		return NULL;
	}

	TRY(follow_thread(planner, tally, &mark->setting));
	for (uint32_t i = 0; i < mark->strides.count; i++) {
		if (itrace->wanted & WANT_INSTRUCTIONS)
			TRY(count_instructions(planner, tally, strides[i]));
		if (itrace->wanted & WANT_RANGES)
			TRY(extend_range(planner, tally->thread, strides[i]));
		if (strides[i]->kind)
			TRY(take_branch(planner, tally->thread, strides[i]));
	}
	return NULL;
}

static struct pdata_error *take_gap(struct planner *planner, struct stream_tally *tally,
				    const struct mark *mark)
{
	enum gap_cause cause = mark->gap.cause;
	TRY(gap_counts_add(planner->gaps, cause, mark->gap.object));
	if (tally->thread)
		TRY(forget(planner, tally->thread));
	// Where only a program's code is missing, the trace shows when the thread stops running.
	planner->blind_spells += cause > GAP_MASKED || mark->gap.ip >> 63;
	if (!(planner->itrace.wanted & WANT_GAPS))
		return NULL;
	return place(planner,
		     (struct order){mark->gap.ip, 0, 1, .gap = cause, .event = TRACED_GAPS});
}

static struct pdata_error *take_operation(struct planner *planner, struct stream_tally *tally,
					  const struct operation *operation)
{
#define AS_RULE(constant, name, wanted, events) {wanted, events},
	static const struct {
		uint32_t wanted, events;
	} rules[] = {OPERATION_EVENTS(AS_RULE)};
	uint32_t wanted = planner->itrace.wanted;
	struct order order = {operation->ip, .period = 1, .operation = operation,
			      .kind = operation->kind};
	for (order.event = 0; order.event < ARRAY_SIZE(rules); order.event++) {
		uint32_t events = rules[order.event].events;
		order.target =
			order.event == TRACED_BRANCH_MISS ? operation->target : operation->address;
		if (wanted & rules[order.event].wanted &&
		    (events ? operation->events & events : operation->data_source))
			TRY(place(planner, order));
	}
	if (wanted & WANT_RANGES && operation->target &&
	    !(operation->events & OPERATION_NOT_TAKEN)) {
		order.event = TRACED_RANGES;
		order.target = operation->target;
		return place(planner, order);
	}
	if (!(wanted & WANT_INSTRUCTIONS) || ++tally->since < planner->itrace.period)
		return NULL;
	order.event = TRACED_INSTRUCTIONS;
	order.period = tally->since;
	tally->since = 0;
	return place(planner, order);
}

struct pdata_error *planner_take(struct planner *planner, struct stream_tally *tally,
				 const struct path *path, const struct mark *mark)
{
	use_setting(planner, &mark->setting);
	if (mark->type == MARK_STRIDES)
		return take_strides(planner, tally, path, mark);
	if (mark->type == MARK_GAP)
		return take_gap(planner, tally, mark);
	return take_operation(planner, tally, &path->operations.items[mark->operation]);
}

struct pdata_error *planner_end_thread(struct planner *planner, bool *ret)
{
	*ret = planner->threads.count;
	if (!*ret)
		return NULL;
	AUTO(thread_guard) struct traced_thread *thread = *vector_last(&planner->threads);
	planner->threads.count--;
	return forget(planner, thread);
}
