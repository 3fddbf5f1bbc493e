// The arrows that join a function's jumps to their labels, in lanes beside its instructions.
#pragma once

#include "samples/annotate/annotation.h"

enum {
	ARROW_LANES = 7
};

// What one instruction's row holds in each lane, counted outwards from the code.
struct arrow_row {
	uint8_t cells[ARROW_LANES];
	bool arrives;
};

// Zeroed, there are none.
struct arrows {
	VECTOR(struct arrow_row) rows; // By instruction.
	unsigned lanes;		       // How many are in use.
	bool ascii;
};

// Short jumps get the inner lanes. Those that are too long to follow, or find no lane, get none.
MUST_USE struct pdata_error *arrows_lay_out(struct arrows *arrows,
					    const struct annotation *annotation);
void arrows_deinit(struct arrows *arrows);

// Both take a column for each lane and two more, or none if there are no lanes.
void arrows_draw(struct buffer *out, const struct arrows *arrows, size_t row);
void arrows_draw_above(struct buffer *out, const struct arrows *arrows, size_t row);
