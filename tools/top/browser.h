// Top on a terminal: what is on the screen, and what each key does to it.
#pragma once

#include "tools/top/ranking.h"
#include "tools/top/viewer.h"

enum {
	LONGEST_FILTER = 80
};

// Set `sampler`, `options` and the viewer's options, and zero the rest.
struct browser {
	struct sampler *sampler;
	struct ranking_options options;
	struct viewer viewer;
	double seconds; // Between the last two refreshes.
	bool zeroing;	// Each refresh starts from nothing.
	bool frozen;	// The screen is not refreshed.
	bool done;

	struct ranking ranking;
	size_t selected, top;
	bool annotating, helping, typing;
	char filter[LONGEST_FILTER + 1];
	struct shortfall message; // In place of the hints, until the next key.
};

void browser_deinit(struct browser *browser);

// Let go of all that was borrowed from the sampler, which has restarted.
void browser_forget(struct browser *browser);

// Take in the sampler's samples.
MUST_USE struct pdata_error *browser_update(struct browser *browser);
MUST_USE struct pdata_error *browser_press(struct browser *browser, int key);
void browser_draw(struct buffer *out, struct browser *browser);
