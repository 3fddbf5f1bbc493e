// A run of `pdata capture`: a session, recorded until something ends it.
#pragma once

#include "tools/capture/recorder.h"
#include "tools/capture/settings.h"

// When to start a new file. Zero stands for never.
struct switching {
	bool enabled;
	uint64_t size, interval_ns, most_files;
};

struct capture_plan {
	struct capture_settings capture;
	struct recorder_options recorder;
	struct switching switching;
	uint64_t delay_ms;
	uint64_t duration_ns, max_size; // 0 for no limit.
};

// Handles SIGINT, SIGTERM, SIGHUP and SIGUSR2 from here on. *status is the command's.
MUST_USE struct pdata_error *capture_run(const struct capture_plan *plan, char **command,
					 int *status);
