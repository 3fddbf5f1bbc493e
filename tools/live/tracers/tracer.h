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
	bool snapshots;
};

struct tracer {
	const char *pmu;    // A glob.
	uint32_t info_type; // Of its AUXTRACE_INFO record.
	bool needs_switches;
	uint64_t sample_type; // What perf's decoder looks for in the attr.

	// Called before the event's terms apply.
	void (*set_defaults)(struct capture_event *event);
	// For one that traces every Nth operation; NULL for one that traces them all.
	uint64_t (*default_period)(const struct pmu *pmu);
	// For the term @NAME; NULL if it has no sinks.
	struct pdata_error *(*choose_sink)(struct capture_event *event, struct span name);
	// Append the words of its AUXTRACE_INFO record. NULL if pdata cannot record it.
	struct pdata_error *(*describe)(const struct capture_event *event,
					const struct trace_context *context, struct buffer *words);
};

extern const struct tracer intel_pt_tracer, coresight_tracer, arm_spe_tracer;

// NULL if the PMU is not a tracer.
const struct tracer *tracer_of_pmu(const struct pmu *pmu);
