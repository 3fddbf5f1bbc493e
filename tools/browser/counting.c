// From a view to its table, by way of the source and the engine.
#include "tools/browser/browser.h"

void counted_deinit(struct counted *counted)
{
	result_deinit(&counted->result);
	caveats_deinit(&counted->caveats);
}

void grouped_deinit(struct grouped *grouped)
{
	groups_deinit(&grouped->groups);
	buffer_deinit(&grouped->where);
}

void counted_guard(struct counted **counted)
{
	if (*counted)
		counted_deinit(*counted);
	free(HAND_OVER(*counted));
}

void grouped_guard(struct grouped **grouped)
{
	if (*grouped)
		grouped_deinit(*grouped);
	free(HAND_OVER(*grouped));
}

// Threads are told apart from the start, so that zooming to one reads nothing again.
struct pdata_error *browser_count(struct browser *browser, const struct view *view,
				  struct counted *ret)
{
	ret->result.query = view->query;
	ret->result.query.by_thread = true;
	return browser->source->count(browser->source, view, &ret->result, &ret->caveats);
}

static const struct named_event *event_of(const struct result *result, const struct view *view)
{
	const struct named_event *named = view->event ? result_event(result, view->event) : NULL;
	vector_for_each(event, &result->events)
		if (!named && event->samples)
			return event;
	return named ?: result->events.items;
}

struct pdata_error *grouped_build(struct grouped *grouped, const struct result *result,
				  const struct view *view)
{
	if (!result->events.count)
		return error_new(ERROR_NOT_FOUND, "there are no events");
	struct grouping grouping = view_grouping(view, &grouped->where);
	TRY(buffer_check(&grouped->where));
	TRY(groups_init(&grouped->groups, result, &grouping));
	TRY(groups_build(&grouped->groups, event_of(result, view)));
	grouped->shown = groups_move_light_last(&grouped->groups, view->percent_limit);
	return NULL;
}

// Whether a result can be grouped by these keys: it has their fields, or they follow from its rows.
static bool result_has_keys(const struct result *result, const struct view *view)
{
	AUTO(groups_deinit) struct groups groups = {0};
	struct result without_rows = *result;
	without_rows.rows.count = without_rows.frames.count = 0;
	AUTO(error_guard)
	struct pdata_error *error = groups_init(
		&groups, &without_rows,
		&(struct grouping){.keys = view->query.keys, .columns = view->query.columns});
	return !error;
}

static bool needs_count(const struct browser *browser, const struct view *view)
{
	struct input_settings old = view_reading(&browser->view), new = view_reading(view);
	return !browser->counted || !is_same_reading(&old, &new) ||
	       (view->query.stacks && !browser->counted->result.query.stacks) ||
	       !result_has_keys(&browser->counted->result, view);
}

static struct pdata_error *show_view(struct browser *browser, const struct view *view, bool counts)
{
	AUTO(counted_guard) struct counted *counted = counts ? calloc(1, sizeof(*counted)) : NULL;
	AUTO(grouped_guard) struct grouped *grouped = calloc(1, sizeof(*grouped));
	if (!grouped || (counts && !counted))
		return error_no_memory();
	if (counts)
		TRY(browser_count(browser, view, counted));
	TRY(grouped_build(grouped, &(counts ? counted : browser->counted)->result, view));

	outline_forget(&browser->outline);
	tree_deinit(&browser->flame.tree);
	grouped_guard(&browser->grouped);
	browser->grouped = HAND_OVER(grouped);
	if (counts) {
		counted_guard(&browser->counted);
		browser->counted = HAND_OVER(counted);
	}
	browser->view = *view;
	return browser->screen->update(browser);
}

struct pdata_error *browser_change(struct browser *browser, const struct view *view)
{
	struct view copy = *view;
	return show_view(browser, &copy, needs_count(browser, view));
}

struct pdata_error *browser_recount(struct browser *browser)
{
	struct view copy = browser->view;
	return show_view(browser, &copy, true);
}

struct pdata_error *browser_need_stacks(struct browser *browser)
{
	struct view view = browser->view;
	view.query.stacks = true;
	return browser->view.query.stacks ? NULL : browser_change(browser, &view);
}
