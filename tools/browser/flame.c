#include <inttypes.h>
#include <math.h>

#include "format/text/text.h"
#include "tools/browser/browser.h"
#include "tools/output/console.h"

// In percent. A frame so light is a column wide only under one of a percent or so.
#define LIGHTEST_FRAME 0.01

void flame_view_deinit(struct flame_view *flame)
{
	tree_deinit(&flame->tree);
	vector_deinit(&flame->boxes);
}

// The frames on the way to the zoomed one are as wide as it is.
static struct pdata_error *lay_out(struct flame_view *flame)
{
	const struct call_node *nodes = flame->tree.nodes.items;
	uint32_t depth = 0;
	for (uint32_t node = flame->zoom; node; node = nodes[node].parent)
		depth++;
	TRY(vector_resize(&flame->boxes, depth + 1));
	for (uint32_t node = flame->zoom, level = depth + 1; level--; node = nodes[node].parent)
		flame->boxes.items[level] = (struct flame_box){node, level, 0, flame->width};

	for (size_t i = depth; i < flame->boxes.count; i++) {
		struct flame_box box = flame->boxes.items[i];
		const struct call_node *parent = &nodes[box.node];
		for (uint32_t child = 0; child < parent->child_count;
		     child++, box.left += box.width) {
			box.node = parent->first_child + child;
			box.width = flame->width *
				    tally_share(nodes[box.node].total, nodes[flame->zoom].total);
			if (box.width < 1)
				break;
			TRY(vector_append(&flame->boxes, (struct flame_box){box.node, box.depth + 1,
									    box.left, box.width}));
		}
	}
	return NULL;
}

// Or of the nearest of its callers that has one.
static const struct flame_box *box_at_cursor(const struct flame_view *flame)
{
	for (uint32_t node = flame->cursor; node; node = flame->tree.nodes.items[node].parent)
		vector_for_each(box, &flame->boxes)
			if (box->node == node)
				return box;
	return flame->boxes.items;
}

static struct pdata_error *update(struct browser *browser)
{
	struct flame_view *flame = &browser->flame;
	struct graph_settings settings = {
		.order = flame->is_inverted ? ORDER_CALLEE : ORDER_CALLER,
		.threshold = LIGHTEST_FRAME,
		.folds_recursion = browser->view.graph.folds_recursion,
	};
	if (!flame->tree.nodes.count)
		TRY(tree_grow(&flame->tree, &browser->grouped->groups, NULL, &settings,
			      flame->is_inverted));
	flame->cursor = tree_find(&flame->tree, flame->cursor_mark);
	flame->zoom = tree_find(&flame->tree, flame->zoom_mark);
	flame->width = flame->width ?: 80;
	return lay_out(flame);
}

static uint32_t node_after(const struct flame_view *flame, int key)
{
	const struct flame_box *box = box_at_cursor(flame);
	const struct call_node *nodes = flame->tree.nodes.items;
	if (key == PRESS_UP || key == 'k')
		return nodes[box->node].parent;
	if (key == PRESS_HOME)
		return flame->zoom;
	vector_for_each(other, &flame->boxes) {
		bool is_beside =
			other->depth == box->depth && other == box + (key == PRESS_LEFT ? -1 : 1);
		bool is_below = other->node && nodes[other->node].parent == box->node;
		if (key == PRESS_LEFT || key == PRESS_RIGHT ? is_beside : is_below)
			return other->node;
	}
	return box->node;
}

static struct pdata_error *press(struct browser *browser, int key, bool *is_taken)
{
	struct flame_view *flame = &browser->flame;
	if ((key >= PRESS_UP && key <= PRESS_RIGHT) || key == PRESS_HOME || key == 'j' ||
	    key == 'k') {
		flame->cursor = node_after(flame, key);
	} else if (key == PRESS_ENTER) {
		flame->zoom = box_at_cursor(flame)->node;
	} else if (key == PRESS_ESCAPE && flame->zoom) {
		flame->zoom = 0;
	} else if (key == 'i') {
		flame->is_inverted = !flame->is_inverted;
		tree_deinit(&flame->tree);
		return update(browser);
	} else if (key == 'q' || (key == PRESS_ESCAPE && !browser->view.zoom_count &&
				  !browser->view.grouping.search)) {
		return browser_turn_to(browser, &outline_screen);
	} else {
		*is_taken = false;
	}
	flame->cursor_mark = flame->tree.marks.items[flame->cursor];
	flame->zoom_mark = flame->tree.marks.items[flame->zoom];
	return lay_out(flame);
}

static void put_label(struct buffer *out, const struct browser *browser, uint32_t node)
{
	out->size = 0;
	if (node)
		call_label(out, &browser->counted->result,
			   browser->flame.tree.nodes.items[node].frame, LABEL_FUNCTION);
	else
		buffer_put_string(out, browser->flame.is_inverted ? "all, inverted" : "all");
}

static void draw_status(struct buffer *out, struct buffer *label, const struct browser *browser,
			struct area *area)
{
	uint32_t index = box_at_cursor(&browser->flame)->node;
	const struct call_node *node = &browser->flame.tree.nodes.items[index];
	buffer_printf(out, "%.2f%%  %" PRIu64 " sample%s  ",
		      tally_percent(node->total, browser->grouped->groups.total),
		      node->total.samples, plural(node->total.samples));
	put_label(label, browser, index);
	console_style(out, STYLE_BOLD);
	text_safe(out, buffer_span(label));
	console_style(out, STYLE_DIM);
	buffer_put_string(out, "  ");
	if (index)
		text_safe_string(out,
				 named_frame_function(&browser->counted->result, node->frame)->dso);
	area_take_line(area, buffer_span(out));
}

// A bar starts each frame, to part it from the last. Those that a filter leaves out have
// a dot instead, and no colour.
static void put_box(struct buffer *out, struct buffer *label, const struct browser *browser,
		    uint32_t node)
{
	static const enum style styles[] = {
		[CODE_USER] = STYLE_CYAN,
		[CODE_KERNEL] = STYLE_YELLOW,
		[CODE_JIT] = STYLE_MAGENTA,
		[CODE_BPF] = STYLE_GREEN,
	};
	const struct groups *groups = &browser->grouped->groups;
	uint32_t frame = browser->flame.tree.nodes.items[node].frame;
	bool is_shown = !node || groups_show_frame(groups, frame);
	out->size = 0;
	if (node)
		console_style(out,
			      is_shown ? styles[named_frame_function(groups->result, frame)->kind]
				       : STYLE_DIM);
	buffer_put_string(out, !is_shown ? "." : console_takes_utf8() ? "│" : "|");
	put_label(label, browser, node);
	text_safe_string(out, bpf_bare_name(buffer_string(label)));
}

static struct pdata_error *draw(struct browser *browser, struct area area)
{
	struct flame_view *flame = &browser->flame;
	AUTO(buffer_deinit) struct buffer text = {0};
	AUTO(buffer_deinit) struct buffer label = {0};
	flame->width = area.width;
	TRY(lay_out(flame));
	draw_status(&text, &label, browser, &area);

	// The frames below the cursor are what is of interest.
	const struct flame_box *chosen = box_at_cursor(flame);
	size_t depths = vector_last(&flame->boxes)->depth + 1;
	size_t top = MIN(chosen->depth - MIN(chosen->depth, area.height / 3),
			 depths - MIN(depths, area.height));
	vector_for_each(box, &flame->boxes) {
		if (box->depth < top || box->depth - top >= area.height)
			continue;
		struct area place = area;
		place.column = lround(box->left);
		place.width =
			MIN((unsigned)lround(box->left + box->width), area.width) - place.column;
		put_box(&text, &label, browser, box->node);
		buffer_fill(&text, console_has_colour() ? ' ' : '_', place.width);
		terminal_put(place, box->depth - top, buffer_span(&text),
			     box == chosen ? LOOK_SELECTED : LOOK_FILLED);
	}
	return buffer_check(&text);
}

static void put_command(const struct browser *browser, const struct view *view, struct buffer *out)
{
	view_put_flame_command(out, view);
}

static bool chosen_frame(const struct browser *browser, uint32_t *ret)
{
	uint32_t node = box_at_cursor(&browser->flame)->node;
	*ret = browser->flame.tree.nodes.items[node].frame;
	return node;
}

const struct screen flame_screen = {
	"q table  ? help  Enter zoom  Esc out  i invert  a code  / filter  m menu",
	update,
	press,
	draw,
	put_command,
	chosen_frame,
};
