// A stage stands between a recording's samples and whoever visits them, and makes new samples:
// one for each branch, for each wait, or for each stretch of a hardware trace. replay_run() then
// gives what the last stage makes, so every command works on those samples as on recorded ones.
//
// A stage sees all of its source. The user's selection applies to what comes out of the last one.
#pragma once

#include "samples/replay/replay.h"

// A stage's own struct holds one of these, and finds itself with CONTAINER_OF.
struct stage {
	// Give the visitor the stage's samples, keeping all that `struct visitor` promises. A
	// sample's `record` and `fields` are never NULL. This may be called more than once.
	struct pdata_error *(*run)(struct stage *stage, const struct visitor *visitor);
	void (*destroy)(struct stage *stage);

	// Set by replay_add_stage().
	struct replay *replay;
	struct stage *source; // NULL if it reads the recording itself.
};

// The replay owns the stage from here on.
void replay_add_stage(struct replay *replay, struct stage *stage);
// Destroy the last stage, which was added to an open replay for the sake of a few runs.
void replay_drop_stage(struct replay *replay);

// Add an event for a stage's samples to the recording, which must then not be written out.
// The attr's sample_type says which of their fields hold something.
MUST_USE struct pdata_error *replay_add_event(struct replay *replay, const struct attr *attr,
					      const char *name, const struct event **ret);

// For a stage to add what it finds missing.
struct losses *stage_losses(const struct stage *stage);

// Visit the samples that go into a stage.
MUST_USE struct pdata_error *stage_run_source(struct stage *stage, const struct visitor *visitor);
