// An annotated function as text.
#pragma once

#include "samples/annotate/annotation.h"
#include "tools/output/console.h"

struct listing_options {
	bool bytes;	// Show each instruction's bytes.
	bool addresses; // Show addresses in place of offsets.
	bool samples;	// Show counts beside the percentages.
	bool lines;	// Start with a summary by source line.
	bool fold;	// Leave out the stretches that have no samples.
	bool ascii;	// Draw without box-drawing characters.
};

// Red for a hot share of the samples, and green for a warm one.
enum style share_style(double share);

struct text_place {
	size_t at;
};

// Append whole lines, coloured as the console is. `starts`, unless it is NULL, gets the position in
// `out` of each instruction's line, or of the fold that stands for it.
MUST_USE struct pdata_error *annotation_listing(struct buffer *out,
						const struct annotation *annotation,
						const struct listing_options *options,
						struct text_place *starts);

// The lines that a listing starts with: what the function is, and how much of the profile.
void annotation_heading(struct buffer *out, const struct annotation *annotation);

// Whether it began after the recording did, and whether it ended before.
bool object_has_from(const struct object *object);
bool object_has_until(const struct object *object);
// If so, append `lead` and then such as " from 12.500000 until 13.250000".
bool object_put_interval(struct buffer *out, const struct object *object, const char *lead);
