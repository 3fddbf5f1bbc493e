// `pdata dump`, for `report -D` and `report --stats`, which is how perf asks for it.
#pragma once

#include "tools/cli/input.h"

MUST_USE struct pdata_error *dump_run(const struct input_settings *input, bool stats, bool json,
				      struct invocation *invocation);
