// The terminal as a whole screen with single keys. There is one, and however the process ends or
// is stopped, it is first put back as it was.
#pragma once

#include "format/base/buffer.h"

// Other keys are their bytes.
enum key {
	KEY_NONE = 0,
	KEY_ENTER = '\n',
	KEY_ESCAPE = 0x1b,
	KEY_BACKSPACE = 0x7f,
	KEY_UP = 0x100,
	KEY_DOWN,
	KEY_LEFT,
	KEY_RIGHT,
	KEY_PAGE_UP,
	KEY_PAGE_DOWN,
	KEY_HOME,
	KEY_END,
	KEY_UNKNOWN,
	KEY_HANGUP, // There will be no more.
};

struct screen_size {
	unsigned rows, columns;
};

// Whether standard input and output are a terminal that can do this.
bool terminal_is_usable(void);

MUST_USE struct pdata_error *terminal_enter(void);
void terminal_leave(void); // Does nothing unless it was entered.

struct screen_size terminal_size(void);
// Whether, since the last call, the screen has been resized or given to another program.
bool terminal_was_disturbed(void);

// The next key that was pressed, without waiting.
int terminal_key(void);

// A frame is drawn line by line from the top. Lines that are too long are cut.
void frame_begin(struct buffer *out);
void frame_end_line(struct buffer *out);
void frame_highlight_line(struct buffer *out); // Before its text, which must have no styles.
void frame_last_line(struct buffer *out, struct screen_size size);
