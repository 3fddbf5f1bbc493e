#include "tools/browser/dialog.h"

#include "format/text/text.h"
#include "tools/browser/browser.h"
#include "tools/output/console.h"

void dialog_close(struct dialog *dialog)
{
	buffer_deinit(&dialog->text);
	vector_deinit(&dialog->items);
	arena_deinit(&dialog->arena);
	*dialog = (struct dialog){0};
}

void dialog_open_menu(struct dialog *dialog, const char *title)
{
	dialog_close(dialog);
	dialog->title = title;
}

struct pdata_error *dialog_tell(struct dialog *dialog, const char *title, struct buffer *text)
{
	dialog_open_menu(dialog, title);
	dialog->text = *text;
	*text = (struct buffer){0};
	return buffer_check(&dialog->text);
}

struct pdata_error *dialog_ask(struct dialog *dialog, const char *question, const char *start,
			       answer_fn *answer)
{
	dialog_open_menu(dialog, question);
	dialog->answer = answer;
	buffer_put_string(&dialog->text, start);
	return buffer_check(&dialog->text);
}

struct pdata_error *dialog_add(struct dialog *dialog, struct menu_item item, const char *label, ...)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	va_list arguments;
	va_start(arguments, label);
	buffer_vprintf(&text, label, arguments);
	va_end(arguments);
	TRY(buffer_check(&text));
	bool has_view = item.view;
	item.label = arena_printf(&dialog->arena, "%s", buffer_string(&text));
	if (has_view)
		item.view = arena_copy(&dialog->arena, span_of(item.view, sizeof(*item.view)));
	if (!item.label || (has_view && !item.view))
		return error_no_memory();
	return vector_append(&dialog->items, item);
}

// What it leads to may open another.
static struct dialog take_dialog(struct browser *browser)
{
	struct dialog taken = browser->dialog;
	browser->dialog = (struct dialog){0};
	return taken;
}

struct pdata_error *dialog_choose(struct browser *browser, size_t index)
{
	AUTO(dialog_close) struct dialog menu = take_dialog(browser);
	const struct menu_item *item = &menu.items.items[index];
	if (item->key)
		return browser_press(browser, item->key);
	if (item->view)
		return browser_change(browser, item->view);
	return dialog_ask(&browser->dialog, item->question, "", item->answer);
}

static bool continues_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

static struct pdata_error *press_in_question(struct browser *browser, int key)
{
	struct buffer *text = &browser->dialog.text;
	if (key == PRESS_ENTER) {
		AUTO(dialog_close) struct dialog question = take_dialog(browser);
		const char *answer = browser_keep(browser, "%s", buffer_string(&question.text));
		return answer ? question.answer(browser, answer) : error_no_memory();
	}
	if (key == PRESS_ESCAPE)
		dialog_close(&browser->dialog);
	else if (key == ('U' & 0x1f))
		text->size = 0;
	else if (key == PRESS_BACKSPACE)
		while (text->size && continues_character(text->data[--text->size]))
			continue;
	else if (key >= ' ' && key <= UINT8_MAX)
		buffer_put_byte(text, key);
	return buffer_check(text);
}

struct pdata_error *dialog_press(struct browser *browser, int key)
{
	struct dialog *dialog = &browser->dialog;
	if (dialog->answer)
		return press_in_question(browser, key);
	if (scroll_press(&dialog->scroll, key, dialog->items.count ?: dialog->line_count))
		return NULL;
	vector_for_each(item, &dialog->items) {
		size_t index = item - dialog->items.items;
		bool chooses = key == PRESS_ENTER || key == PRESS_RIGHT;
		if (item->key == key || (chooses && index == dialog->scroll.cursor))
			return dialog_choose(browser, index);
	}
	if (!dialog->items.count || key == 'q' || key == PRESS_ESCAPE || key == PRESS_LEFT)
		dialog_close(dialog);
	return NULL;
}

// Cut off the front of a safe line what fits, at a space if there is one.
static struct span take_wrapped(struct span *rest, unsigned width)
{
	size_t size = 0, fits = 0;
	for (unsigned used = 0; size < rest->size && used < MAX(width, 1); used++) {
		while (++size < rest->size && continues_character(rest->data[size]))
			continue;
		if (size == rest->size || rest->data[size] == ' ')
			fits = size;
	}
	struct span line = span_of(rest->data, fits ?: size);
	*rest = span_slice(*rest, fits ? fits + 1 : size, rest->size);
	return line;
}

// Its cursor is the first line on the screen.
static struct pdata_error *draw_text(struct dialog *dialog, struct area area)
{
	AUTO(buffer_deinit) struct buffer safe = {0};
	size_t count = 0, top = dialog->scroll.cursor;
	for (const char *at = buffer_string(&dialog->text); *at;) {
		size_t size = strcspn(at, "\n");
		safe.size = 0;
		text_safe(&safe, span_of(at, size));
		at += size + !!at[size];
		struct span rest = buffer_span(&safe);
		do {
			struct span line = take_wrapped(&rest, area.width);
			if (count++ >= top)
				terminal_put(area, count - 1 - top, line, LOOK_PLAIN);
		} while (rest.size);
	}
	dialog->scroll.height = area.height;
	dialog->line_count = count - MIN(count, area.height) + 1;
	return buffer_check(&safe);
}

struct pdata_error *dialog_draw(struct dialog *dialog, struct area area)
{
	AUTO(buffer_deinit) struct buffer line = {0};
	console_style(&line, STYLE_BOLD);
	buffer_put_string(&line, dialog->title);
	area_take_line(&area, buffer_span(&line));
	if (!dialog->items.count)
		return draw_text(dialog, area);
	size_t end = scroll_fit(&dialog->scroll, dialog->items.count, area.height);
	for (size_t i = dialog->scroll.top; i < end; i++) {
		const struct menu_item *item = &dialog->items.items[i];
		line.size = 0;
		buffer_printf(&line, " %c  ", item->key ?: ' ');
		text_safe_string(&line, item->label);
		scroll_put(&dialog->scroll, area, i, buffer_span(&line));
	}
	return buffer_check(&line);
}

void dialog_put_hints(struct buffer *out, struct dialog *dialog, unsigned width)
{
	if (!dialog->answer) {
		buffer_put_string(out, dialog->items.count ? "Enter choose  Esc back"
							   : "Arrows scroll  Esc back");
		return;
	}
	size_t used = strlen(dialog->title) + strlen(": _");
	buffer_printf(out, "%s: ", dialog->title);
	text_fitted(out, buffer_span(&dialog->text), width - MIN(width, used), false);
	buffer_put_byte(out, '_');
}
