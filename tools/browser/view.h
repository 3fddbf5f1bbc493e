// What the browser shows, in the terms of the commands that could print it. A view is a plain
// value: to change one, copy it and give the copy to browser_change(). It borrows its texts.
#pragma once

#include "samples/query/call_tree.h"
#include "tools/cli/input.h"
#include "tools/output/listing/listing.h"

#define USUAL_KEYS "comm,dso,symbol"
#define USUAL_BRANCH_KEYS "comm,dso_from,symbol_from,symbol_to,cycles"
#define USUAL_COLUMNS "overhead_children,overhead"

enum zoom_kind {
	ZOOM_PROCESS,
	ZOOM_THREAD,
	ZOOM_OBJECT,
	ZOOM_TIME,
};

struct zoom {
	enum zoom_kind kind;
	const char *value; // As --pid, --tid, --dsos or --time would take it.
	const char *label;
};

enum {
	MOST_ZOOMS = 16
};

struct view {
	struct input_settings input;
	char *const *more_paths; // Recordings besides the input's; ends with NULL, or is NULL.
	struct query query;
	struct grouping grouping;
	struct graph_settings graph;
	double percent_limit;
	struct annotation_options annotation;
	struct listing_options listing;

	const char *event;	       // NULL for the first that has samples.
	struct zoom zooms[MOST_ZOOMS]; // Each narrows those before it.
	size_t zoom_count;
};

// The innermost zoom of a kind, or NULL.
const struct zoom *view_zoom(const struct view *view, enum zoom_kind kind);
MUST_USE struct pdata_error *view_zoom_in(struct view *view, struct zoom zoom);
// Undo every zoom of a kind.
void view_zoom_out(struct view *view, enum zoom_kind kind);

// How the view's first recording is to be opened.
struct input_settings view_reading(const struct view *view);
// The same selection, and that of the zooms to a process and a thread.
struct selection view_selection(const struct view *view);
// In all that the browser can change.
bool is_same_reading(const struct input_settings *a, const struct input_settings *b);

// The process and the thread that the zooms leave; -1 for any.
struct thread view_thread(const struct view *view);

// The grouping with the zooms in it, but for time, which takes a new reading. Its condition is
// kept in `where`.
struct grouping view_grouping(const struct view *view, struct buffer *where);

// Append the command lines that print the table, the flame graph and one function's code.
void view_put_report_command(struct buffer *out, const struct view *view, bool with_callers);
void view_put_flame_command(struct buffer *out, const struct view *view);
void view_put_annotate_command(struct buffer *out, const struct view *view, const char *dso,
			       const char *function);
// Append the options of top that lead from the view that it started with to this one.
void view_put_top_options(struct buffer *out, const struct view *view, const struct view *first);
