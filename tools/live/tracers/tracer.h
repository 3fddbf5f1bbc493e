// Hardware tracers: PMUs that write a trace into an AUX buffer, for a decoder to read later.
#pragma once

#include "tools/live/events/event.h"

struct perf_event_mmap_page;

// What a decoder must know besides the event.
struct trace_context {
	const struct cpus *cpus;
	bool cpu_wide;
	bool per_thread; // Each thread has its own buffer, and not each CPU.
	const struct perf_event_mmap_page *page; // Of one of the rings.
};

struct tracer {
	const char *pmu;
	uint32_t info_type; // Of its AUXTRACE_INFO record.
	bool needs_switches;

	// Called before the event's terms apply.
	void (*set_defaults)(struct capture_event *event);
	// For the term @NAME; NULL if it has no sinks.
	struct pdata_error *(*choose_sink)(struct capture_event *event, struct span name);
	// Append the words of its AUXTRACE_INFO record.
	struct pdata_error *(*describe)(const struct capture_event *event,
					const struct trace_context *context, struct buffer *words);
};

extern const struct tracer intel_pt_tracer, coresight_tracer;

// NULL if the PMU is not a tracer.
static inline const struct tracer *tracer_of_pmu(const struct pmu *pmu)
{
	if (strcmp(pmu->name, intel_pt_tracer.pmu) == 0)
		return &intel_pt_tracer;
	return strcmp(pmu->name, coresight_tracer.pmu) == 0 ? &coresight_tracer : NULL;
}
