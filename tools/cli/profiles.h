// From the recordings named on a command line to one result.
#pragma once

#include "samples/query/caveats.h"
#include "samples/query/result.h"
#include "tools/cli/input.h"

// Open, add, finish and close the recording of -i and each operand in turn; perf.data if there is
// neither.
MUST_USE struct pdata_error *profiles_gather(const struct input_settings *settings,
					     struct invocation *invocation, struct result *result,
					     struct caveats *caveats);
