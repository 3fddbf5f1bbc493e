// The kernel's side of the events: a descriptor for each event, CPU and thread.
#pragma once

#include "tools/live/events/event.h"
#include "tools/live/session/target.h"

struct counter {
	int fd;
	int cpu;     // -1 for wherever its thread runs.
	int32_t tid; // -1 for all.
	// The `idx` of its buffers in a recording: its CPU, or else its thread's place in the
	// target.
	uint32_t place;
	uint64_t id;
	struct capture_event *event;
	// A recording lists its ids before its first record. So a counter that is opened later goes
	// by the id of the first of its event, and any other by its own.
	uint64_t recorded_id;
	bool is_retired; // Its CPU has been offline.
};

// Zeroed, there are none.
struct counters {
	VECTOR(struct counter) all;
	size_t first_count; // How many were opened at the start. Those are in their events' order.
};

// Open every event, disabled and with its filter. Fallbacks change the events, and are reported.
MUST_USE struct pdata_error *counters_open(struct counters *counters, struct event_list *list,
					   const struct target *target);
void counters_deinit(struct counters *counters);

// Append, still disabled, the CPU-wide events for a CPU that has come online, in place of any that
// it had before. Warns of those that cannot be had there.
MUST_USE struct pdata_error *counters_add_cpu(struct counters *counters, struct event_list *list,
					      const struct target *target, int cpu);
// Enable the counters from `first` on, unless their events are paused; or close them.
MUST_USE struct pdata_error *counters_enable_from(const struct counters *counters, size_t first);
void counters_close_from(struct counters *counters, size_t first);

// Enable the dummies or the other events, less those that an exec will enable.
MUST_USE struct pdata_error *counters_enable(const struct counters *counters, bool dummies);
MUST_USE struct pdata_error *counters_set_sampling(const struct counters *counters,
						   struct capture_event *event, bool on);
void counters_disable(const struct counters *counters);

// How many samples found no room in the buffer; 0 before Linux 6.0, which does not say.
uint64_t counter_lost(const struct counter *counter);
