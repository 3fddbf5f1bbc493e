// What comes in front of a screen for a moment: a text to read, a menu, or a line to type.
#pragma once

#include "tools/browser/scroll.h"
#include "tools/browser/view.h"

struct browser;

typedef struct pdata_error *answer_fn(struct browser *browser, const char *text);

// Choosing it does the first of these that it has.
struct menu_item {
	const char *label;
	int key; // To press.
	const struct view *view;
	const char *question; // To ask.
	answer_fn *answer;
};

// Zeroed, it is closed.
struct dialog {
	const char *title;
	struct buffer text; // To read, or as typed so far.
	size_t line_count;  // Of the text, as it was last wrapped.
	VECTOR(struct menu_item) items;
	answer_fn *answer;
	struct scroll scroll;
	struct arena arena;
};

void dialog_close(struct dialog *dialog);

// Each of these takes the place of any that is open. Texts may come from a recording as they are.
// This one takes the text over.
MUST_USE struct pdata_error *dialog_tell(struct dialog *dialog, const char *title,
					 struct buffer *text);
MUST_USE struct pdata_error *dialog_ask(struct dialog *dialog, const char *question,
					const char *start, answer_fn *answer);
void dialog_open_menu(struct dialog *dialog, const char *title);
// The item's view is copied.
PRINTF_LIKE(3, 4)
MUST_USE struct pdata_error *dialog_add(struct dialog *dialog, struct menu_item item,
					const char *label, ...);

MUST_USE struct pdata_error *dialog_press(struct browser *browser, int key);
MUST_USE struct pdata_error *dialog_choose(struct browser *browser, size_t item);

// A question takes only the line of the hints.
static inline bool dialog_covers_screen(const struct dialog *dialog)
{
	return dialog->title && !dialog->answer;
}

MUST_USE struct pdata_error *dialog_draw(struct dialog *dialog, struct area area);
void dialog_put_hints(struct buffer *out, struct dialog *dialog, unsigned width);
