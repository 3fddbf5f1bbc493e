// Finding what the user may have meant.
#pragma once

#include "format/base/macros.h"

// The edits between two words, a swap of neighbours being one; SIZE_MAX for very long words.
size_t edit_distance(const char *a, const char *b);

// Keeps the nearest of the candidates offered, if any is near.
struct suggestion {
	const char *typed;
	const char *best; // Or NULL.
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
