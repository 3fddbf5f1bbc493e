// A function's code with its samples, and the way back from the jumps and calls that were followed.
#pragma once

#include "samples/annotate/lookup.h"
#include "tools/browser/scroll.h"
#include "tools/browser/source.h"
#include "tools/output/listing/listing.h"

struct browser;
struct screen;

// A place that the user has been at.
struct code_stop {
	struct object *object;
	const struct symbol *symbol;
	uint64_t offset; // Of the instruction at the cursor, or AT_HOTTEST.
};

#define AT_HOTTEST UINT64_MAX

// Zeroed, it is empty. It borrows from the source's replay, but only while it has stops.
struct code_view {
	VECTOR(struct code_stop) stops;	  // The last is on the screen.
	const struct screen *opened_from; // NULL if the browser started here.
	const char *search;

	struct located located;
	struct functions sampled;
	struct matches versions;	  // Of the function on the screen, and its namesakes.
	const char *wanted, *wanted_dsos; // What they were found by.

	struct annotation annotation;
	struct buffer text;
	VECTOR(struct text_place) line_starts;	      // In the text, and then its end.
	VECTOR(struct text_place) instruction_starts; // Likewise, by instruction.
	struct scroll scroll;
};

void code_deinit(struct code_view *code);

// Turn to the code of a frame of the browser's result, or of the functions that a name means.
MUST_USE struct pdata_error *code_open_frame(struct browser *browser, uint32_t frame);
MUST_USE struct pdata_error *code_open_name(struct browser *browser, const char *name);
// The same as the browser's first screen. "" means the hottest function, if there is one.
MUST_USE struct pdata_error *code_start(struct browser *browser, const char *name);

// The parts of the screen that find code; see code_search.c.
MUST_USE struct pdata_error *code_gather(struct browser *browser);
MUST_USE struct pdata_error *code_find_versions(struct browser *browser, const char *name,
						const char *dsos);
MUST_USE struct pdata_error *code_follow_call(struct browser *browser,
					      const struct instruction *instruction);
// Add a stop, and show it.
MUST_USE struct pdata_error *code_go_to(struct browser *browser, struct code_stop stop);
