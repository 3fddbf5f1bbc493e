#include "tools/browser/zooms.h"

#include "format/text/text.h"
#include "tools/output/table.h"

enum {
	MOST_TASKS = 1000,
	MOST_PARTS = 18, // As many as 24 lines have room for.
	BAR_WIDTH = 30,
};

static struct pdata_error *zoom_in(struct browser *browser, struct zoom zoom)
{
	struct view view = browser->view;
	TRY(view_zoom_in(&view, zoom));
	return browser_change(browser, &view);
}

static struct pdata_error *zoom_out(struct browser *browser, enum zoom_kind kind)
{
	struct view view = browser->view;
	view_zoom_out(&view, kind);
	return browser_change(browser, &view);
}

PRINTF_LIKE(3, 4)
static struct pdata_error *offer(struct browser *browser, struct zoom zoom, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer label = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&label, format, arguments);
	va_end(arguments);
	struct view view = browser->view;
	TRY(view_zoom_in(&view, zoom));
	return dialog_add(&browser->dialog, (struct menu_item){.view = &view}, "%s",
			  buffer_string(&label));
}

// The view's samples by other keys, with no line hidden.
static struct view view_by(const struct browser *browser, const char *keys)
{
	struct view view = browser->view;
	view.query.keys = keys;
	view.query.columns = "overhead";
	view.grouping = (struct grouping){.where = view.grouping.where};
	view.event = browser->grouped->groups.event->name;
	view.percent_limit = 0;
	view_zoom_out(&view, ZOOM_OBJECT);
	return view;
}

// Whether a thread could have had a part in the line at the cursor.
static bool suits_line(const struct browser *browser, const struct thread *thread)
{
	const struct groups *groups = &browser->grouped->groups;
	const struct group *line =
		browser->screen == &outline_screen ? outline_group(browser) : NULL;
	if (!line)
		return true;
	const struct result *result = groups->result;
	const struct thread *own = &result->threads.items[result->rows.items[line->row].thread];
	return (!groups_key(groups, "comm") || strcmp(thread->comm, own->comm) == 0) &&
	       (!groups_key(groups, "pid") || thread->pid == own->pid) &&
	       (!groups_key(groups, "tid") || thread->tid == own->tid);
}

struct pdata_error *zoom_to_task(struct browser *browser, enum zoom_kind kind)
{
	if (view_zoom(&browser->view, kind))
		return zoom_out(browser, kind);
	const struct result *result = &browser->counted->result;
	bool is_thread = kind == ZOOM_THREAD;
	AUTO(grouped_deinit) struct grouped tasks = {0};
	AUTO(table_deinit) struct table suitable = {0};
	struct view by_task = view_by(browser, is_thread ? "tid" : "pid");
	TRY(grouped_build(&tasks, result, &by_task));
	vector_for_each(thread, &result->threads)
		if (suits_line(browser, thread))
			TRY(table_set(&suitable, is_thread ? thread->tid : thread->pid, 0));

	struct dialog *menu = &browser->dialog;
	dialog_open_menu(menu, is_thread ? "Zoom to a thread" : "Zoom to a process");
	for (size_t rank = 0; rank < tasks.shown && menu->items.count < MOST_TASKS; rank++) {
		const struct group *task = groups_ranked(&tasks.groups, rank);
		const struct thread *thread = &result->threads.items[task->thread];
		int32_t id = is_thread ? thread->tid : thread->pid;
		if (id < 0 || !table_find(&suitable, id))
			continue;
		struct zoom zoom = {kind, browser_keep(browser, "%d", id),
				    browser_keep(browser, "%s %d", thread->comm, id)};
		TRY(offer(browser, zoom, "%6.2f%%  %s",
			  tally_percent(task->self, tasks.groups.total), zoom.label ?: ""));
	}
	if (!menu->items.count)
		return error_new(ERROR_NOT_FOUND, "no sample here tells its thread");
	return menu->items.count == 1 ? dialog_choose(browser, 0) : NULL;
}

struct pdata_error *zoom_to_object(struct browser *browser)
{
	uint32_t frame;
	if (view_zoom(&browser->view, ZOOM_OBJECT))
		return zoom_out(browser, ZOOM_OBJECT);
	if (!browser->screen->chosen_frame(browser, &frame))
		return error_remedy(error_new(ERROR_USAGE, "this line is not of one object"),
				    "Choose keys that have dso or symbol, with s.");
	const char *dso = browser_keep(browser, "%s",
				       named_frame_function(&browser->counted->result, frame)->dso);
	return zoom_in(browser, (struct zoom){ZOOM_OBJECT, dso, dso});
}

static struct pdata_error *take_range(struct browser *browser, const char *text)
{
	return *text ? zoom_in(browser, (struct zoom){ZOOM_TIME, text, text}) : NULL;
}

// The least of 1, 2, 5, 10, 20 and so on that cuts a length into few enough parts.
static uint64_t round_step(uint64_t length)
{
	for (uint64_t power = 1;; power *= 10)
		for (uint64_t step = power; step <= 5 * power;
		     step += step == power ? power : 3 * power)
			if (length / step + 2 <= MOST_PARTS)
				return step;
}

// With as many decimals as the step has.
static const char *keep_seconds(struct browser *browser, uint64_t time, uint64_t step)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	text_seconds(&text, time, 9);
	for (; step % 10 == 0 && text.size > 2 && text.data[text.size - 2] != '.'; step /= 10)
		text.size--;
	return browser_keep(browser, "%s", buffer_string(&text)) ?: "";
}

static struct pdata_error *offer_parts(struct browser *browser, struct groups *parts, uint64_t step)
{
	double most = 0;
	vector_for_each(part, &parts->list)
		most = MAX(most, tally_share(part->self, parts->total));
	for (size_t rank = 0; rank < parts->ranking.count; rank++) {
		const struct group *part = groups_ranked(parts, rank);
		uint64_t start = groups_cell(parts, part, groups_key(parts, "time")).number;
		const char *first = keep_seconds(browser, start, step);
		struct zoom zoom = {
			ZOOM_TIME,
			browser_keep(browser, "%s,%s", first,
				     keep_seconds(browser, start + step - 1, 1)),
			browser_keep(browser, "%s to %s", first,
				     keep_seconds(browser, start + step, step)),
		};
		double share = tally_share(part->self, parts->total);
		char bar[BAR_WIDTH];
		memset(bar, '#', sizeof(bar));
		TRY(offer(browser, zoom, "%s  %6.2f%%  %.*s", zoom.label ?: "", 100 * share,
			  most > 0 ? (int)(share / most * BAR_WIDTH) : 0, bar));
	}
	return NULL;
}

struct pdata_error *zoom_to_time(struct browser *browser)
{
	if (source_is_live(browser->source))
		return error_remedy(
			error_new(ERROR_USAGE, "top keeps no times"),
			"Record with `pdata capture`, and open that with `pdata report`.");
	AUTO(counted_deinit) struct counted counted = {0};
	AUTO(grouped_deinit) struct grouped parts = {0};
	struct view by_time = view_by(browser, "time");
	const struct result *result = &browser->counted->result;
	by_time.query = (struct query){by_time.query.keys, by_time.query.columns,
				       .time_quantum = round_step(result->duration)};
	TRY(browser_count(browser, &by_time, &counted));
	TRY(grouped_build(&parts, &counted.result, &by_time));

	dialog_open_menu(&browser->dialog, "Zoom to a range of time, in seconds");
	TRY(offer_parts(browser, &parts.groups, by_time.query.time_quantum));
	struct menu_item other = {.question = "From,to in seconds, or 10%-20%",
				  .answer = take_range};
	return dialog_add(&browser->dialog, other, "Type a range");
}
