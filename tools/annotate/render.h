// An annotated function as JSON and as text.
#pragma once

#include "samples/annotate/annotation.h"
#include "tools/output/json.h"

// One entry of "symbols", as docs/annotate.md describes it, as the next value of an array.
void annotation_json(struct json *json, const struct annotation *annotation);

struct listing_options {
	bool bytes;	// Show each instruction's bytes.
	bool addresses; // Show addresses in place of offsets.
	bool fold;	// Leave out the stretches that have no samples.
	bool ascii;	// Draw the arrows without box-drawing characters.
	unsigned width; // Of the terminal, or 0.
};

// Append whole lines, coloured as the console is.
MUST_USE struct pdata_error *annotation_listing(struct buffer *out,
						const struct annotation *annotation,
						const struct listing_options *options);
