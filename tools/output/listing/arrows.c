#include "tools/output/listing/arrows.h"

enum {
	UP = 1,
	DOWN = 2,
	LEFT = 4,
	RIGHT = 8,
	JOINS = 16
};

// In instructions. An arrow that spans several screens is only clutter.
enum {
	LONGEST_ARROW = 120
};

static const char *const box_glyphs[16] = {
	" ", "│", "│", "│", "─", "┘", "┐", "┤", "─", "╰", "╭", "├", "─", "┴", "┬", "┼",
};
static const char ascii_glyphs[] = " |||-+++-`,+-+++";

// The jumps to one label share an arrow, which covers the rows from `first` to `last`.
struct arrow {
	uint32_t label, first, last;
};

void arrows_deinit(struct arrows *arrows)
{
	vector_deinit(&arrows->rows);
}

static int compare_lengths(const void *left, const void *right)
{
	const struct arrow *a = left, *b = right;
	return COMPARE(a->last - a->first, b->last - b->first) ?: COMPARE(a->label, b->label);
}

static struct arrow arrow_to(const struct annotation *annotation, size_t label)
{
	const struct instruction *all = annotation->instructions.items;
	struct arrow arrow = {label, label, label};
	size_t end = MIN(label + LONGEST_ARROW, annotation->instructions.count);
	for (size_t row = label - MIN(label, LONGEST_ARROW); row < end; row++) {
		if (all[row].jumps_to == &all[label]) {
			arrow.first = MIN(arrow.first, row);
			arrow.last = MAX(arrow.last, row);
		}
	}
	return arrow;
}

static bool lane_is_free(const struct arrows *arrows, struct arrow arrow, unsigned lane)
{
	for (size_t row = arrow.first; row <= arrow.last; row++)
		if (arrows->rows.items[row].cells[lane] & (UP | DOWN))
			return false;
	return true;
}

static void draw_in_lane(struct arrows *arrows, const struct instruction *all, struct arrow arrow,
			 unsigned lane)
{
	for (size_t row = arrow.first; row <= arrow.last; row++) {
		uint8_t *cells = arrows->rows.items[row].cells;
		cells[lane] |= (row > arrow.first ? UP : 0) | (row < arrow.last ? DOWN : 0);
		if (row != arrow.label && all[row].jumps_to != &all[arrow.label])
			continue;
		cells[lane] |= RIGHT | JOINS;
		for (unsigned inner = 0; inner < lane; inner++)
			cells[inner] |= LEFT | RIGHT;
	}
	arrows->rows.items[arrow.label].arrives = true;
	arrows->lanes = MAX(arrows->lanes, lane + 1);
}

struct pdata_error *arrows_lay_out(struct arrows *arrows, const struct annotation *annotation)
{
	const struct instruction *all = annotation->instructions.items;
	AUTO(vector_deinit) VECTOR(struct arrow) wanted = {0};
	TRY(vector_resize(&arrows->rows, annotation->instructions.count));
	for (size_t row = 0; row < annotation->instructions.count; row++) {
		struct arrow arrow =
			all[row].is_label ? arrow_to(annotation, row) : (struct arrow){0};
		if (arrow.first != arrow.last)
			TRY(vector_append(&wanted, arrow));
	}
	vector_sort(&wanted, compare_lengths);
	vector_for_each(arrow, &wanted) {
		unsigned lane = 0;
		while (lane < ARROW_LANES && !lane_is_free(arrows, *arrow, lane))
			lane++;
		if (lane < ARROW_LANES)
			draw_in_lane(arrows, all, *arrow, lane);
	}
	return NULL;
}

static void put_cell(struct buffer *out, const struct arrows *arrows, uint8_t cell)
{
	if (arrows->ascii)
		buffer_put_byte(out, ascii_glyphs[cell]);
	else
		buffer_put_string(out, box_glyphs[cell]);
}

void arrows_draw(struct buffer *out, const struct arrows *arrows, size_t row)
{
	if (!arrows->lanes)
		return;
	const struct arrow_row *drawn = &arrows->rows.items[row];
	for (unsigned lane = arrows->lanes; lane--;) {
		uint8_t cell = drawn->cells[lane];
		bool passes_over = (cell & LEFT) && !(cell & JOINS);
		put_cell(out, arrows, passes_over ? LEFT | RIGHT : cell & ~JOINS);
	}
	if (drawn->arrives)
		buffer_put_string(out, arrows->ascii ? ">" : "→");
	else
		put_cell(out, arrows, drawn->cells[0] & RIGHT);
	buffer_put_byte(out, ' ');
}

void arrows_draw_above(struct buffer *out, const struct arrows *arrows, size_t row)
{
	if (!arrows->lanes)
		return;
	bool exists = row < arrows->rows.count;
	for (unsigned lane = arrows->lanes; lane--;)
		put_cell(out, arrows, exists ? arrows->rows.items[row].cells[lane] & UP : 0);
	buffer_put_string(out, "  ");
}
