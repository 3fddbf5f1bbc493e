#include "format/text/text.h"
#include "tools/browser/browser.h"
#include "tools/output/console.h"

enum {
	MEASURED_LINES = 300, // The widths of the columns are those of so many.
	INDENT = 2,
};

void outline_forget(struct outline *outline)
{
	table_for_each(slot, &outline->calls) {
		struct calls *calls = slot->pointer;
		for (size_t i = 0; i < ARRAY_SIZE(calls->trees); i++)
			tree_deinit(&calls->trees[i]);
		free(calls);
	}
	table_deinit(&outline->calls);
	table_layout_deinit(&outline->layout);
	outline->layout = (struct table_layout){0};
	outline->lines.count = 0;
}

void outline_deinit(struct outline *outline)
{
	outline_forget(outline);
	table_deinit(&outline->unfolded);
	vector_deinit(&outline->lines);
}

static const struct outline_line *line_at_cursor(const struct outline *outline)
{
	return outline->scroll.cursor < outline->lines.count
		       ? &outline->lines.items[outline->scroll.cursor]
		       : NULL;
}

// The line must be under a group.
static const struct tree *tree_of(const struct outline *outline, const struct outline_line *line)
{
	const struct calls *calls = table_find(&outline->calls, line->rank)->pointer;
	return &calls->trees[line->is_callee];
}

static uint64_t mark_of_rank(struct groups *groups, size_t rank)
{
	uint64_t mark = 1;
	vector_for_each(column, &groups->columns) {
		if (column->spec.kind != COLUMN_KEY)
			continue;
		struct cell cell = groups_cell(groups, groups_ranked(groups, rank), column);
		mark = mark_within(mark + (cell.marks & CELL_IN_KERNEL),
				   cell.type == CELL_TEXT
					   ? cell_span(cell)
					   : span_of(&cell.number, sizeof(cell.number)));
	}
	return mark;
}

static uint64_t mark_of(struct browser *browser, const struct outline_line *line)
{
	return line->node ? tree_of(&browser->outline, line)->marks.items[line->node]
			  : mark_of_rank(&browser->grouped->groups, line->rank);
}

static bool is_unfolded(const struct outline *outline, uint64_t mark)
{
	const struct table_slot *slot = table_find(&outline->unfolded, mark);
	return slot && slot->value;
}

// The least share that is shown is one of the line's, so that a light line has calls too.
static struct pdata_error *grow_calls(struct browser *browser, uint32_t rank, struct calls **ret)
{
	const struct table_slot *known = table_find(&browser->outline.calls, rank);
	*ret = known ? known->pointer : calloc(1, sizeof(**ret));
	if (known || !*ret)
		return *ret ? NULL : error_no_memory();
	AUTO_FREE struct calls *unowned = *ret;
	TRY(table_set(&browser->outline.calls, rank, 0));
	table_find(&browser->outline.calls, rank)->pointer = HAND_OVER(unowned);

	struct groups *groups = &browser->grouped->groups;
	const struct group *group = groups_ranked(groups, rank);
	struct graph_settings settings = browser->view.graph;
	settings.type = GRAPH_ABSOLUTE;
	settings.threshold *= tally_share(group->total, groups->total);
	for (int is_callee = 0; is_callee < 2; is_callee++) {
		struct tree *tree = &(*ret)->trees[is_callee];
		settings.order = is_callee ? ORDER_CALLER : ORDER_CALLEE;
		TRY(tree_grow(tree, groups, group, &settings,
			      mark_of_rank(groups, rank) + is_callee));
		if (groups_key(groups, "symbol") && tree->nodes.items[0].child_count == 1)
			(*ret)->tops[is_callee] = tree->nodes.items[0].first_child;
	}
	return NULL;
}

// Lines for the children of `above`, and for theirs where they are unfolded. A stack stands in for
// recursion, since a recording says how deep it goes.
static struct pdata_error *add_calls(struct outline *outline, const struct tree *tree,
				     struct outline_line above)
{
	AUTO(vector_deinit) VECTOR(struct outline_line) waiting = {0};
	for (bool opens = true;; opens = is_unfolded(outline, tree->marks.items[above.node])) {
		const struct call_node *node = &tree->nodes.items[above.node];
		struct outline_line child = above;
		child.depth += child.depth < UINT16_MAX;
		for (uint32_t i = opens ? node->child_count : 0; i--;) {
			child.node = node->first_child + i;
			TRY(vector_append(&waiting, child));
		}
		if (!waiting.count)
			return NULL;
		above = waiting.items[--waiting.count];
		TRY(vector_append(&outline->lines, above));
	}
}

static struct pdata_error *list_lines(struct browser *browser)
{
	struct outline *outline = &browser->outline;
	struct groups *groups = &browser->grouped->groups;
	bool has_stacks = groups->event->has_stacks && groups->result->query.stacks;
	outline->lines.count = 0;
	for (uint32_t rank = 0; rank < browser->grouped->shown; rank++) {
		TRY(vector_append(&outline->lines, (struct outline_line){rank}));
		if (!has_stacks || !outline->unfolded.count ||
		    !is_unfolded(outline, mark_of_rank(groups, rank)))
			continue;
		struct calls *calls;
		TRY(grow_calls(browser, rank, &calls));
		for (int is_callee = 0; is_callee < 2; is_callee++)
			TRY(add_calls(
				outline, &calls->trees[is_callee],
				(struct outline_line){rank, calls->tops[is_callee], 0, is_callee}));
	}
	return NULL;
}

// The cursor follows its line from table to table, unless it is at the top.
static struct pdata_error *update(struct browser *browser)
{
	struct outline *outline = &browser->outline;
	TRY(list_lines(browser));
	size_t cursor = 0,
	       above = outline->scroll.cursor - MIN(outline->scroll.top, outline->scroll.cursor);
	for (size_t i = 0; outline->cursor_mark && !cursor && i < outline->lines.count; i++)
		if (mark_of(browser, &outline->lines.items[i]) == outline->cursor_mark)
			cursor = i;
	outline->scroll.cursor = cursor;
	outline->scroll.top = cursor < outline->scroll.height ? 0 : cursor - MIN(cursor, above);
	return NULL;
}

// With `all`, everything below the node; otherwise only as far as the calls do not branch.
static struct pdata_error *unfold_below(struct outline *outline, const struct tree *tree,
					uint32_t top, bool all)
{
	AUTO(vector_deinit) index_vector waiting = {0};
	TRY(vector_append(&waiting, top));
	while (waiting.count) {
		const struct call_node *node = &tree->nodes.items[waiting.items[--waiting.count]];
		for (uint32_t i = 0; i < node->child_count && (all || node->child_count == 1);
		     i++) {
			TRY(table_set(&outline->unfolded, tree->marks.items[node->first_child + i],
				      true));
			TRY(vector_append(&waiting, node->first_child + i));
		}
	}
	return NULL;
}

static struct pdata_error *unfold(struct browser *browser, bool all)
{
	struct outline *outline = &browser->outline;
	TRY(browser_need_stacks(browser));
	if (!browser->grouped->groups.event->has_stacks)
		return error_remedy(error_new(ERROR_NOT_FOUND, "these samples have no call chains"),
				    "Record with -g.");
	if (!line_at_cursor(outline))
		return NULL;
	struct outline_line line = *line_at_cursor(outline);
	struct calls *calls;
	TRY(grow_calls(browser, line.rank, &calls));
	TRY(table_set(&outline->unfolded, mark_of(browser, &line), true));
	if (line.node)
		TRY(unfold_below(outline, tree_of(outline, &line), line.node, all));
	for (size_t i = 0; all && !line.node && i < ARRAY_SIZE(calls->trees); i++)
		TRY(unfold_below(outline, &calls->trees[i], calls->tops[i], true));
	return list_lines(browser);
}

static bool has_lines_under(const struct outline *outline, const struct outline_line *line)
{
	return line + 1 < outline->lines.items + outline->lines.count &&
	       line[1].depth > line->depth;
}

static struct pdata_error *press_to_fold(struct browser *browser, int key, bool *is_taken)
{
	struct outline *outline = &browser->outline;
	const struct outline_line *line = line_at_cursor(outline);
	bool toggles = key == '+' || key == 'e';
	if (line && has_lines_under(outline, line) &&
	    (toggles || key == '-' || key == PRESS_LEFT)) {
		TRY(table_set(&outline->unfolded, mark_of(browser, line), false));
		return list_lines(browser);
	}
	if (line && (toggles || key == PRESS_RIGHT))
		return unfold(browser, key == 'e');
	if (line && key == 'C') {
		outline->scroll.cursor = line->rank;
		table_deinit(&outline->unfolded);
		return list_lines(browser);
	}
	*is_taken = line && line->node && key == PRESS_LEFT;
	while (*is_taken && line_at_cursor(outline)->depth >= line->depth)
		outline->scroll.cursor--;
	return NULL;
}

static struct pdata_error *press(struct browser *browser, int key, bool *is_taken)
{
	struct outline *outline = &browser->outline;
	if (!scroll_press(&outline->scroll, key, outline->lines.count))
		TRY(press_to_fold(browser, key, is_taken));
	const struct outline_line *line = line_at_cursor(outline);
	outline->cursor_mark = line && outline->scroll.cursor ? mark_of(browser, line) : 0;
	return NULL;
}

// What the widths leave of the screen goes to the last column, for the lines not measured.
static struct pdata_error *lay_out(struct browser *browser, unsigned width)
{
	struct table_layout *layout = &browser->outline.layout;
	struct groups *groups = &browser->grouped->groups;
	if (layout->groups && layout->style.width == width)
		return NULL;
	table_layout_deinit(layout);
	TRY(table_layout_init(layout, groups, MIN(browser->grouped->shown, MEASURED_LINES),
			      &(struct table_style){.width = width}));
	size_t used = 0;
	vector_for_each(each, &layout->widths)
		used += strlen("  ") + *each;
	if (layout->widths.count && vector_last(&groups->columns)->type == CELL_TEXT)
		*vector_last(&layout->widths) += width - MIN(width, used);
	return NULL;
}

static void put_call(struct buffer *out, struct browser *browser, const struct outline_line *line,
		     unsigned width)
{
	const struct groups *groups = &browser->grouped->groups;
	const struct call_node *node = &tree_of(&browser->outline, line)->nodes.items[line->node];
	AUTO(buffer_deinit) struct buffer label = {0};
	call_label(&label, groups->result, node->frame, browser->view.graph.label);

	size_t indent = MIN(INDENT * (size_t)line->depth, width / 2), used = indent + 16;
	buffer_fill(out, ' ', indent);
	buffer_put_byte(out, has_lines_under(&browser->outline, line) ? '-'
			     : node->child_count		      ? '+'
								      : ' ');
	console_style(out, share_style(tally_share(node->total, groups->total)));
	buffer_printf(out, " %6.2f%%", tally_percent(node->total, groups->total));
	console_style(out, STYLE_DIM);
	buffer_put_string(out, line->is_callee ? " calls " : " from  ");
	console_style(out, STYLE_PLAIN);
	text_fitted(out, buffer_span(&label), width - MIN(width, used), false);
}

// The table's lines start with two spaces, the first of which the sign takes.
static void put_group(struct buffer *out, struct browser *browser, const struct outline_line *line)
{
	struct groups *groups = &browser->grouped->groups;
	table_put_line(out, &browser->outline.layout, groups_ranked(groups, line->rank));
	out->size -= MIN(out->size, strlen("\n"));
	uint8_t *sign = out->size ? memchr(out->data, ' ', out->size) : NULL;
	if (sign && groups->event->has_stacks)
		*sign = has_lines_under(&browser->outline, line) ? '-' : '+';
}

static struct pdata_error *draw(struct browser *browser, struct area area)
{
	struct outline *outline = &browser->outline;
	AUTO(buffer_deinit) struct buffer text = {0};
	// What scrolling to the right brings into view is more room for the names.
	area.shift = outline->scroll.shift;
	TRY(lay_out(browser, area.width + area.shift));
	table_put_title_line(&text, &outline->layout, "  ");
	area_take_line(&area, buffer_span(&text));
	if (!outline->lines.count)
		area_take_line(&area, span_of_string("  No samples are selected."));

	size_t end = scroll_fit(&outline->scroll, outline->lines.count, area.height);
	for (size_t i = outline->scroll.top; i < end; i++) {
		const struct outline_line *line = &outline->lines.items[i];
		text.size = 0;
		if (line->node)
			put_call(&text, browser, line, area.width + area.shift);
		else
			put_group(&text, browser, line);
		scroll_put(&outline->scroll, area, i, buffer_span(&text));
	}
	return buffer_check(&text);
}

static void put_command(const struct browser *browser, const struct view *view, struct buffer *out)
{
	view_put_report_command(out, view, browser->outline.lines.count > browser->grouped->shown);
}

const struct group *outline_group(const struct browser *browser)
{
	const struct outline_line *line = line_at_cursor(&browser->outline);
	return line ? groups_ranked(&browser->grouped->groups, line->rank) : NULL;
}

bool outline_is_on_function(const struct browser *browser)
{
	const struct outline_line *line = line_at_cursor(&browser->outline);
	return line && (line->node || groups_key(&browser->grouped->groups, "symbol"));
}

const char *outline_function_name(struct browser *browser)
{
	struct groups *groups = &browser->grouped->groups;
	if (!outline_group(browser) || outline_is_on_function(browser))
		return NULL;
	vector_for_each(column, &groups->columns) {
		if (column->spec.kind != COLUMN_KEY ||
		    !(column->field.bound.field->flags & FIELD_FUNCTION))
			continue;
		struct cell cell = groups_cell(groups, outline_group(browser), column);
		if (cell.type == CELL_TEXT)
			return browser_keep(browser, "%.*s", (int)cell.size, cell.text);
	}
	return NULL;
}

static bool chosen_frame(const struct browser *browser, uint32_t *ret)
{
	const struct outline_line *line = line_at_cursor(&browser->outline);
	if (!line)
		return false;
	*ret = line->node ? tree_of(&browser->outline, line)->nodes.items[line->node].frame
			  : outline_group(browser)->frame;
	return outline_is_on_function(browser) || groups_key(&browser->grouped->groups, "dso");
}

const struct screen outline_screen = {
	"q quit  ? help  Enter menu  + callers  a code  / filter  t d T zoom  F flame",
	update,
	press,
	draw,
	put_command,
	chosen_frame,
};
