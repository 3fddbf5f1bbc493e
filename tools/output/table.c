#include "tools/output/table.h"

#include "format/text/text.h"
#include "tools/output/console.h"

enum {
	GAP = 2,
	PERCENT_WIDTH = 8,
	COUNT_WIDTH = 12,
	NESTING_STEP = 3,
	NARROWEST_COLUMN = 7,
	// Away from a terminal a longer cell is whole, and out of line.
	WIDEST_PADDING = 256,
	WIDEST_LAST_RULE = 48,
};

static bool is_percent(const struct group_column *column)
{
	return column->spec.kind == COLUMN_OVERHEAD || column->spec.kind == COLUMN_CHILDREN;
}

// A process or a thread is shown with its name, as in perf, unless its column was renamed.
static bool is_task(const struct group_column *column)
{
	return column->spec.kind == COLUMN_KEY && column->field.bound.field->of_thread &&
	       column->type != CELL_TEXT && !column->spec.is_renamed;
}

static bool goes_left(const struct group_column *column)
{
	return column->spec.kind == COLUMN_KEY &&
	       (column->type == CELL_TEXT || is_task(column) || column->field.bound.field->print);
}

struct span table_cell_text(struct buffer *text, struct groups *groups, const struct group *group,
			    const struct group_column *column)
{
	struct cell cell = groups_cell(groups, group, column);
	text->size = 0;
	if (is_percent(column) &&
	    cell.real < 0.005) // Most lines of a long report; printf() is slow.
		buffer_put_string(text, "0.00%");
	else if (is_percent(column))
		buffer_printf(text, "%.2f%%", cell.real);
	else if (is_task(column))
		buffer_printf(text, "%7d:%s", (int)cell.number,
			      groups->result->threads.items[group->thread].comm);
	else
		field_print(text, column->spec.kind ? NULL : column->field.bound.field, cell);
	return buffer_span(text);
}

static struct span title_of(struct table_layout *layout, size_t index)
{
	const struct group_column *column = &layout->groups->columns.items[index];
	if (layout->style.titles)
		return span_of_string(layout->style.titles[index]);
	if (!is_task(column))
		return span_of_string(column->title);
	layout->cell.size = 0;
	buffer_printf(&layout->cell, "%7s:Command", column->title);
	return buffer_span(&layout->cell);
}

static size_t width_of(struct table_layout *layout, struct span text)
{
	layout->measured.size = 0;
	return text_safe(&layout->measured, text);
}

// Narrow the widest text until all fit. A function's counts half, since it matters most.
static void fit_columns(struct table_layout *layout)
{
	for (;;) {
		size_t total = 0, widest = 0, most = 0;
		for (size_t i = 0; i < layout->widths.count; i++) {
			const struct group_column *column = &layout->groups->columns.items[i];
			size_t width = layout->widths.items[i];
			total += GAP + width;
			if (!goes_left(column) || width <= NARROWEST_COLUMN)
				continue;
			size_t excess = column->field.bound.field->flags & FIELD_FUNCTION
						? width
						: 2 * width;
			if (excess > most) {
				most = excess;
				widest = i;
			}
		}
		if (total <= layout->style.width || !most)
			return;
		layout->widths.items[widest]--;
	}
}

static void measure_column(struct table_layout *layout, size_t index, size_t count)
{
	struct groups *groups = layout->groups;
	const struct group_column *column = &groups->columns.items[index];
	size_t *width = &layout->widths.items[index];
	*width = width_of(layout, title_of(layout, index));
	if (is_percent(column)) {
		*width = MAX(*width, PERCENT_WIDTH);
		return;
	}
	if (column->spec.kind != COLUMN_KEY && column->spec.kind <= COLUMN_PERIOD &&
	    !column->spec.is_renamed)
		*width = MAX(*width, COUNT_WIDTH);
	size_t most = index + 1 < layout->widths.count ? WIDEST_PADDING : WIDEST_LAST_RULE;
	most = goes_left(column) && layout->style.width ? layout->style.width : most;
	// The order of the list is that of memory, and so much the faster.
	for (size_t i = 0; i < count && *width < most; i++) {
		const struct group *group = count == groups->list.count ? &groups->list.items[i]
									: groups_ranked(groups, i);
		size_t needed =
			width_of(layout, table_cell_text(&layout->cell, groups, group, column));
		*width = MAX(*width, MIN(needed, most));
	}
}

struct pdata_error *table_layout_init(struct table_layout *layout, struct groups *groups,
				      size_t count, const struct table_style *style)
{
	*layout = (struct table_layout){groups, *style};
	TRY(vector_resize(&layout->widths, groups->columns.count));
	for (size_t i = 0; i < layout->widths.count && !style->separator; i++)
		measure_column(layout, i, count);
	if (style->width)
		fit_columns(layout);
	TRY(buffer_check(&layout->measured));
	return buffer_check(&layout->cell);
}

void table_layout_deinit(struct table_layout *layout)
{
	vector_deinit(&layout->widths);
	buffer_deinit(&layout->cell);
	buffer_deinit(&layout->measured);
}

// A separator within a cell becomes a full stop, as in perf.
static void put_separated(struct buffer *out, const char *separator, struct span text)
{
	size_t size = strlen(separator);
	while (text.size && text.data[0] == ' ')
		text = span_slice(text, 1, text.size);
	for (const uint8_t *found;
	     text.size && (found = memmem(text.data, text.size, separator, size));) {
		text_safe(out, span_of(text.data, found - text.data));
		buffer_put_byte(out, '.');
		text = span_slice(text, found - text.data + size, text.size);
	}
	text_safe(out, text);
}

static void put_cell(struct buffer *out, struct table_layout *layout, size_t index,
		     struct span text)
{
	size_t width = layout->widths.items[index];
	bool pads = index + 1 < layout->widths.count;
	if (layout->style.separator) {
		put_separated(out, layout->style.separator, text);
	} else if (!goes_left(&layout->groups->columns.items[index])) {
		size_t needed = width_of(layout, text);
		buffer_fill(out, ' ', width - MIN(width, needed));
		buffer_put_span(out, buffer_span(&layout->measured));
	} else if (layout->style.width) {
		text_fitted(out, text, width, pads);
	} else {
		size_t used = text_safe(out, text);
		buffer_fill(out, ' ', pads ? width - MIN(width, used) : 0);
	}
	out->failed |= layout->cell.failed || layout->measured.failed;
}

static void put_gap(struct buffer *out, const struct table_layout *layout, bool is_first)
{
	if (!layout->style.separator)
		buffer_fill(out, ' ', GAP);
	else if (!is_first)
		buffer_put_string(out, layout->style.separator);
}

void table_put_title_line(struct buffer *out, struct table_layout *layout, const char *lead)
{
	console_style(out, STYLE_DIM);
	buffer_put_string(out, lead);
	for (size_t i = 0; i < layout->widths.count; i++) {
		if (i)
			put_gap(out, layout, false);
		put_cell(out, layout, i, title_of(layout, i));
	}
}

void table_put_titles(struct buffer *out, struct table_layout *layout)
{
	table_put_title_line(out, layout, "# ");
	for (size_t i = 0; i < layout->widths.count && !layout->style.separator; i++) {
		buffer_put_string(out, i ? "  " : "\n# ");
		buffer_fill(out, '.', layout->widths.items[i]);
	}
	buffer_put_string(out, layout->style.separator ? "" : "\n#");
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
}

static void put_value(struct buffer *out, struct table_layout *layout, const struct group *group,
		      size_t index, bool is_first)
{
	const struct group_column *column = &layout->groups->columns.items[index];
	bool may_colour = is_percent(column) && !layout->style.separator;
	double percent = may_colour ? groups_cell(layout->groups, group, column).real : 0;
	if (percent >= 0.5)
		console_style(out, percent >= 5 ? STYLE_RED : STYLE_GREEN);
	put_gap(out, layout, is_first);
	put_cell(out, layout, index, table_cell_text(&layout->cell, layout->groups, group, column));
	if (percent >= 0.5)
		console_style(out, STYLE_PLAIN);
}

void table_put_line(struct buffer *out, struct table_layout *layout, const struct group *group)
{
	for (size_t i = 0; i < layout->widths.count; i++)
		put_value(out, layout, group, i, !i);
	buffer_put_byte(out, '\n');
}

void table_put_nested_line(struct buffer *out, struct table_layout *layout,
			   const struct group *group, size_t level)
{
	const struct group_column *key = NULL;
	bool is_first = true;
	buffer_fill(out, ' ', NESTING_STEP * level);
	vector_for_each(column, &layout->groups->columns) {
		if (column->spec.kind == COLUMN_KEY) {
			key = column;
			continue;
		}
		put_value(out, layout, group, column - layout->groups->columns.items, is_first);
		is_first = false;
	}
	if (key) {
		put_gap(out, layout, is_first);
		text_safe(out, table_cell_text(&layout->cell, layout->groups, group, key));
	}
	buffer_put_byte(out, '\n');
}

struct pdata_error *table_print(struct groups *groups, size_t count,
				const struct table_style *style)
{
	AUTO(table_layout_deinit) struct table_layout layout = {0};
	TRY(table_layout_init(&layout, groups, count, style));
	if (!style->without_titles)
		table_put_titles(console_output(), &layout);
	for (size_t rank = 0; rank < count; rank++) {
		table_put_line(console_output(), &layout, groups_ranked(groups, rank));
		TRY(console_spill());
	}
	return buffer_check(&groups->scratch);
}

struct pdata_error *table_print_csv(struct groups *groups, size_t count, bool with_titles,
				    bool with_event)
{
	struct buffer *out = console_output();
	for (size_t line = !with_titles; line <= count; line++) {
		if (with_event)
			cell_csv(out, cell_string(line ? groups->event->name : "event"));
		vector_for_each(column, &groups->columns) {
			buffer_put_string(out,
					  with_event || column > groups->columns.items ? "," : "");
			cell_csv(out,
				 line ? groups_cell(groups, groups_ranked(groups, line - 1), column)
				      : cell_string(column->spec.name));
		}
		buffer_put_string(out, "\r\n");
		TRY(console_spill());
	}
	return buffer_check(&groups->scratch);
}

void table_write_member(struct json *json, struct groups *groups, const struct group *group,
			const struct group_column *column)
{
	struct cell cell = groups_cell(groups, group, column);
	json->out->failed |= groups->scratch.failed;
	if (cell.type == CELL_ABSENT)
		return;
	json_key(json, span_of_string(column->spec.name));
	cell_json(json, NULL, cell);
}

struct pdata_error *table_write_json(struct json *json, const char *key, struct groups *groups,
				     size_t count)
{
	json_open_array(json, key);
	for (size_t rank = 0; rank < count; rank++) {
		json_open_object(json, NULL);
		vector_for_each(column, &groups->columns)
			table_write_member(json, groups, groups_ranked(groups, rank), column);
		json_close_object(json);
		TRY(console_spill());
	}
	json_close_array(json);
	return NULL;
}
