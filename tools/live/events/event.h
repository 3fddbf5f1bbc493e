// The events of a capture: first as the user named them, then with their attrs complete.
#pragma once

#include "format/sections/event.h"
#include "tools/live/events/pmu.h"
#include "tools/live/session/settings.h"

#define LIST_REMEDY "`pdata list` shows the events of this machine."
#define UNNAMED_GROUP "{anon_group}"

enum event_kind {
	EVENT_COUNTER,
	EVENT_BREAKPOINT,
	EVENT_TRACEPOINT,
	EVENT_PROBE,
	EVENT_BPF_OUTPUT,
	EVENT_TRACER,
	// These two are dummies that take no samples. The recording does not list them: it shows
	// their records as those of the first event.
	EVENT_TRACKING, // Asks for threads and maps.
	EVENT_SWITCHES, // Asks for context switches.
};

// What a term chose for one event, against the options for all.
enum choice {
	CHOICE_DEFAULT,
	CHOICE_YES,
	CHOICE_NO,
};

struct probe {
	enum probe_kind kind;
	const char *symbol, *path; // Either may be NULL.
	uint64_t offset;
	// As tracefs takes them, or NULL. With these the event is an EVENT_TRACEPOINT.
	const char *arguments;
};

struct capture_event {
	enum event_kind kind;
	const char *name;
	struct attr attr;      // As it is stored: with no pointer in it.
	const struct pmu *pmu; // NULL unless one was named or chosen.
	size_t leader;	       // The index of its group's leader, or its own.
	const char *group;     // Of a leader: the group's name, or NULL if it is alone.

	// From its modifiers and terms.
	bool has_own_name, has_modifiers, has_privilege, has_side, has_call_graph;
	bool most_precise, reads_counters;
	enum choice inherit;
	struct call_graph_options call_graph;
	const char *alias;		  // The terms that its name stands for in sysfs, or NULL.
	uint64_t given_bits[PMU_CONFIGS]; // Those of each config that the user's own terms set.

	bool is_loads_aux; // See loads.h.
	// What has been taken out of the attr, to see whether the kernel objects to it.
	uint64_t withheld_flags, withheld_read_format;

	const char *filter, *kernel_filter;
	const char *system, *tracepoint;
	struct probe probe;
	const struct tracer *tracer;
	const char *pinned_map, *payload_type;

	// Opened for every process on each CPU, though the target is some processes: the samples of
	// the others are dropped.
	bool drops_other_tasks;
	bool is_paused; // By a delay, or by the user.
};

// A map of a BPF object, and the bpf-output event that it is to feed.
struct map_link {
	const char *map, *event;
};

struct bpf_source {
	const char *path; // A .o or a .c file.
	VECTOR(struct map_link) links;
};

// Zeroed, it is empty. Its text lives in its arena or in the settings.
struct event_list {
	VECTOR(struct capture_event) events;
	VECTOR(struct bpf_source) bpf_sources;
	struct pmus pmus;
	struct arena arena;
};

void event_list_deinit(struct event_list *list);

// Add an event that is alone in its group. *ret is valid until the next is added.
MUST_USE struct pdata_error *event_list_add(struct event_list *list, enum event_kind kind,
					    struct capture_event **ret);

// The first event of a kind, or NULL.
struct capture_event *event_list_find(const struct event_list *list, enum event_kind kind);

// Text that lives as long as the list.
MUST_USE PRINTF_LIKE(3, 4) struct pdata_error *event_list_printf(struct event_list *list,
								 const char **ret,
								 const char *format, ...);

// Leave the kernel out of the event's samples, and out of their call chains.
void event_exclude_kernel(struct capture_event *event);

static inline bool event_is_dummy(const struct capture_event *event)
{
	return event->kind == EVENT_TRACKING || event->kind == EVENT_SWITCHES;
}
