// One function's live annotation, as a page to scroll.
#pragma once

#include "tools/output/listing/listing.h"
#include "tools/top/sampler.h"
#include "tools/top/terminal.h"

// Zeroed, it shows nothing.
struct viewer {
	struct object *object;
	const struct symbol *symbol;
	struct annotation_options annotation;
	struct listing_options listing;

	struct buffer text;
	VECTOR(size_t) starts; // Of each line, and of the one after the last.
	size_t top, hottest;   // Lines.
};

void viewer_deinit(struct viewer *viewer);

// Annotate the function anew, with the sampler's samples.
MUST_USE struct pdata_error *viewer_update(struct viewer *viewer, struct sampler *sampler);

void viewer_go_to_hottest(struct viewer *viewer, unsigned height);
MUST_USE struct pdata_error *viewer_press(struct viewer *viewer, struct sampler *sampler, int key,
					  unsigned height);
void viewer_draw(struct buffer *out, struct viewer *viewer, unsigned height);

// Where a key for moving leads from `position`, among `count` places; any other key stays.
size_t position_after_key(int key, size_t position, size_t count, unsigned page);
