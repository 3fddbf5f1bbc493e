#include "tools/browser/choices.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "tools/browser/zooms.h"

static struct pdata_error *take_filter(struct browser *browser, const char *text)
{
	struct view view = browser->view;
	view.grouping.search = *text ? text : NULL;
	return browser_change(browser, &view);
}

static struct pdata_error *take_keys(struct browser *browser, const char *text)
{
	struct view view = browser->view;
	view.query.keys =
		*text == '+' ? browser_keep(browser, "%s,%s", view.query.keys, text + 1) : text;
	if (!view.query.keys)
		return error_no_memory();
	return *text ? browser_change(browser, &view) : NULL;
}

static struct pdata_error *offer_keys(struct browser *browser)
{
	static const char *const of_samples[] = {
		USUAL_KEYS, "object,symbol", "symbol",	       "dso", "comm",
		"pid",	    "tid",	     "symbol,srcline", NULL,
	};
	static const char *const of_branches[] = {
		USUAL_BRANCH_KEYS, "symbol_from,symbol_to", "dso_from,dso_to", "symbol_to", NULL,
	};
	struct view view = browser->view;
	dialog_open_menu(&browser->dialog, "Make a line of each");
	for (const char *const *keys = view.input.stages.branches ? of_branches : of_samples; *keys;
	     keys++) {
		view.query.keys = *keys;
		TRY(dialog_add(&browser->dialog, (struct menu_item){.view = &view}, "%s", *keys));
	}
	struct menu_item other = {.question = "Keys, or +KEY", .answer = take_keys};
	return dialog_add(&browser->dialog, other,
			  "Type any fields; `pdata report --help` lists them");
}

static struct pdata_error *view_of_event(struct browser *browser, const struct named_event *event,
					 struct view *ret)
{
	*ret = browser->view;
	ret->event = browser_keep(browser, "%s", event->name);
	return ret->event ? NULL : error_no_memory();
}

static struct pdata_error *offer_stages(struct browser *browser, const char *label, bool off_cpu,
					bool wall, bool branches)
{
	struct view view = browser->view;
	struct stage_options *stages = &view.input.stages;
	if ((stages->off_cpu || (stages->wakers && !stages->wall)) == off_cpu &&
	    stages->wall == wall && stages->branches == branches)
		return NULL;
	if (stages->branches != branches) {
		view.query.keys = branches ? USUAL_BRANCH_KEYS : USUAL_KEYS;
		view.query.stacks = view.grouping.children = !branches;
	}
	stages->off_cpu = off_cpu;
	stages->wall = wall;
	stages->wakers &= off_cpu || wall;
	stages->branches = branches;
	view.event = NULL;
	return dialog_add(&browser->dialog, (struct menu_item){.view = &view}, "%s", label);
}

static struct pdata_error *offer_events(struct browser *browser)
{
	dialog_open_menu(&browser->dialog, "Count");
	vector_for_each(event, &browser->counted->result.events) {
		struct view view;
		TRY(view_of_event(browser, event, &view));
		if (event->samples || event == browser->grouped->groups.event)
			TRY(dialog_add(&browser->dialog, (struct menu_item){.view = &view},
				       "%s (%" PRIu64 " sample%s)", event->name, event->samples,
				       plural(event->samples)));
	}
	if (source_is_live(browser->source))
		return NULL;
	TRY(offer_stages(browser, "The samples as they were recorded", false, false, false));
	TRY(offer_stages(browser, "Off-CPU time", true, false, false));
	TRY(offer_stages(browser, "Wall time, on and off the CPU", false, true, false));
	return offer_stages(browser, "Branches", false, false, true);
}

// Where there is no other, the menu shows what else can be counted.
static struct pdata_error *turn_to_next_event(struct browser *browser, bool goes_back)
{
	const struct result *result = &browser->counted->result;
	size_t count = result->events.count;
	size_t index = browser->grouped->groups.event - result->events.items;
	for (size_t steps = 1; steps < count; steps++) {
		const struct named_event *event =
			&result->events
				 .items[(index + (goes_back ? count - steps : steps)) % count];
		if (!event->samples)
			continue;
		struct view view;
		TRY(view_of_event(browser, event, &view));
		return browser_change(browser, &view);
	}
	return offer_events(browser);
}

static struct pdata_error *offer_actions(struct browser *browser)
{
	const struct view *view = &browser->view;
	const struct {
		int key;
		const char *label;
		bool is_offered;
	} actions[] = {
		{'a', "Annotate the function", true},
		{'+', "Unfold or fold its callers and callees", browser->screen == &outline_screen},
		{'t', view_zoom(view, ZOOM_THREAD) ? "Zoom out of the thread" : "Zoom to a thread",
		 true},
		{'p',
		 view_zoom(view, ZOOM_PROCESS) ? "Zoom out of the process" : "Zoom to a process",
		 true},
		{'d',
		 view_zoom(view, ZOOM_OBJECT) ? "Zoom out of the object" : "Zoom to its object",
		 true},
		{'T', "Zoom to a range of time", !source_is_live(browser->source)},
		{'s', "Choose the keys", true},
		{'v', "Choose what is counted", true},
		{'F', "Switch between the table and the flame graph", true},
	};
	dialog_open_menu(&browser->dialog, "Do");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (actions[i].is_offered)
			TRY(dialog_add(&browser->dialog, (struct menu_item){.key = actions[i].key},
				       "%s", actions[i].label));
	return NULL;
}

static struct pdata_error *annotate_chosen(struct browser *browser)
{
	uint32_t frame;
	const char *name =
		browser->screen == &outline_screen ? outline_function_name(browser) : NULL;
	if (name)
		return code_open_name(browser, name);
	bool has_symbol = browser->screen != &outline_screen || outline_is_on_function(browser);
	if (has_symbol && browser->screen->chosen_frame(browser, &frame))
		return code_open_frame(browser, frame);
	return error_remedy(error_new(ERROR_USAGE, "this line is not of one function"),
			    "Choose keys that have symbol, with s.");
}

// Gives whether the key is one that only changes a setting.
static bool adjust(struct view *view, int key, bool is_live)
{
	struct grouping *grouping = &view->grouping;
	if (key == 'c' && !view->input.stages.branches) {
		grouping->children = !grouping->children;
		view->query.stacks |= grouping->children;
	} else if (key == 'r') {
		view->graph.folds_recursion = !view->graph.folds_recursion;
	} else if (key == 'K' && is_live) {
		grouping->hides_kernel = !grouping->hides_kernel;
	} else if (key == 'U' && is_live) {
		grouping->hides_user = !grouping->hides_user;
	} else if ((key == PRESS_ESCAPE || key == PRESS_LEFT) && grouping->search) {
		grouping->search = NULL;
	} else if ((key == PRESS_ESCAPE || key == PRESS_LEFT) && view->zoom_count) {
		view->zoom_count--;
	} else {
		return false;
	}
	return true;
}

struct pdata_error *choices_press(struct browser *browser, int key)
{
	struct view view = browser->view;
	switch (key) {
	case PRESS_ENTER:
	case 'm':
		return offer_actions(browser);
	case 'a':
		return annotate_chosen(browser);
	case 't':
		return zoom_to_task(browser, ZOOM_THREAD);
	case 'p':
		return zoom_to_task(browser, ZOOM_PROCESS);
	case 'd':
		return zoom_to_object(browser);
	case 'T':
		return zoom_to_time(browser);
	case '/':
		return dialog_ask(&browser->dialog, "Filter", "", take_filter);
	case 's':
		return offer_keys(browser);
	case 'v':
		return offer_events(browser);
	case PRESS_TAB:
	case PRESS_BACK_TAB:
		return turn_to_next_event(browser, key == PRESS_BACK_TAB);
	case 'F':
		TRY(browser_need_stacks(browser));
		return browser_turn_to(browser, browser->screen == &flame_screen ? &outline_screen
										 : &flame_screen);
	default:
		return adjust(&view, key, source_is_live(browser->source))
			       ? browser_change(browser, &view)
			       : NULL;
	}
}
