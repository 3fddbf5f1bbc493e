#include "samples/reduce/events.h"

enum {
	SOFTWARE_CONTEXT_SWITCHES = 3,
	SOFTWARE_CPU_MIGRATIONS = 4,
};

static bool tells_a_story(const struct recording *recording, const struct attr *attr)
{
	// A counter's reading means something only beside the one before.
	if (attr->type == ATTR_TYPE_TRACEPOINT || attr->sample_type & SAMPLE_READ ||
	    attr->sample_type > SAMPLE_KNOWN)
		return true;
	if (attr->type == ATTR_TYPE_SOFTWARE)
		return attr->config == SOFTWARE_CONTEXT_SWITCHES ||
		       attr->config == SOFTWARE_CPU_MIGRATIONS || attr->config >= SOFTWARE_DUMMY;
	struct span pmu = recording_pmu_name(recording, attr->type);
	return span_is(pmu, "kprobe") || span_is(pmu, "uprobe");
}

enum event_nature event_nature(const struct recording *recording, const struct event *event)
{
	const struct attr *attr = &event->attr;
	if (tells_a_story(recording, attr))
		return EVENT_ORDERED;
	uint64_t payload = SAMPLE_RAW | SAMPLE_AUX | SAMPLE_STACK_USER | SAMPLE_REGS_INTR |
			   SAMPLE_WEIGHT_STRUCT;
	payload |= event->is_merged ? 0 : SAMPLE_WEIGHT;
	payload |= attr->branch_sample_type & BRANCH_CALL_STACK ? 0 : SAMPLE_BRANCH_STACK;
	return attr->sample_type & payload ? EVENT_WITH_PAYLOAD : EVENT_PLAIN;
}

struct pdata_error *event_make_summed(struct recording *output, struct event *event)
{
	struct attr attr = event->attr;
	event->is_merged |= !(attr.sample_type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
	attr.sample_type |= SAMPLE_PERIOD | (event->is_merged ? SAMPLE_WEIGHT : 0);
	return recording_change_attr(output, event, &attr);
}
