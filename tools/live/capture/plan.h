// What `pdata capture` is asked to do, and the options that say it. A command such as
// `sched record` takes the same options, and adds its own events; see run.h.
#pragma once

#include "tools/live/capture/recorder.h"
#include "tools/live/session/settings.h"

// When to start a new file. Zero stands for never.
struct switching {
	bool enabled;
	uint64_t size, interval_ns, most_files;
};

// Zeroed, these are the defaults.
struct capture_plan {
	struct capture_settings capture;
	struct recorder_options recorder;
	struct switching switching;
	const char *control; // See control_open().
	bool starts_paused;  // Until a command over `control` enables the events.
	bool off_cpu;
	uint64_t delay_ms;
	uint64_t duration_ns, max_size; // 0 for no limit.
};

extern const struct option_spec capture_output_options[], capture_wait_options[];

// The option groups and the `release` of a command whose settings are a plan, or begin with one.
#define CAPTURE_PLAN_GROUPS \
	CAPTURE_EVENT_GROUP(struct capture_plan), {"Time spent waiting", capture_wait_options}, \
		CAPTURE_TARGET_GROUP(struct capture_plan), \
	{ \
		"Output", capture_output_options \
	}
void capture_plan_release(void *settings);

// Check the options against each other, fill in what follows from them, and put `events` before
// the user's.
MUST_USE struct pdata_error *capture_plan_complete(struct capture_plan *plan,
						   const struct event_argument *events);
