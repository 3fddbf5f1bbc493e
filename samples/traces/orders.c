#include "samples/traces/orders.h"

#include "samples/branches/branch.h"
#include "samples/traces/trace_stage.h"

// A sample with all that it points to.
struct made_sample {
	struct replayed_sample sample;
	struct record record;
	struct sample fields;
	struct traced traced;
	struct taken_branch branch;
};

void orders_deinit(struct orders *orders)
{
	vector_deinit(&orders->all);
	vector_deinit(&orders->settings);
	vector_deinit(&orders->callers);
	buffer_deinit(&orders->branches);
}

void orders_clear(struct orders *orders)
{
	orders->round++;
	orders->earlier += orders->all.count;
	orders->all.count = orders->settings.count = orders->callers.count = 0;
	orders->branches.size = 0;
}

static void set_scene(struct made_sample *made, struct order_filler *filler,
		      const struct setting *setting)
{
	struct view *view = &filler->locator.view;
	if (!view_is_of(view, setting->pid, setting->tid, setting->moment))
		view_init(view, filler->locator.machine, setting->pid, setting->tid,
			  setting->moment);
	made->sample.thread = view->thread;
	made->sample.moment = setting->moment;
	made->fields.pid = setting->pid;
	made->fields.tid = setting->tid;
	made->fields.cpu = setting->cpu;
	made->fields.time = setting->time;
}

static struct frame locate(const struct made_sample *made, struct order_filler *filler, uint64_t ip)
{
	return locator_find_at(&filler->locator, ip, made->sample.moment);
}

static struct pdata_error *add_stack(struct made_sample *made, struct order_filler *filler,
				     const struct orders *orders, const struct order *order)
{
	size_t depth = MIN(1U + order->caller_count, filler->max_stack ?: UINT32_MAX);
	TRY(vector_reserve(&filler->frames, depth));
	struct frame *frames = filler->frames.items;
	frames[0] = made->sample.leaf;
	for (size_t i = 1; i < depth; i++) {
		const struct caller *caller = &orders->callers.items[order->first_caller + i - 1];
		// A call may be the last instruction of its object.
		frames[i] = locate(made, filler, caller->ip - caller->is_return);
		frames[i].ip += caller->is_return;
		frames[i].offset += caller->is_return;
		frames[i].is_return = caller->is_return;
	}
	made->sample.frames = frames;
	made->sample.depth = depth;
	return NULL;
}

static void add_range(struct made_sample *made, struct order_filler *filler,
		      const struct order *order)
{
	made->branch = (struct taken_branch){
		.from = made->sample.leaf,
		.to = locate(made, filler, order->target),
		.flags = {.in_transaction = order->kind & KIND_IN_TRANSACTION,
			  .aborted = order->kind & KIND_ABORT},
	};
	if (filler->has_operations) {
		made->branch.flags.mispredicted = order->operation->events & OPERATION_MISPREDICTED;
		made->branch.flags.predicted = !made->branch.flags.mispredicted;
	} else if (order->range_start) {
		made->branch.has_range = true;
		made->branch.range_start = locate(made, filler, order->range_start);
	}
	made->sample.branch = &made->branch;
	made->sample.leaf = order->target ? made->branch.to : made->branch.from;
}

static void add_details(struct made_sample *made, struct order_filler *filler,
			const struct order *order)
{
	made->traced = (struct traced){.call_depth = order->call_depth};
	made->sample.branch = NULL;
	made->sample.duration = order->event == TRACED_CALLS ? order->duration : 0;
	if (order->event == TRACED_GAPS) {
		made->traced.gap = order->gap;
	} else if (order->event == TRACED_RANGES) {
		add_range(made, filler, order);
	} else if (filler->has_operations) {
		made->fields.phys_addr = order->operation->physical_address;
		made->fields.data_src = order->operation->data_source;
		made->fields.weight = order->operation->latency;
	} else if (order->event != TRACED_CALLS && order->block) {
		const struct block *block = order->block;
		const uint16_t *offset = &block->offsets[order->index];
		made->traced.instruction =
			(struct code){block->set.arch, ORDER_LITTLE, block->set.thumb, order->ip,
				      span_of(block->bytes + *offset, offset[1] - *offset)};
	}
}

struct pdata_error *orders_fill(const struct orders *orders, size_t *first, size_t end,
				struct order_filler *filler, struct buffer *out)
{
	const struct visitor *visitor = filler->visitor;
	struct made_sample made = {
		.sample = {.record = &made.record, .fields = &made.fields, .traced = &made.traced},
		.record = {RECORD_SAMPLE},
	};
	struct replayed_sample *sample = &made.sample;
	const struct order *order = &orders->all.items[*first];
	for (uint32_t setting = UINT32_MAX; *first < end && order->event != TRACED_NOTHING;
	     ++*first, order++) {
		if (order->setting != setting)
			set_scene(&made, filler, &orders->settings.items[setting = order->setting]);
		sample->event = filler->events[order->event];
		sample->period = made.fields.period = order->period;
		sample->sequence = order_sequence(orders, order);
		sample->branch_kind = order->kind;
		sample->leaf = locate(&made, filler, order->ip);
		if (!order->ip)
			sample->leaf.mode = locate(&made, filler, order->target).mode;
		made.record.misc = sample->leaf.mode;
		made.fields.ip = order->ip;
		made.fields.addr = order->target;
		made.fields.branch_nr = order->branch_count;
		made.fields.branches = (struct list){
			span_slice(buffer_span(&orders->branches), order->first_branch,
				   order->branch_count * 3 * sizeof(uint64_t)),
			order->branch_count, ORDER_LITTLE};
		sample->depth = 0;
		if (visitor->stacks && sample->event->attr.sample_type & SAMPLE_CALLCHAIN)
			TRY(add_stack(&made, filler, orders, order));
		add_details(&made, filler, order);
		TRY(visitor->sample(visitor->context, filler->worker, sample, out));
	}
	return NULL;
}
