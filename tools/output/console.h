// Standard output for results, standard error for all else. Colour, the pager and progress appear
// only on a terminal. Only the main thread writes results; any may warn.
#pragma once

#include "format/base/buffer.h"

// Append results here, and call console_spill() now and then. main() flushes the rest.
struct buffer *console_output(void);
MUST_USE struct pdata_error *console_spill(void); // Writes the output once there is enough.
MUST_USE struct pdata_error *console_flush(void);
// Flush, then write bytes that were formatted elsewhere.
MUST_USE struct pdata_error *console_write(struct span bytes);

// Send the results through the user's pager, if they are going to a terminal.
void console_start_pager(void);

// The terminal's columns, or 0 if the results are not going to one.
unsigned console_width(void);
// Whether the user's locale says so.
bool console_takes_utf8(void);

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_BLUE,
	STYLE_MAGENTA,
	STYLE_CYAN,
};

// Append the escape sequence for a style, if colour is on.
void console_style(struct buffer *out, enum style style);
// The size of the sequence that a text starts with, and its style; or 0.
size_t console_read_style(struct span text, enum style *ret);
bool console_has_colour(void);

// Whether the user has asked for plain text, even on a terminal.
bool console_wants_text(void);
// While something else has the terminal, progress goes to its function and messages are held. NULL
// ends that, and writes them.
void console_divert(void (*progress)(const char *what, uint64_t done, uint64_t total));
void console_put_held(struct buffer *out);

// Whether the user gave -q, or -v.
bool console_is_quiet(void);
bool console_is_verbose(void);

// A line on standard error, after "pdata: " or "pdata: warning: ". Control characters other than
// newlines are escaped, so text from a recording may be passed as it is. -q leaves only errors.
PRINTF_LIKE(1, 2) void console_note(const char *format, ...);
PRINTF_LIKE(1, 2) void console_warn(const char *format, ...);
void console_error(const struct pdata_error *error);

// Shown once the work has taken half a second; cleared by the next output. `total` may be 0.
void console_progress(const char *what, uint64_t done, uint64_t total);

// For main().
enum colour_choice {
	COLOUR_AUTO,
	COLOUR_ALWAYS,
	COLOUR_NEVER,
};

struct console_settings {
	int colour;
	bool stdio, no_pager, quiet, verbose;
};

void console_init(const struct console_settings *settings);
MUST_USE struct pdata_error *console_finish(void);
