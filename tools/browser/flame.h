// The flame graph, growing downward, with a column of the screen as its finest step.
#pragma once

#include "tools/browser/tree.h"

// A frame that is wide enough to see.
struct flame_box {
	uint32_t node, depth;
	double left, width; // In columns.
};

// Zeroed, it is empty.
struct flame_view {
	// These outlast a tree.
	uint64_t cursor_mark, zoom_mark;
	bool is_inverted;
	unsigned width; // Of the screen.

	struct tree tree;
	uint32_t cursor, zoom;
	VECTOR(struct flame_box) boxes; // By depth, and then from the left.
};

void flame_view_deinit(struct flame_view *flame);
