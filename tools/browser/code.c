#include "format/text/text.h"
#include "tools/browser/browser.h"
#include "tools/output/console.h"

void code_deinit(struct code_view *code)
{
	vector_deinit(&code->stops);
	functions_deinit(&code->sampled);
	vector_deinit(&code->versions.all);
	annotation_deinit(&code->annotation);
	buffer_deinit(&code->text);
	vector_deinit(&code->line_starts);
	vector_deinit(&code->instruction_starts);
	*code = (struct code_view){0};
}

static size_t line_count(const struct code_view *code)
{
	return code->line_starts.count - MIN(code->line_starts.count, 1);
}

static struct span line_text(const struct code_view *code, size_t line)
{
	const struct text_place *start = &code->line_starts.items[line];
	return span_of(code->text.data + start[0].at, start[1].at - start[0].at - strlen("\n"));
}

// That of the cursor's line, or else the next below it; NULL if there is none.
static const struct instruction *instruction_at_cursor(const struct code_view *code)
{
	size_t start = code->line_starts.items[code->scroll.cursor].at;
	size_t before = start ? vector_rank(&code->instruction_starts, at, start - 1) : 0;
	return before < code->annotation.instructions.count
		       ? &code->annotation.instructions.items[before]
		       : NULL;
}

static void move_to(struct code_view *code, const struct instruction *instruction)
{
	if (!instruction)
		return;
	size_t start =
		code->instruction_starts.items[instruction - code->annotation.instructions.items]
			.at;
	scroll_jump(&code->scroll, vector_rank(&code->line_starts, at, start) - 1);
}

// By heat and then by place: the first after `from`, or the last before it. NULL starts and ends
// the order, which has only the instructions with samples.
static const struct instruction *next_by_heat(const struct annotation *annotation,
					      const struct instruction *from, int direction)
{
	double limit = from ? annotation_share(annotation, from->tallies) : 0, most = 0;
	const struct instruction *best = NULL;
	vector_for_each(each, &annotation->instructions) {
		double heat = annotation_share(annotation, each->tallies);
		if (heat <= 0 ||
		    (limit > 0 && (COMPARE(limit, heat) ?: COMPARE(each, from)) != direction))
			continue;
		if (!best || (COMPARE(heat, most) ?: COMPARE(best, each)) == direction) {
			best = each;
			most = heat;
		}
	}
	return best;
}

static struct pdata_error *list_code(struct browser *browser)
{
	struct code_view *code = &browser->code;
	struct listing_options options = browser->view.listing;
	options.ascii = !console_takes_utf8();
	code->text.size = code->line_starts.count = 0;
	TRY(vector_resize(&code->instruction_starts, code->annotation.instructions.count));
	TRY(annotation_listing(&code->text, &code->annotation, &options,
			       code->instruction_starts.items));
	for (size_t at = 0; at <= code->text.size; at++)
		if (!at || code->text.data[at - 1] == '\n')
			TRY(vector_append(&code->line_starts, (struct text_place){at}));
	return NULL;
}

// The function of the last stop.
static struct pdata_error *build(struct browser *browser)
{
	struct code_view *code = &browser->code;
	const struct code_stop *stop = vector_last(&code->stops);
	struct annotation_options options = browser->view.annotation;
	options.totals = code->sampled.totals.items;
	options.branches = code->located.branches;
	const struct function *sampled = functions_find(&code->sampled, stop->symbol);
	AUTO(annotation_deinit) struct annotation annotation = {0};
	TRY(annotation_build(&annotation, code->located.profile->replay,
			     sampled ?: &(struct function){stop->object, stop->symbol}, &options));
	annotation_deinit(&code->annotation);
	code->annotation = annotation;
	annotation = (struct annotation){0};
	return list_code(browser);
}

// What the user asked for by name stays the list of versions, until a call leads elsewhere.
static struct pdata_error *find_versions(struct browser *browser)
{
	struct code_view *code = &browser->code;
	const struct code_stop *stop = vector_last(&code->stops);
	if (code->wanted && code->stops.count == 1)
		return code_find_versions(browser, code->wanted, code->wanted_dsos);
	return code_find_versions(browser, symbol_display_name(stop->object, stop->symbol),
				  object_is_kernel_generated(stop->object) ? NULL
									   : stop->object->name);
}

static struct pdata_error *show_last_stop(struct browser *browser)
{
	struct code_view *code = &browser->code;
	const struct annotation *annotation = &code->annotation;
	const struct code_stop *stop = vector_last(&code->stops);
	if (annotation->symbol != stop->symbol || annotation->object != stop->object) {
		TRY(build(browser));
		TRY(find_versions(browser));
		code->scroll = (struct scroll){0};
	}
	if (annotation->instructions.count)
		move_to(code, stop->offset == AT_HOTTEST
				      ? next_by_heat(annotation, NULL, 1)
						?: annotation->instructions.items
				      : annotation_find(annotation, stop->offset));
	return NULL;
}

static void note_cursor(struct code_view *code)
{
	const struct instruction *instruction =
		code->stops.count ? instruction_at_cursor(code) : NULL;
	if (instruction)
		vector_last(&code->stops)->offset = instruction->offset;
}

struct pdata_error *code_go_to(struct browser *browser, struct code_stop stop)
{
	struct code_view *code = &browser->code;
	note_cursor(code);
	TRY(vector_append(&code->stops, stop));
	struct pdata_error *error = show_last_stop(browser);
	if (error) {
		code->stops.count--;
		return error;
	}
	if (browser->screen != &code_screen)
		code->opened_from = browser->screen;
	browser->screen = &code_screen;
	return NULL;
}

static struct pdata_error *leave(struct browser *browser)
{
	browser->screen = browser->code.opened_from ?: &outline_screen;
	code_deinit(&browser->code);
	return browser->screen->update(browser);
}

static struct pdata_error *come_back(struct browser *browser)
{
	return --browser->code.stops.count ? show_last_stop(browser) : leave(browser);
}

static struct pdata_error *follow(struct browser *browser)
{
	struct code_view *code = &browser->code;
	const struct instruction *instruction = instruction_at_cursor(code);
	struct code_stop stop = *vector_last(&code->stops);
	if (instruction && instruction->jumps_to) {
		stop.offset = instruction->jumps_to->offset;
		return code_go_to(browser, stop);
	}
	if (instruction && instruction->kind == FLOW_RETURN) {
		while (code->stops.count > 1 && vector_last(&code->stops)[-1].symbol == stop.symbol)
			code->stops.count--;
		return come_back(browser);
	}
	if (!instruction || instruction->kind == FLOW_NEXT)
		return NULL;
	return instruction->target
		       ? code_follow_call(browser, instruction)
		       : error_new(ERROR_NOT_FOUND, "where this leads has no known name");
}

static size_t version_index(const struct code_view *code)
{
	vector_for_each(version, &code->versions.all)
		if (version->symbol == code->annotation.symbol)
			return version - code->versions.all.items;
	return code->versions.all.count;
}

static struct pdata_error *turn_to_next_version(struct browser *browser)
{
	struct code_view *code = &browser->code;
	if (code->versions.all.count < 2)
		return error_new(ERROR_NOT_FOUND, "the recording has one version of this function");
	const struct function *next =
		&code->versions.all.items[(version_index(code) + 1) % code->versions.all.count];
	*vector_last(&code->stops) = (struct code_stop){next->object, next->symbol, AT_HOTTEST};
	return show_last_stop(browser);
}

static struct pdata_error *search(struct browser *browser, const char *text)
{
	struct code_view *code = &browser->code;
	AUTO(buffer_deinit) struct buffer plain = {0};
	code->search = *text ? text : code->search;
	for (size_t i = 1; code->search && i <= line_count(code); i++) {
		size_t line = (code->scroll.cursor + i) % line_count(code), size;
		enum style style;
		plain.size = 0;
		for (struct span rest = line_text(code, line); rest.size;
		     rest = span_slice(rest, size ?: 1, rest.size))
			if (!(size = console_read_style(rest, &style)))
				buffer_put_byte(&plain, rest.data[0]);
		if (strcasestr(buffer_string(&plain), code->search)) {
			scroll_jump(&code->scroll, line);
			return NULL;
		}
	}
	return code->search ? error_new(ERROR_NOT_FOUND, "no line has '%s'", code->search) : NULL;
}

static bool *option_of(struct view *view, int key)
{
	const struct {
		int key;
		bool *option;
	} options[] = {
		{'s', &view->annotation.no_source}, {'x', &view->annotation.bytecode},
		{'c', &view->listing.fold},	    {'l', &view->listing.lines},
		{'b', &view->listing.bytes},	    {'o', &view->listing.addresses},
		{'t', &view->listing.samples},
	};
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].key == key)
			return options[i].option;
	return NULL;
}

static struct pdata_error *toggle(struct browser *browser, bool *option)
{
	struct code_view *code = &browser->code;
	*option = !*option;
	note_cursor(code);
	TRY(build(browser));
	code->scroll = (struct scroll){0};
	return option == &browser->view.listing.lines && *option ? NULL : show_last_stop(browser);
}

static struct pdata_error *press(struct browser *browser, int key, bool *is_taken)
{
	struct code_view *code = &browser->code;
	const struct annotation *annotation = &code->annotation;
	if (scroll_press(&code->scroll, key, line_count(code)))
		return NULL;
	bool *option = option_of(&browser->view, key);
	if (option)
		return toggle(browser, option);
	int direction = key == PRESS_BACK_TAB ? -1 : 1;
	switch (key) {
	case 'H':
		move_to(code, next_by_heat(annotation, NULL, 1));
		return NULL;
	case PRESS_TAB:
	case PRESS_BACK_TAB:
		move_to(code, next_by_heat(annotation, instruction_at_cursor(code), direction)
				      ?: next_by_heat(annotation, NULL, direction));
		return NULL;
	case PRESS_ENTER:
	case PRESS_RIGHT:
		return follow(browser);
	case PRESS_LEFT:
	case PRESS_ESCAPE:
		return come_back(browser);
	case 'q':
		browser->is_done = !code->opened_from;
		return leave(browser);
	case 'v':
		return turn_to_next_version(browser);
	case '/':
		return dialog_ask(&browser->dialog, "Search", "", search);
	case 'n':
		return search(browser, "");
	default:
		*is_taken = false;
		return NULL;
	}
}

// Only a live source brings new samples here. The cursor stays on its line.
static struct pdata_error *update(struct browser *browser)
{
	TRY(code_gather(browser));
	TRY(build(browser));
	browser->code.scroll.cursor =
		MIN(browser->code.scroll.cursor, line_count(&browser->code) - 1);
	return find_versions(browser);
}

// The heading of the listing scrolls away, so this line stays.
static void put_title(struct buffer *out, const struct code_view *code)
{
	const struct annotation *annotation = &code->annotation;
	uint64_t samples = annotation_sum(annotation, annotation->tallies).samples;
	text_unsigned(out, samples);
	buffer_printf(out, " sample%s", plural(samples));
	if (code->versions.all.count > 1 && version_index(code) < code->versions.all.count) {
		buffer_printf(out, ", version %zu of %zu (v)", version_index(code) + 1,
			      code->versions.all.count);
	}
	if (!object_put_interval(out, annotation->object, ", live")) {
		buffer_put_string(out, ", in ");
		text_safe_string(out, annotation->object->name);
	}
}

static struct pdata_error *draw(struct browser *browser, struct area area)
{
	struct code_view *code = &browser->code;
	AUTO(buffer_deinit) struct buffer title = {0};
	console_style(&title, STYLE_DIM);
	put_title(&title, code);
	area_take_line(&area, buffer_span(&title));
	size_t end = scroll_fit(&code->scroll, line_count(code), area.height);
	for (size_t line = code->scroll.top; line < end; line++)
		scroll_put(&code->scroll, area, line, line_text(code, line));
	return buffer_check(&title);
}

static void put_command(const struct browser *browser, const struct view *view, struct buffer *out)
{
	const struct annotation *annotation = &browser->code.annotation;
	const struct object *object = annotation->object;
	view_put_annotate_command(out, view,
				  object_is_kernel_generated(object) ? NULL : object->name,
				  annotation->name);
}

const struct screen code_screen = {
	"q back  ? help  H hottest  Tab next  Enter follow  Left return  s source",
	update,
	press,
	draw,
	put_command,
};
