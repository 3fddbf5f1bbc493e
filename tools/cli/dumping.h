// What `pdata dump` does, which `report -D` and `report --stats` do too, as in perf.
#pragma once

#include "tools/cli/input.h"

struct dump_settings {
	struct input_settings input;
	bool header, stats, json, aux;
	struct table types; // Those to show; empty for all.
};

MUST_USE struct pdata_error *dump_run(const struct dump_settings *settings,
				      struct invocation *invocation);
