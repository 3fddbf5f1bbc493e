// The terminal browser that report, annotate and top share. It counts, filters and names nothing
// itself: a key changes its view, and the engine answers the view's query.
//
//	AUTO(browser_close) struct browser browser = {0};
//	TRY(browser_open(&browser, source));
//	TRY(browser_change(&browser, &view));
//	... browser_draw() once, and browser_take_keys() until `is_done` ...
#pragma once

#include "tools/browser/code.h"
#include "tools/browser/dialog.h"
#include "tools/browser/flame.h"
#include "tools/browser/outline.h"
#include "tools/browser/source.h"

// A result, and what it leaves out.
struct counted {
	struct result result;
	struct caveats caveats;
};

// The lines of a view's table.
struct grouped {
	struct groups groups;
	struct buffer where; // The groups' condition.
	size_t shown;	     // How many pass the view's limit.
};

void counted_deinit(struct counted *counted);
void grouped_deinit(struct grouped *grouped);
// These free them too.
void counted_guard(struct counted **counted);
void grouped_guard(struct grouped **grouped);

// One way to show the view. An error from `press` is told to the user, who may go on.
struct screen {
	const char *hints;
	// Catch up with a new table or new samples.
	struct pdata_error *(*update)(struct browser *browser);
	// Clears `is_taken` if it has no use for the key.
	struct pdata_error *(*press)(struct browser *browser, int key, bool *is_taken);
	struct pdata_error *(*draw)(struct browser *browser, struct area area);
	void (*put_command)(const struct browser *browser, const struct view *view,
			    struct buffer *out);
	// The frame of the result that the cursor is on; false if there is none.
	bool (*chosen_frame)(const struct browser *browser, uint32_t *ret);
};

extern const struct screen outline_screen, flame_screen, code_screen;

struct browser {
	struct source *source;
	struct view view;
	struct counted *counted;
	struct grouped *grouped;
	struct interner strings; // What views borrow.

	const struct screen *screen;
	struct outline outline;
	struct flame_view flame;
	struct code_view code;
	struct dialog dialog; // In front of the screen, if it is open.
	bool is_done;
};

// Take over the terminal. Messages are held until it is given back.
MUST_USE struct pdata_error *browser_open(struct browser *browser, struct source *source);
void browser_close(struct browser *browser);

// Show another view. The samples are counted again only if they must be. On an error, nothing has
// changed.
MUST_USE struct pdata_error *browser_change(struct browser *browser, const struct view *view);
// Count the samples again, since the source has new ones.
MUST_USE struct pdata_error *browser_recount(struct browser *browser);
// Count them again with their stacks, if they were counted without.
MUST_USE struct pdata_error *browser_need_stacks(struct browser *browser);
MUST_USE struct pdata_error *browser_turn_to(struct browser *browser, const struct screen *screen);

MUST_USE struct pdata_error *browser_draw(struct browser *browser);
// Act on the keys that have been pressed, and then draw.
MUST_USE struct pdata_error *browser_take_keys(struct browser *browser, bool waits);
MUST_USE struct pdata_error *browser_press(struct browser *browser, int key);

// Warn of what the last count left out, for the user to read after quitting.
MUST_USE struct pdata_error *browser_warn(struct browser *browser);

// A copy of a text that lasts as long as the browser; NULL without memory.
PRINTF_LIKE(2, 3) const char *browser_keep(struct browser *browser, const char *format, ...);

// The steps of browser_change(), for queries on the side.
MUST_USE struct pdata_error *browser_count(struct browser *browser, const struct view *view,
					   struct counted *ret);
MUST_USE struct pdata_error *grouped_build(struct grouped *grouped, const struct result *result,
					   const struct view *view);
