// Intel Processor Trace.
#include <linux/perf_event.h>

#include "format/records/user.h"
#include "tools/live/host/kernel.h"
#include "tools/live/tracers/tracer.h"

enum {
	PREFERRED_PERIOD = 3, // A timing packet every 2^3 ticks, and a sync point every 16 KiB.
	CPUID_CLOCK_RATIO = 0x15,
	// How the recording tells the decoder which thread ran when.
	SWITCHES_UNNEEDED = 0,
	SWITCHES_OF_TASKS = 2,
	SWITCHES_OF_CPUS = 3,
};

// The capabilities are in hexadecimal, with no prefix.
static uint64_t capability(const struct pmu *pmu, const char *name)
{
	struct host_text file;
	if (!host_read(&file, PMU_FOLDER "/%s/caps/%s", pmu->name, name))
		return 0;
	return strtoull(file.text, NULL, 16);
}

// Of the periods whose bits are set, the highest up to the preferred one, or else the lowest.
static unsigned choose_period(uint64_t supported)
{
	uint64_t up_to_preferred = supported & (BIT(PREFERRED_PERIOD + 1) - 1);
	if (up_to_preferred)
		return 63 - __builtin_clzll(up_to_preferred);
	return supported ? __builtin_ctzll(supported) : 0;
}

static void set_defaults(struct capture_event *event)
{
	const struct pmu *pmu = event->pmu;
	struct attr *attr = &event->attr;
	pmu_set_term(pmu, "tsc", 1, attr);
	if (capability(pmu, "mtc")) {
		pmu_set_term(pmu, "mtc", 1, attr);
		pmu_set_term(pmu, "mtc_period", choose_period(capability(pmu, "mtc_periods")),
			     attr);
	}
	if (capability(pmu, "psb_cyc"))
		pmu_set_term(pmu, "psb_period", choose_period(capability(pmu, "psb_periods")),
			     attr);
	if (pmu_set_term(pmu, "pt", 1, attr))
		pmu_set_term(pmu, "branch", 1, attr);
}

static struct pdata_error *describe(const struct capture_event *event,
				    const struct trace_context *context, struct buffer *words)
{
	const struct pmu *pmu = event->pmu;
	const struct perf_event_mmap_page *page = context->page;
	struct cpuid clock_ratio = processor_cpuid(CPUID_CLOCK_RATIO);
	int64_t max_ratio = 0;
	host_number(&max_ratio, PMU_FOLDER "/%s/max_nonturbo_ratio", pmu->name);
	struct span filter = span_of_string(event->kernel_filter);

	const uint64_t fixed[] = {
		pmu->type,
		page->time_shift,
		page->time_mult,
		page->time_zero,
		page->cap_user_time_zero,
		pmu_term_bits(pmu, "tsc"),
		pmu_term_bits(pmu, "noretcomp"),
		context->per_thread ? SWITCHES_UNNEEDED
		: context->cpu_wide ? SWITCHES_OF_CPUS
				    : SWITCHES_OF_TASKS,
		context->snapshots,
		!context->per_thread,
		pmu_term_bits(pmu, "mtc"),
		pmu_term_bits(pmu, "mtc_period"),
		clock_ratio.ebx,
		clock_ratio.eax,
		pmu_term_bits(pmu, "cyc"),
		max_ratio,
		filter.size,
	};
	buffer_put(words, fixed, sizeof(fixed));
	if (filter.size) {
		buffer_put_span(words, filter);
		buffer_fill(words, 0, 8 - filter.size % 8);
	}
	buffer_put_uint(words, 8, capability(pmu, "event_trace"));
	return buffer_check(words);
}

const struct tracer intel_pt_tracer = {
	.pmu = "intel_pt",
	.info_type = AUXTRACE_INTEL_PT,
	.needs_switches = true,
	.set_defaults = set_defaults,
	.describe = describe,
};
