#include "tools/browser/view.h"

#include <inttypes.h>

#include "format/text/text.h"

const struct zoom *view_zoom(const struct view *view, enum zoom_kind kind)
{
	for (size_t i = view->zoom_count; i--;)
		if (view->zooms[i].kind == kind)
			return &view->zooms[i];
	return NULL;
}

struct pdata_error *view_zoom_in(struct view *view, struct zoom zoom)
{
	if (!zoom.value || !zoom.label)
		return error_no_memory();
	if (view->zoom_count == MOST_ZOOMS)
		return error_remedy(
			error_new(ERROR_LIMIT, "zooms go %d deep, and no more", MOST_ZOOMS),
			"Zoom out with Esc.");
	view->zooms[view->zoom_count++] = zoom;
	return NULL;
}

void view_zoom_out(struct view *view, enum zoom_kind kind)
{
	size_t kept = 0;
	for (size_t i = 0; i < view->zoom_count; i++)
		if (view->zooms[i].kind != kind)
			view->zooms[kept++] = view->zooms[i];
	view->zoom_count = kept;
}

static const char *zoomed_or(const struct view *view, enum zoom_kind kind, const char *otherwise)
{
	const struct zoom *zoom = view_zoom(view, kind);
	return zoom ? zoom->value : otherwise;
}

struct input_settings view_reading(const struct view *view)
{
	struct input_settings settings = view->input;
	settings.selection.time = zoomed_or(view, ZOOM_TIME, settings.selection.time);
	return settings;
}

struct selection view_selection(const struct view *view)
{
	struct selection selection = view_reading(view).selection;
	selection.pids = zoomed_or(view, ZOOM_PROCESS, selection.pids);
	selection.tids = zoomed_or(view, ZOOM_THREAD, selection.tids);
	return selection;
}

bool is_same_reading(const struct input_settings *a, const struct input_settings *b)
{
	return a->path == b->path && a->selection.time == b->selection.time &&
	       a->selection.pids == b->selection.pids && a->selection.tids == b->selection.tids &&
	       a->stages.off_cpu == b->stages.off_cpu && a->stages.wall == b->stages.wall &&
	       a->stages.wakers == b->stages.wakers && a->stages.branches == b->stages.branches;
}

struct thread view_thread(const struct view *view)
{
	return (struct thread){(int32_t)strtol(zoomed_or(view, ZOOM_PROCESS, "-1"), NULL, 10),
			       (int32_t)strtol(zoomed_or(view, ZOOM_THREAD, "-1"), NULL, 10)};
}

static void add_condition(struct buffer *where, const char *field, const struct zoom *zoom)
{
	if (zoom)
		buffer_printf(where, "%s%s == %s", where->size ? " && " : "", field, zoom->value);
}

struct grouping view_grouping(const struct view *view, struct buffer *where)
{
	struct grouping grouping = view->grouping;
	grouping.keys = view->query.keys;
	grouping.columns = view->query.columns;
	grouping.dsos = zoomed_or(view, ZOOM_OBJECT, grouping.dsos);
	where->size = 0;
	if (grouping.where)
		buffer_printf(where, "(%s)", grouping.where);
	add_condition(where, "pid", view_zoom(view, ZOOM_PROCESS));
	add_condition(where, "tid", view_zoom(view, ZOOM_THREAD));
	grouping.where = where->size ? buffer_string(where) : NULL;
	return grouping;
}

static void put_flag(struct buffer *out, const char *flag, bool is_set)
{
	if (is_set)
		buffer_printf(out, " %s", flag);
}

static void put_value(struct buffer *out, const char *flag, const char *value)
{
	if (!value || !*value)
		return;
	buffer_printf(out, " %s ", flag);
	text_shell_word(out, value);
}

// Those of the options that are flags or texts, and have been given.
static void put_options(struct buffer *out, const struct option_spec *options, const void *settings)
{
	for (const struct option_spec *option = options; option->help; option++) {
		const void *member = (const char *)settings + option->offset;
		bool is_text = option->kind == OPTION_TEXT || option->kind == OPTION_PATH;
		const char *text = is_text ? *(const char *const *)member : NULL;
		if (text || (option->kind == OPTION_FLAG && *(const bool *)member))
			buffer_printf(out, " --%s%s", option->name,
				      !text		? ""
				      : option->implied ? "="
							: " ");
		if (text)
			text_shell_word(out, text);
	}
}

static void put_input(struct buffer *out, const struct view *view)
{
	put_value(out, "-i", view->input.path);
	for (char *const *path = view->more_paths; path && *path; path++) {
		buffer_put_byte(out, ' ');
		text_shell_word(out, *path);
	}
	put_options(out, lookup_options, &view->input);
	put_options(out, trace_options, &view->input);

	struct selection selection = view_selection(view);
	selection.events = view->event ?: selection.events;
	selection_describe(&selection, out);
}

void view_put_report_command(struct buffer *out, const struct view *view, bool with_callers)
{
	const struct query *query = &view->query;
	const struct grouping *grouping = &view->grouping;
	const char *usual_keys = view->input.stages.branches ? USUAL_BRANCH_KEYS : USUAL_KEYS;
	bool has_usual_columns = strcmp(query->columns, USUAL_COLUMNS) == 0;
	buffer_put_string(out, "pdata report --stdio");
	put_input(out, view);
	put_options(out, wait_options, &view->input);
	put_flag(out, "-b", view->input.stages.branches);
	put_flag(out, "--off-cpu", view->input.stages.off_cpu);
	put_flag(out, "--wall", view->input.stages.wall);
	put_flag(out, "--wakers", view->input.stages.wakers);
	if (strcmp(query->keys, usual_keys) != 0 || !has_usual_columns)
		put_value(out, "--sort", query->keys);
	put_value(out, "-F", has_usual_columns ? NULL : query->columns);
	put_value(out, "--dsos", zoomed_or(view, ZOOM_OBJECT, grouping->dsos));
	put_value(out, "--symbols", grouping->symbols);
	put_value(out, "--symbol-filter", grouping->search);
	put_flag(out, "--no-children", !grouping->children && !view->input.stages.branches);
	put_flag(out, "--hide-unresolved", grouping->only_known);
	put_flag(out, "--exclude-other", grouping->where);
	put_flag(out, "--group", grouping->joins_events);
	put_flag(out, "--inline", query->inlines);
	put_flag(out, "--no-inline", query->stacks && !query->unwound_inlines);
	put_flag(out, "--short-names", query->short_names);
	if (query->time_quantum)
		buffer_printf(out, " --time-quantum %" PRIu64 "ns", query->time_quantum);
	if (view->input.max_stack)
		buffer_printf(out, " --max-stack %" PRIu64, view->input.max_stack);
	if (view->percent_limit > 0)
		buffer_printf(out, " --percent-limit %g", view->percent_limit);
	put_value(out, "-g", with_callers ? "callee" : "none");
	put_flag(out, "--fold-recursion", with_callers && view->graph.folds_recursion);
}

void view_put_flame_command(struct buffer *out, const struct view *view)
{
	buffer_put_string(out, "pdata export -o flame.svg");
	put_input(out, view);
	put_options(out, wait_options, &view->input);
	put_flag(out, "--inline", view->query.inlines);
}

void view_put_annotate_command(struct buffer *out, const struct view *view, const char *dso,
			       const char *function)
{
	struct view of_code = *view;
	of_code.event = of_code.input.selection.parent = NULL; // A listing has every event.
	buffer_put_string(out, "pdata annotate --stdio");
	put_input(out, &of_code);
	put_flag(out, "--no-source", view->annotation.no_source);
	put_flag(out, "--xlated", view->annotation.bytecode);
	put_flag(out, "-M intel", view->annotation.syntax == SYNTAX_INTEL);
	put_flag(out, "--asm-raw", view->listing.bytes);
	put_flag(out, "--addresses", view->listing.addresses);
	put_flag(out, "-n", view->listing.samples);
	put_flag(out, "-l", view->listing.lines);
	put_flag(out, "--fold", view->listing.fold);
	put_value(out, "--dsos", dso);
	put_value(out, "--symbol", function);
}

void view_put_top_options(struct buffer *out, const struct view *view, const struct view *first)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	struct view zoomed = *view;
	zoomed.grouping.where = view->input.selection.where;
	struct grouping grouping = view_grouping(&zoomed, &text);
	buffer_put_string(out, " --stdio");
	put_value(out, "--where",
		  grouping.where != NULL && view->zoom_count ? grouping.where : NULL);
	put_value(out, "--dsos", grouping.dsos != first->grouping.dsos ? grouping.dsos : NULL);
	put_value(out, "--symbol-filter",
		  grouping.search != first->grouping.search ? grouping.search : NULL);
	put_flag(out, "-K", grouping.hides_kernel && !first->grouping.hides_kernel);
	put_flag(out, "-U", grouping.hides_user && !first->grouping.hides_user);
	put_flag(out, "--children", grouping.children && !first->grouping.children);
	// A single key could be taken for an order.
	text.size = 0;
	buffer_printf(&text, "%s%s", strchr(grouping.keys, ',') ? "" : "overhead,", grouping.keys);
	put_value(out, "--sort",
		  strcmp(grouping.keys, first->query.keys) ? buffer_string(&text) : NULL);
}
