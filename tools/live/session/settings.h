// What to capture, as the command line says it. `capture` and `top` share these options.
#pragma once

#include "format/base/vector.h"
#include "tools/cli/command.h"

// One -e, with the options that follow it and apply to it.
struct event_argument {
	const char *text;
	const char *filter;
	bool every_time; // Sample each occurrence, whatever -F or -c says.
};

enum call_graph {
	CALL_GRAPH_NONE,
	CALL_GRAPH_FRAME_POINTER,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_LBR,
};

struct call_graph_options {
	enum call_graph method;
	uint32_t stack_size; // Bytes of user stack in each sample, for DWARF.
	uint16_t max_frames; // 0 for the kernel's limit.
};

// Zeroed, these are the defaults.
struct capture_settings {
	VECTOR(struct event_argument) events;
	uint64_t frequency, period; // A frequency of UINT64_MAX is the highest allowed.
	struct call_graph_options call_graph;
	uint64_t branches; // As attr.branch_sample_type.
	bool data_addresses, weights, raw_samples, sample_cpu;
	bool physical_addresses, data_page_sizes, code_page_sizes;
	uint64_t user_registers, interrupt_registers; // As in the attr.
	bool switch_events, namespaces, all_cgroups;
	bool all_user, all_kernel;
	bool has_clock;
	int clock;
	uint64_t data_pages, aux_pages; // Of each CPU's buffers.
	bool overwrite;			// Buffers keep the newest records until they are drained.
	struct {
		bool enabled, at_exit;
		uint64_t size; // The most that one takes of each trace buffer, or 0 for all.
	} snapshots;

	bool all_cpus, no_inherit, per_thread, no_bpf;
	const char *cpus, *pids, *tids, *user, *cgroup;

	// No option of these groups sets the rest.
	bool no_kernel_code; // Name generated kernel code, but do not read it.
	bool starts_late;    // See session_set_sampling().
	bool keeps_stdout;   // Standard output is taken: the command's goes to standard error.
};

// Options over a struct capture_settings.
extern const struct option_spec capture_event_options[], capture_target_options[];

// For a command whose settings have a member `capture`.
#define CAPTURE_EVENT_GROUP(settings) \
	{ \
		"What to sample", capture_event_options, offsetof(settings, capture) \
	}
#define CAPTURE_TARGET_GROUP(settings) \
	{ \
		"Where to sample", capture_target_options, offsetof(settings, capture) \
	}

void capture_settings_deinit(struct capture_settings *settings);

// These serve the options, and an event's terms of the same meaning.
MUST_USE struct pdata_error *call_graph_parse(const char *text, struct call_graph_options *options);
MUST_USE struct pdata_error *stack_size_parse(const char *text, uint32_t *ret);
MUST_USE struct pdata_error *branch_filter_parse(const char *text, uint64_t *ret);
