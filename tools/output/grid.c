#include "tools/output/grid.h"

#include "format/text/text.h"
#include "tools/output/console.h"

enum {
	WIDEST_COLUMN = 60, // A longer cell pushes the rest of its own line to the right.
};

void grid_deinit(struct grid *grid)
{
	vector_deinit(&grid->columns);
	vector_deinit(&grid->cells);
	interner_deinit(&grid->strings);
}

static struct pdata_error *add_cell(struct grid *grid, struct grid_column column, struct cell cell)
{
	if (!grid->rows)
		TRY(vector_append(&grid->columns, column));
	TRY(cell_keep(&cell, &grid->strings));
	return vector_append(&grid->cells, cell);
}

void grid_add(struct grid *grid, const char *name, const char *title, struct cell cell)
{
	AUTO(error_guard)
	struct pdata_error *error = add_cell(grid, (struct grid_column){name, title}, cell);
	grid->failed |= error != NULL;
}

static struct cell cell_at(const struct grid *grid, size_t row, size_t column)
{
	return grid->cells.items[row * grid->columns.count + column];
}

struct column_layout {
	size_t width; // 0 if it is left out.
	bool is_text;
};

struct layout {
	VECTOR(struct column_layout) columns;
	struct buffer raw, safe;
};

static void layout_deinit(struct layout *layout)
{
	vector_deinit(&layout->columns);
	buffer_deinit(&layout->raw);
	buffer_deinit(&layout->safe);
}

// Leaves the cell's text in `safe`, and gives its width.
static size_t render(struct layout *layout, struct cell cell)
{
	layout->raw.size = layout->safe.size = 0;
	cell_print(&layout->raw, cell);
	return text_safe(&layout->safe, buffer_span(&layout->raw));
}

static void measure(struct layout *layout, const struct grid *grid, size_t column)
{
	struct column_layout *laid = &layout->columns.items[column];
	const char *title = grid->columns.items[column].title;
	for (size_t row = 0; title && row < grid->rows; row++) {
		struct cell cell = cell_at(grid, row, column);
		if (cell.type == CELL_ABSENT)
			continue;
		size_t width = render(layout, cell);
		laid->width = MAX(MAX(laid->width, strlen(title)), MIN(width, WIDEST_COLUMN));
		laid->is_text |= cell.type == CELL_TEXT || cell.type == CELL_UNKNOWN;
	}
}

// The titles are the row past the last.
static void put_row(struct buffer *out, struct layout *layout, const struct grid *grid, size_t row)
{
	size_t owed = 0; // Spaces that are written only if something follows.
	for (size_t column = 0; column < grid->columns.count; column++) {
		const struct column_layout *laid = &layout->columns.items[column];
		if (!laid->width)
			continue;
		size_t width = render(
			layout, row < grid->rows ? cell_at(grid, row, column)
						 : cell_string(grid->columns.items[column].title));
		size_t padding = laid->width - MIN(width, laid->width);
		buffer_fill(out, ' ', owed + 2 + (laid->is_text ? 0 : padding));
		buffer_put_span(out, buffer_span(&layout->safe));
		owed = laid->is_text ? padding : 0;
	}
}

struct pdata_error *grid_print(const struct grid *grid)
{
	if (grid->failed || !grid->rows)
		return grid->failed ? error_no_memory() : NULL;
	AUTO(layout_deinit) struct layout layout = {0};
	TRY(vector_resize(&layout.columns, grid->columns.count));
	for (size_t column = 0; column < grid->columns.count; column++)
		measure(&layout, grid, column);
	struct buffer *out = console_output();
	console_style(out, STYLE_DIM);
	put_row(out, &layout, grid, grid->rows);
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
	for (size_t row = 0; row < grid->rows; row++) {
		put_row(out, &layout, grid, row);
		buffer_put_byte(out, '\n');
		TRY(console_spill());
	}
	TRY(buffer_check(&layout.raw));
	return buffer_check(&layout.safe);
}

struct pdata_error *grid_print_csv(const struct grid *grid)
{
	if (grid->failed)
		return error_no_memory();
	struct buffer *out = console_output();
	for (size_t row = 0; grid->rows && row <= grid->rows; row++) {
		for (size_t column = 0; column < grid->columns.count; column++) {
			buffer_put_string(out, column ? "," : "");
			cell_csv(out, row ? cell_at(grid, row - 1, column)
					  : cell_string(grid->columns.items[column].name));
		}
		buffer_put_string(out, "\r\n");
		TRY(console_spill());
	}
	return NULL;
}

struct pdata_error *grid_write_json(const struct grid *grid, struct json *json, const char *key)
{
	if (grid->failed)
		return error_no_memory();
	json_open_array(json, key);
	for (size_t row = 0; row < grid->rows; row++) {
		json_open_object(json, NULL);
		for (size_t column = 0; column < grid->columns.count; column++) {
			struct cell cell = cell_at(grid, row, column);
			if (cell.type != CELL_ABSENT)
				cell_json(json, grid->columns.items[column].name, cell);
		}
		json_close_object(json);
		TRY(console_spill());
	}
	json_close_array(json);
	return NULL;
}
