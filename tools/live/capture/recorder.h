// The sink of `pdata capture`: writes one recording, and at its end embeds what the samples need.
#pragma once

#include "tools/live/capture/destination.h"
#include "tools/live/session/sink.h"

struct recorder_options {
	const char *path;
	uint64_t level; // Of compression, or 0.
	bool no_embed, no_code;
};

struct recorder;

// Start a recording that is described as `description` is. Its file is not yet published.
MUST_USE struct pdata_error *recorder_create(const struct recorder_options *options,
					     const struct recording *description,
					     struct recorder **ret);
void recorder_destroy(struct recorder *recorder);
DEFINE_GUARD(recorder_guard, struct recorder, recorder_destroy)

const struct capture_sink *recorder_sink(const struct recorder *recorder);
struct destination *recorder_destination(struct recorder *recorder);
uint64_t recorder_size(const struct recorder *recorder);

// Wait until it has taken hold of the modules that it has been told of.
void recorder_settle(struct recorder *recorder);

// After this, the recording so far survives whatever happens to the process.
MUST_USE struct pdata_error *recorder_flush(struct recorder *recorder);

// Embed, finish the recording, and tell the user what `name` holds. Any one thread may do this.
MUST_USE struct pdata_error *recorder_finish(struct recorder *recorder,
					     const struct capture_totals *totals, const char *name);
