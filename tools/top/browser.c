#include "tools/top/browser.h"

#include "format/text/text.h"
#include "tools/output/console.h"

// The summary and the hints. The table has its titles too.
enum {
	FIXED_LINES = 2
};

static const char *const help[] = {
	"",
	"Everywhere",
	"  arrows, j, k, PgUp, PgDn, Home, End   move",
	"  f            freeze the screen, or let it go on",
	"  z            start each refresh from zero, or let old samples decay",
	"  q            go back, or quit",
	"",
	"In the table",
	"  Enter, a     annotate the selected function",
	"  s            sort by overhead, symbol or object",
	"  /            filter by symbol or object; Esc clears the filter",
	"  K, U         hide kernel or user functions",
	"  e, Tab       show the next event",
	"",
	"In an annotation",
	"  H            go to the hottest instruction",
	"  c            fold the cold stretches",
	"  s, l         source lines, and a summary by line",
	"  x            BPF bytecode",
	"  b, o, n      bytes, addresses, and counts of samples",
};

void browser_deinit(struct browser *browser)
{
	ranking_deinit(&browser->ranking);
	viewer_deinit(&browser->viewer);
}

static unsigned body_height(void)
{
	unsigned rows = terminal_size().rows;
	return rows - MIN(rows, FIXED_LINES);
}

// The selection follows its function from row to row, unless it is at the top.
static struct pdata_error *rank(struct browser *browser)
{
	struct ranking *ranking = &browser->ranking;
	struct ranked was =
		browser->selected ? ranking->rows.items[browser->selected] : (struct ranked){0};
	TRY(ranking_build(ranking, &browser->sampler->heat, &browser->options));
	browser->selected = 0;
	vector_for_each(row, &ranking->rows)
		if (was.name && row->symbol == was.symbol && row->object == was.object)
			browser->selected = row - ranking->rows.items;
	return NULL;
}

void browser_forget(struct browser *browser)
{
	browser->ranking.rows.count = browser->selected = 0;
	browser->annotating = false;
	browser->message = (struct shortfall){0};
}

struct pdata_error *browser_update(struct browser *browser)
{
	TRY(rank(browser));
	return browser->annotating ? viewer_update(&browser->viewer, browser->sampler) : NULL;
}

static struct pdata_error *annotate_selected(struct browser *browser)
{
	if (!browser->ranking.rows.count)
		return NULL;
	const struct ranked *row = &browser->ranking.rows.items[browser->selected];
	if (!row->symbol) {
		if (row->object)
			browser->message = object_shortfall(row->object, NEED_NAMES);
		if (!browser->message.cause)
			browser->message.cause = "these samples are in no known function";
		return NULL;
	}
	browser->viewer.object = row->object;
	browser->viewer.symbol = row->symbol;
	TRY(viewer_update(&browser->viewer, browser->sampler));
	viewer_go_to_hottest(&browser->viewer, body_height());
	browser->annotating = true;
	return NULL;
}

static void edit_filter(struct browser *browser, int key)
{
	size_t size = strlen(browser->filter);
	if (key == KEY_ESCAPE)
		size = 0;
	else if (key == KEY_BACKSPACE && size)
		size--;
	else if (key >= ' ' && key < KEY_BACKSPACE && size < LONGEST_FILTER)
		browser->filter[size++] = key;
	browser->filter[size] = '\0';
	browser->options.filter = browser->filter;
	browser->typing = key != KEY_ESCAPE && key != KEY_ENTER;
}

// Gives whether the key changed what is to be ranked.
static bool change_options(struct browser *browser, int key)
{
	struct ranking_options *options = &browser->options;
	if (browser->typing || key == KEY_ESCAPE) {
		edit_filter(browser, key);
	} else if (key == '/') {
		edit_filter(browser, KEY_ESCAPE);
		browser->typing = true;
	} else if (key == 's') {
		options->order = (options->order + 1) % RANKING_ORDERS;
	} else if (key == 'e' || key == '\t') {
		options->event = (options->event + 1) % browser->sampler->recording.events.count;
	} else if (key == 'K') {
		options->hide_kernel = !options->hide_kernel;
	} else if (key == 'U') {
		options->hide_user = !options->hide_user;
	} else {
		return false;
	}
	return true;
}

static struct pdata_error *press_in_table(struct browser *browser, int key)
{
	if (change_options(browser, key))
		return rank(browser);
	if (key == KEY_ENTER || key == KEY_RIGHT || key == 'a')
		return annotate_selected(browser);
	browser->done = key == 'q';
	browser->selected = position_after_key(key, browser->selected, browser->ranking.rows.count,
					       body_height());
	return NULL;
}

struct pdata_error *browser_press(struct browser *browser, int key)
{
	browser->message = (struct shortfall){0};
	if (browser->typing && key != KEY_HANGUP)
		return press_in_table(browser, key);

	if (key == KEY_HANGUP)
		browser->done = true;
	else if (browser->helping || key == 'h' || key == '?')
		browser->helping = !browser->helping;
	else if (key == 'f')
		browser->frozen = !browser->frozen;
	else if (key == 'z')
		browser->zeroing = !browser->zeroing;
	else if (!browser->annotating)
		return press_in_table(browser, key);
	else if (key == 'q' || key == KEY_ESCAPE || key == KEY_LEFT)
		browser->annotating = false;
	else
		return viewer_press(&browser->viewer, browser->sampler, key, body_height());
	return NULL;
}

static void draw_summary(struct buffer *out, const struct browser *browser)
{
	static const char *const orders[] = {
		[BY_OVERHEAD] = "", [BY_SYMBOL] = "  by symbol", [BY_OBJECT] = "  by object"};
	const struct ranking_options *options = &browser->options;
	ranking_put_summary(out, &browser->ranking, browser->sampler, options->event,
			    browser->seconds);
	console_style(out, STYLE_CYAN);
	buffer_printf(out, "%s%s%s%s%s", orders[options->order],
		      options->hide_kernel ? "  kernel hidden" : "",
		      options->hide_user ? "  user hidden" : "",
		      browser->zeroing ? "  zeroing" : "", browser->frozen ? "  frozen" : "");
	if (browser->annotating) {
		buffer_put_string(out, "  ");
		text_safe_string(
			out, symbol_display_name(browser->viewer.object, browser->viewer.symbol));
	} else if (options->filter && *options->filter) {
		buffer_put_string(out, "  filter: ");
		text_safe_string(out, options->filter);
	}
	frame_end_line(out);
}

static void draw_table(struct buffer *out, struct browser *browser, unsigned height)
{
	if (height < 2)
		return;
	ranking_put_titles(out, &browser->ranking);
	frame_end_line(out);
	height--;

	browser->top = MIN(browser->top, browser->selected);
	if (browser->selected >= browser->top + height)
		browser->top = browser->selected + 1 - height;
	size_t end = MIN(browser->top + height, browser->ranking.rows.count);
	for (size_t row = browser->top; row < end; row++) {
		if (row == browser->selected)
			frame_highlight_line(out);
		ranking_put_row(out, &browser->ranking, row, row != browser->selected);
		frame_end_line(out);
	}
}

static void draw_help(struct buffer *out, unsigned height)
{
	for (size_t line = 0; line < MIN(height, ARRAY_SIZE(help)); line++) {
		buffer_put_string(out, help[line]);
		frame_end_line(out);
	}
}

static void draw_hints(struct buffer *out, const struct browser *browser)
{
	if (browser->typing) {
		buffer_printf(out, "/%s_", browser->filter);
		return;
	}
	console_style(out, browser->message.cause ? STYLE_YELLOW : STYLE_DIM);
	if (browser->message.cause) {
		text_safe_string(out, browser->message.cause);
		buffer_put_string(out, browser->message.remedy ? ". " : "");
		text_safe_string(out, browser->message.remedy);
	} else if (browser->helping) {
		buffer_put_string(out, "Any key goes back");
	} else if (browser->annotating) {
		buffer_put_string(
			out, "q back  H hottest  c fold  s source  l lines  x bytecode  ? help");
	} else {
		buffer_put_string(out,
				  "q quit  Enter annotate  s sort  / filter  f freeze  ? help");
	}
	console_style(out, STYLE_PLAIN);
}

void browser_draw(struct buffer *out, struct browser *browser)
{
	frame_begin(out);
	draw_summary(out, browser);
	if (browser->helping)
		draw_help(out, body_height());
	else if (browser->annotating)
		viewer_draw(out, &browser->viewer, body_height());
	else
		draw_table(out, browser, body_height());
	frame_last_line(out, terminal_size());
	draw_hints(out, browser);
}
