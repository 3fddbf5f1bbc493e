#include "samples/rewrite/chains.h"

enum {
	LIMIT_CHAIN_FRAMES = 3072, // With a marker before each, they still fit in a record.
};

static uint64_t context_of(enum cpu_mode mode)
{
	switch (mode) {
	case MODE_KERNEL:
		return CONTEXT_KERNEL;
	case MODE_HYPERVISOR:
		return CONTEXT_HYPERVISOR;
	case MODE_GUEST_KERNEL:
		return CONTEXT_GUEST_KERNEL;
	case MODE_GUEST_USER:
		return CONTEXT_GUEST_USER;
	default:
		return CONTEXT_USER;
	}
}

struct pdata_error *chain_unwind(struct replay *replay, const struct record *record,
				 struct buffer *words, struct list *ret)
{
	const struct replayed_sample *sample;
	TRY(replay_resolve(replay, record, true, &sample));
	words->size = 0;
	for (size_t i = 0; sample && i < MIN(sample->depth, LIMIT_CHAIN_FRAMES); i++) {
		// An address that follows a marker is no return address, so a marker also stands
		// before a frame that a signal interrupted.
		const struct frame *frame = &sample->frames[i];
		if (!i || frame->mode != frame[-1].mode || !frame->is_return)
			buffer_put_uint(words, sizeof(uint64_t), context_of(frame->mode));
		buffer_put_uint(words, sizeof(uint64_t), frame->ip);
	}
	*ret = list_of_buffer(words, words->size / sizeof(uint64_t));
	return buffer_check(words);
}

struct attr chain_attr(const struct event *event)
{
	struct attr attr = event->attr;
	attr.flags &= ~(ATTR_DEFER_CALLCHAIN | ATTR_DEFER_OUTPUT);
	if (!event_saves_stacks(event))
		return attr;
	attr.sample_type &= ~(uint64_t)(SAMPLE_STACK_USER | SAMPLE_REGS_USER);
	attr.sample_type |= SAMPLE_CALLCHAIN;
	attr.flags &= ~ATTR_EXCLUDE_CALLCHAIN_USER;
	attr.sample_regs_user = 0;
	attr.sample_stack_user = 0;
	// This is the form that older perfs give such samples, and that all of them read.
	if (event->plan.is_off_cpu)
		attr.sample_type = (attr.sample_type & ~(uint64_t)SAMPLE_RAW) | SAMPLE_PERIOD;
	return attr;
}
