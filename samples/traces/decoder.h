// What each kind of trace provides: a way to cut its streams into chunks at sync points, and a way
// to decode a chunk into a path.
#pragma once

#include "samples/traces/walker.h"

struct chunk {
	const struct aux_stream *stream;
	uint64_t position, end; // In the stream.
	struct buffer bytes;	// From the position on. They may go past the end.
	void *state;		// The decoder's.
};

struct decoder {
	const struct traces *traces;
	bool has_clock;	      // The trace's own times can be told in the recording's.
	bool has_rough_clock; // Without that, samples still get the time of their fragment.
	bool has_operations;  // It samples operations instead of following the path.

	// Read a chunk that has its stream and position, and set its end. An end that is left at
	// the position means that the chunk before must be decoded first. One thread at a time
	// calls it.
	struct pdata_error *(*cut)(struct decoder *decoder, struct chunk *chunk);
	// Any number of threads call this, each with a chunk and a walker of its own.
	struct pdata_error *(*decode)(const struct decoder *decoder, const struct chunk *chunk,
				      struct walker *walker);
	// Called like `cut` once a chunk has been decoded or will not be. May be NULL.
	void (*release)(struct decoder *decoder, struct chunk *chunk);
	void (*destroy)(struct decoder *decoder);
};

// Load a zeroed `traces`, and make the decoder for them. Even after an error, *ret may need
// destroying.
MUST_USE struct pdata_error *decoder_open(struct traces *traces, struct replay *replay,
					  struct decoder **ret);

// These may correct `traces->clock`. A decoder that this build lacks is an ERROR_UNSUPPORTED.
typedef struct pdata_error *decoder_creator(struct traces *traces, struct decoder **ret);
MUST_USE decoder_creator intel_pt_create, coresight_create, arm_spe_create;
