// A cursor in a list of lines, and the part of the list that is on the screen.
#pragma once

#include "tools/browser/terminal.h"

// Zeroed, it is at the top.
struct scroll {
	size_t cursor, top;
	unsigned height; // When it was last drawn.
	unsigned shift;	 // As in struct area.
	bool has_jumped; // The cursor is to come to the middle, unless it is on the screen.
};

// False if the key is not one that moves.
bool scroll_press(struct scroll *scroll, int key, size_t count);

// Bring the cursor onto the screen, and give the end of the lines that are to be drawn.
size_t scroll_fit(struct scroll *scroll, size_t count, unsigned height);

// Put the cursor on a line. If that is off the screen, it comes to the middle.
void scroll_jump(struct scroll *scroll, size_t line);

// Draw a line of the list.
void scroll_put(const struct scroll *scroll, struct area area, size_t line, struct span text);

// Take the first line off an area, and put a text there.
void area_take_line(struct area *area, struct span text);
