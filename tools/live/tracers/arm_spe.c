// Arm's Statistical Profiling Extension, which writes down all about every Nth operation.
#include "tools/live/tracers/tracer.h"

enum {
	INFO_TYPE = 4,
	USUAL_PERIOD = 4096,
};

// Only its time tells the decoder which thread an operation was of.
static void set_defaults(struct capture_event *event)
{
	pmu_set_term(event->pmu, "ts_enable", 1, &event->attr);
}

static uint64_t default_period(const struct pmu *pmu)
{
	int64_t least = 0;
	host_number(&least, PMU_FOLDER "/%s/caps/min_interval", pmu->name);
	return MAX(least, USUAL_PERIOD);
}

// The first version of the record, which every perf reads.
static struct pdata_error *describe(const struct capture_event *event,
				    const struct trace_context *context, struct buffer *words)
{
	buffer_put_uint(words, 8, event->pmu->type);
	buffer_put_uint(words, 8, !context->per_thread);
	return buffer_check(words);
}

const struct tracer arm_spe_tracer = {
	.pmu = "arm_spe_*",
	.info_type = INFO_TYPE,
	.needs_switches = true,
	.sample_type = SAMPLE_DATA_SRC,
	.set_defaults = set_defaults,
	.default_period = default_period,
	.describe = describe,
};
