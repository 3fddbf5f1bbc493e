// A run goes in rounds. First one thread merges the decoded paths into orders for samples, until it
// has enough or a lane runs dry. Then all workers fill those orders and decode the next legs.
#include "samples/traces/trace_run.h"

#include "format/base/team.h"
#include "samples/replay/record_queue.h"
#include "samples/traces/lanes.h"

#define ROUND_STACK_BYTES MIB(4)

enum {
	BATCH_ORDERS = 1024,
	BATCHES_PER_WORKER = 8,
};

struct trace_worker {
	struct walker walker;
	struct order_filler filler;
	uint8_t apart[CACHE_LINES];
};

struct batch_result {
	struct buffer out;
	struct pdata_error *error;
};

struct trace_run {
	const struct trace_plan *plan;
	const struct visitor *visitor;
	struct record_queue *queue;
	struct lanes lanes;
	struct planner planner;
	VECTOR(struct trace_worker) workers;

	VECTOR(struct batch_result) results;
	size_t batch_count;
	bool has_ended;
};

static void trace_run_deinit(struct trace_run *run)
{
	record_queue_guard(&run->queue);
	lanes_deinit(&run->lanes);
	planner_deinit(&run->planner);
	vector_for_each(worker, &run->workers) {
		code_finder_deinit(&worker->walker.code);
		vector_deinit(&worker->filler.frames);
	}
	vector_deinit(&run->workers);
	vector_for_each(result, &run->results) {
		buffer_deinit(&result->out);
		error_guard(&result->error);
	}
	vector_deinit(&run->results);
}

static bool has_enough_orders(const struct trace_run *run)
{
	const struct orders *orders = &run->planner.orders;
	return orders->all.count >= run->workers.count * BATCHES_PER_WORKER * BATCH_ORDERS ||
	       orders->callers.count * sizeof(struct caller) + orders->branches.size >=
		       run->workers.count * ROUND_STACK_BYTES;
}

static struct pdata_error *take_orders(struct trace_run *run)
{
	TRY(record_queue_refill(run->queue));
	uint64_t recorded = record_queue_next_moment(run->queue);
	while (!has_enough_orders(run) && !run->has_ended) {
		struct mark *mark;
		struct lane *lane = lanes_peek(&run->lanes, &mark);
		if (recorded != RECORD_QUEUE_ENDED && (!lane || recorded <= lane->moment)) {
			struct order order = {.event = TRACED_NOTHING};
			if (!record_queue_take(run->queue, &order.record))
				return NULL;
			TRY(vector_append(&run->planner.orders.all, order));
			recorded = record_queue_next_moment(run->queue);
		} else if (mark) {
			lane->next_mark++;
			TRY(planner_take(&run->planner, &lane->tally, &lane->first->path, mark));
		} else if (lane) {
			return lanes_cut(&run->lanes, run->workers.count * LEGS_PER_WORKER);
		} else {
			bool had_thread;
			TRY(planner_end_thread(&run->planner, &had_thread));
			run->has_ended = !had_thread;
		}
	}
	return NULL;
}

static struct pdata_error *fill_batch(struct trace_run *run, size_t batch,
				      struct order_filler *filler, struct buffer *out)
{
	const struct orders *orders = &run->planner.orders;
	size_t end = MIN((batch + 1) * BATCH_ORDERS, orders->all.count);
	for (size_t at = batch * BATCH_ORDERS; at < end; at++) {
		TRY(orders_fill(orders, &at, end, filler, out));
		const struct order *order = &orders->all.items[at];
		if (at < end)
			TRY(record_queue_visit(run->queue, order->record,
					       order_sequence(orders, order), filler->worker, out));
	}
	return buffer_check(out);
}

static void work(void *context, unsigned number, size_t job)
{
	struct trace_run *run = context;
	struct trace_worker *worker = &run->workers.items[number];
	size_t legs = run->lanes.fresh.count;
	if (job < legs) {
		leg_decode(run->lanes.fresh.items[job], run->plan->decoder, &worker->walker);
		return;
	}
	// A copy, since results share cache lines.
	struct batch_result result = {run->results.items[job - legs].out};
	result.out.size = 0;
	result.error = fill_batch(run, job - legs, &worker->filler, &result.out);
	run->results.items[job - legs] = result;
}

static struct pdata_error *run_round(struct trace_run *run)
{
	const struct visitor *visitor = run->visitor;
	TRY(take_orders(run));
	run->batch_count = ALIGN_UP(run->planner.orders.all.count, BATCH_ORDERS) / BATCH_ORDERS;
	if (run->batch_count > run->results.count)
		TRY(vector_resize(&run->results, run->batch_count));
	team_run_jobs(run->workers.count, run->lanes.fresh.count + run->batch_count, work, run);

	for (size_t i = 0; i < run->batch_count; i++) {
		struct batch_result *result = &run->results.items[i];
		TRY(HAND_OVER(result->error));
		if (result->out.size && visitor->emit)
			TRY(visitor->emit(visitor->context, buffer_span(&result->out)));
	}
	orders_clear(&run->planner.orders);
	return lanes_tidy(&run->lanes);
}

struct pdata_error *trace_run(const struct trace_plan *plan, const struct visitor *visitor,
			      struct gap_counts *gaps)
{
	const struct traces *traces = plan->decoder->traces;
	AUTO(trace_run_deinit)
	struct trace_run run = {plan, visitor, .planner = {plan->itrace, gaps}};
	TRY(record_queue_create(traces->replay, visitor, &run.queue));
	TRY(lanes_init(&run.lanes, plan->decoder));
	TRY(vector_resize(&run.workers, replay_workers(traces->replay)));
	vector_for_each(worker, &run.workers) {
		code_finder_init(&worker->walker.code, traces);
		worker->filler = (struct order_filler){
			plan->events, plan->decoder->has_operations, plan->max_stack,
			visitor,      worker - run.workers.items,    worker->walker.code.locator};
	}
	progress_fn *progress = replay_progress(traces->replay);
	while (!run.has_ended) {
		TRY(run_round(&run));
		if (progress)
			progress("Decoding", run.lanes.cut_size, traces->size);
	}
	return record_queue_finish(run.queue);
}
