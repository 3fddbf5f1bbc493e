// The stage that makes samples of a hardware trace: Intel PT, CoreSight or Arm SPE.
// docs/traces.md tells which. The recording's own samples pass through it.
#pragma once

#include "samples/disasm/flow.h"
#include "samples/replay/replay.h"
#include "samples/traces/gaps.h"

// What a sample from a trace tells besides its fields.
struct traced {
	struct code instruction; // As it ran. It has no bytes if the sample is not of one.
	unsigned call_depth;	 // How many calls were open, with the one that it makes or ends.
	enum gap_cause gap;	 // Unless it is GAP_NONE, the sample marks a gap.
};

// Adds no stage if there is no trace, or the request does not ask for it. It must come first.
MUST_USE struct pdata_error *trace_stage_add(struct replay *replay,
					     const struct stage_options *options);

// Whether an event's samples are branches, whose `addr` is where they went.
bool event_is_traced_branch(const struct event *event);
// Whether the stage makes a sample of each call, with its duration.
bool recording_has_calls(const struct recording *recording);
