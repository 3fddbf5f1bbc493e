// A stage that gives each sample, as its stack, the way that control came to it: its own place, the
// target and the source of each branch from the newest back, and then the callers that are left.
// The turns of a loop count once, so that samples from different turns share a history.
#pragma once

#include "samples/replay/replay.h"

MUST_USE struct pdata_error *history_stage_add(struct replay *replay);
