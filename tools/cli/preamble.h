// What script and report share for the sake of perf's users: a recording's header as comment lines
// before the results, and flags that have nothing to do here.
#pragma once

#include "tools/cli/input.h"

extern const struct option_spec preamble_options[];

#define PREAMBLE_GROUP(settings) \
	{ \
		"As in perf", preamble_options, offsetof(settings, input) \
	}

// Open the input and print its header if that was asked for. After --header-only there is no
// replay.
MUST_USE struct pdata_error *preamble_open(struct input *input,
					   const struct input_settings *settings);
