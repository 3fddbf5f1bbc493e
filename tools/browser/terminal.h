// The terminal as a whole screen with single keys, on ncursesw. There is one, and however the
// process ends or is stopped, it is first put back as it was.
#pragma once

#include "format/base/buffer.h"

// Other keys are their bytes.
enum press {
	PRESS_NONE = 0,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,
	PRESS_UP = 0x100,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_OTHER,  // Or the screen has changed its size.
	PRESS_HANGUP, // There will be no more.
};

// A part of the screen, or the whole.
struct area {
	unsigned row, column, height, width;
	unsigned shift; // How many columns of each text are scrolled off to the left.
};

// Whether the user is at a terminal that can do this, and has not asked for plain text.
bool terminal_is_usable(void);

MUST_USE struct pdata_error *terminal_enter(void);
void terminal_leave(void); // Does nothing unless it was entered.

struct area terminal_area(void);

// The next key that was pressed.
int terminal_key(bool waits);

// Nothing reaches the screen before terminal_show().
void terminal_clear(void);
void terminal_show(void);

enum look {
	LOOK_PLAIN,
	LOOK_SELECTED, // In reverse, without its styles.
	LOOK_FILLED,   // Its style's colour is the background.
};

// Fill one line of an area, and cut what does not fit. The text may have the styles of
// console_style(). Any other control character, and any that the terminal lacks, shows as "?".
void terminal_put(struct area area, unsigned line, struct span text, enum look look);
