// Where the data that a sample touched lies, and which variable it is.
#pragma once

#include "format/base/interner.h"
#include "samples/replay/locator.h"

struct data_place {
	struct frame frame; // What was mapped at its address.

	// The object that may have a variable there, or NULL. That need not be the frame's: most of
	// a file's zeroed variables lie in anonymous memory, straight after the file's own map.
	struct object *holder;
	uint64_t address; // In the holder.
};

// For one thread at a time.
struct data_finder {
	struct locator locator;
	uint64_t line_size; // Of the recorded machine's caches; a power of two.
	struct interner asked;
	VECTOR(const char *) names; // By what was asked.
	bool failed;		    // Memory ran out.
};

// Of a zeroed one.
void data_finder_init(struct data_finder *finder, const struct replay *replay);
void data_finder_deinit(struct data_finder *finder);

// Only the frame, which is cheap.
struct frame data_finder_locate(struct data_finder *finder, const struct replayed_sample *sample);
struct data_place data_finder_place(struct data_finder *finder,
				    const struct replayed_sample *sample);
// As object_data_name() gives it, such as "counts+0x8"; or NULL.
const char *data_finder_name(struct data_finder *finder, const struct data_place *place);

uint64_t recording_line_size(const struct recording *recording);
