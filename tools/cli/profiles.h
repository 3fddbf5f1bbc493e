// From the recordings named on a command line to one profile by name.
#pragma once

#include "samples/query/caveats.h"
#include "samples/query/result.h"
#include "tools/cli/input.h"

// Absorb an open input's samples, and note its caveats. The input stays open.
MUST_USE struct pdata_error *profiles_absorb(struct input *input,
					     const struct profile_options *options,
					     struct result *named, struct caveats *caveats);

// Open, absorb, finish and close the recording of -i and each operand in turn; perf.data if there
// is neither.
MUST_USE struct pdata_error *profiles_gather(const struct input_settings *settings,
					     struct invocation *invocation,
					     const struct profile_options *options,
					     struct result *named, struct caveats *caveats);
