// The frame around the screens, and the way that keys take: to a dialog, the screen, the choices
// that change the view, and last the source.
#include "tools/browser/browser.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "tools/browser/choices.h"
#include "tools/browser/help.h"
#include "tools/browser/progress.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"

// Where there are fewer lines, the trail and the command line give way.
enum {
	ROOMY_HEIGHT = 10
};

struct pdata_error *browser_open(struct browser *browser, struct source *source)
{
	*browser = (struct browser){source, .screen = &outline_screen};
	console_divert(progress_note);
	return terminal_enter();
}

void browser_close(struct browser *browser)
{
	terminal_leave();
	console_divert(NULL);
	dialog_close(&browser->dialog);
	code_deinit(&browser->code);
	flame_view_deinit(&browser->flame);
	outline_deinit(&browser->outline);
	grouped_guard(&browser->grouped);
	counted_guard(&browser->counted);
	interner_deinit(&browser->strings);
}

struct pdata_error *browser_warn(struct browser *browser)
{
	return caveats_warn(&browser->counted->caveats);
}

const char *browser_keep(struct browser *browser, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return text.failed ? NULL : interner_string(&browser->strings, buffer_span(&text));
}

struct pdata_error *browser_turn_to(struct browser *browser, const struct screen *screen)
{
	TRY(screen->update(browser));
	browser->screen = screen;
	return NULL;
}

static void put_warnings(struct buffer *out, struct browser *browser)
{
	AUTO(buffer_deinit) struct buffer messages = {0};
	caveats_describe(&browser->counted->caveats, &messages);
	console_put_held(out);
	for (size_t at = 0; at < messages.size && !messages.failed;) {
		const char *message = (const char *)messages.data + at;
		buffer_printf(out, "%s\n", message);
		at += strlen(message) + 1;
	}
}

static void put_command(struct buffer *out, const struct browser *browser)
{
	// The commands print every event that has samples, unless one is named.
	const struct named_event *shown = browser->grouped->groups.event;
	struct view view = browser->view;
	view.event = NULL;
	vector_for_each(event, &browser->counted->result.events)
		if (event != shown && event->samples && !view.grouping.joins_events)
			view.event = shown->name;
	if (source_is_live(browser->source))
		browser->source->put_command(browser->source, &view, out);
	else
		browser->screen->put_command(browser, &view, out);
}

static struct pdata_error *press_anywhere(struct browser *browser, int key)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	switch (key) {
	case '?':
	case 'h':
		help_put(&text, browser);
		return dialog_tell(&browser->dialog, "Keys", &text);
	case 'w':
		put_warnings(&text, browser);
		return dialog_tell(&browser->dialog, text.size ? "Warnings" : "No warnings", &text);
	case 'P':
		put_command(&text, browser);
		return dialog_tell(&browser->dialog, "This command prints the view", &text);
	case 'q':
		browser->is_done = true;
		return NULL;
	default:
		if (source_is_live(browser->source) && browser->source->press(browser->source, key))
			return NULL;
		return browser->screen == &code_screen ? NULL : choices_press(browser, key);
	}
}

struct pdata_error *browser_press(struct browser *browser, int key)
{
	browser->is_done |= key == PRESS_HANGUP;
	if (key == PRESS_HANGUP || key == PRESS_OTHER)
		return NULL;
	if (browser->dialog.title)
		return dialog_press(browser, key);
	bool is_taken = true;
	TRY(browser->screen->press(browser, key, &is_taken));
	return is_taken ? NULL : press_anywhere(browser, key);
}

// What a key could not do is told, and the browser goes on.
static struct pdata_error *press_and_tell(struct browser *browser, int key)
{
	progress_begin();
	AUTO(error_guard) struct pdata_error *error = browser_press(browser, key);
	progress_end();
	if (!error || error->code == ERROR_NO_MEMORY)
		return HAND_OVER(error);
	AUTO(buffer_deinit) struct buffer text = {0};
	buffer_printf(&text, "%s\n\n%s", error->message, error->remedy ?: "");
	return dialog_tell(&browser->dialog, "That cannot be shown", &text);
}

struct pdata_error *browser_take_keys(struct browser *browser, bool waits)
{
	int key = terminal_key(waits);
	if (key == PRESS_NONE)
		return NULL;
	for (; key != PRESS_NONE; key = terminal_key(false)) {
		TRY(press_and_tell(browser, key));
		if (browser->is_done)
			return NULL;
	}
	return browser_draw(browser);
}

static void put_summary(struct buffer *out, struct browser *browser)
{
	const struct groups *groups = &browser->grouped->groups;
	console_style(out, STYLE_BOLD);
	text_safe_string(out, groups->event->name);
	console_style(out, STYLE_PLAIN);
	buffer_put_string(out, ": ");
	if (source_is_live(browser->source)) {
		browser->source->put_summary(browser->source, groups, out);
	} else {
		buffer_printf(out, "%" PRIu64 " sample%s, %s", groups->total.samples,
			      plural(groups->total.samples),
			      groups->event->is_clock ? "" : "period ");
		cell_print(out, cell_number(groups->event->is_clock ? CELL_DURATION : CELL_UNSIGNED,
					    groups->total.period));
	}
	AUTO(buffer_deinit) struct buffer warnings = {0};
	put_warnings(&warnings, browser);
	console_style(out, STYLE_YELLOW);
	buffer_put_string(out, warnings.size ? "  (w shows warnings)" : "");
}

static void put_step(struct buffer *out, const char *kind, const char *label)
{
	console_style(out, STYLE_DIM);
	buffer_put_string(out, " > ");
	console_style(out, STYLE_CYAN);
	buffer_put_string(out, kind);
	text_safe_string(out, label);
}

static void put_trail(struct buffer *out, const struct browser *browser)
{
	static const char *const kinds[] = {
		[ZOOM_PROCESS] = "process ",
		[ZOOM_THREAD] = "thread ",
		[ZOOM_OBJECT] = "object ",
		[ZOOM_TIME] = "time ",
	};
	const struct view *view = &browser->view;
	console_style(out, STYLE_CYAN);
	buffer_put_string(out, "all");
	for (const struct zoom *zoom = view->zooms; zoom < view->zooms + view->zoom_count; zoom++)
		put_step(out, kinds[zoom->kind], zoom->label);
	if (view->grouping.hides_kernel)
		put_step(out, "kernel hidden", "");
	if (view->grouping.hides_user)
		put_step(out, "user hidden", "");
	if (view->grouping.search)
		put_step(out, "filter: ", view->grouping.search);
	vector_for_each(stop, &browser->code.stops)
		if (stop == browser->code.stops.items || stop->symbol != stop[-1].symbol)
			put_step(out, "", symbol_display_name(stop->object, stop->symbol));
}

static void take_last_line(struct area *area, struct span text)
{
	area->height -= MIN(area->height, 1);
	terminal_put((struct area){area->row + area->height, 0, 1, area->width}, 0, text,
		     LOOK_PLAIN);
}

// On two lines at most, parted at a space.
static void draw_command(struct area *area, const struct browser *browser)
{
	AUTO(buffer_deinit) struct buffer command = {0};
	AUTO(buffer_deinit) struct buffer line = {0};
	put_command(&command, browser);
	size_t room = area->width - MIN(area->width, strlen("$ "));
	const uint8_t *space = command.size > room ? memrchr(command.data, ' ', room + 1) : NULL;
	size_t first = space ? (size_t)(space - command.data) : command.size;
	for (int is_second = first < command.size; is_second >= 0; is_second--) {
		line.size = 0;
		console_style(&line, STYLE_DIM);
		buffer_put_string(&line, is_second ? "  " : "$ ");
		text_fitted(&line,
			    span_slice(buffer_span(&command), is_second ? first + 1 : 0,
				       is_second ? command.size : first),
			    room, false);
		take_last_line(area, buffer_span(&line));
	}
}

struct pdata_error *browser_draw(struct browser *browser)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	struct area area = terminal_area();
	bool is_roomy = area.height >= ROOMY_HEIGHT;
	terminal_clear();
	put_summary(&line, browser);
	area_take_line(&area, buffer_span(&line));
	line.size = 0;
	if (is_roomy) {
		put_trail(&line, browser);
		area_take_line(&area, buffer_span(&line));
		line.size = 0;
	}

	if (browser->dialog.title)
		dialog_put_hints(&line, &browser->dialog, area.width);
	else
		buffer_put_string(&line, browser->screen->hints);
	take_last_line(&area, buffer_span(&line));
	if (dialog_covers_screen(&browser->dialog)) {
		TRY(dialog_draw(&browser->dialog, area));
	} else {
		if (is_roomy)
			draw_command(&area, browser);
		TRY(browser->screen->draw(browser, area));
	}
	terminal_show();
	return buffer_check(&line);
}
