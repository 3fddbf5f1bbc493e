#include "samples/export/flame_svg.h"

#include "format/text/text.h"

// In pixels.
enum {
	MARGIN = 10,
	IMAGE_WIDTH = GRAPH_WIDTH + 2 * MARGIN,
	HEADING_HEIGHT = 56,
	ROW_HEIGHT = 17,
	GRAPH_GAP = 16,
	CHARACTER_WIDTH = 7,
	NARROWEST_LABEL = 24,
};

static const uint8_t script[] = {
#include "samples/export/page/svg.js.inc"
};

static const char style[] = "text { font-family: Verdana, sans-serif; font-size: 12px }\n"
			    ".graph, #search { cursor: pointer }\n"
			    ".graph rect { stroke: #fff; stroke-width: 0.6 }\n"
			    ".match rect { fill: #f08ad2 }\n";

uint32_t colour_between(uint32_t from, uint32_t to, double fraction)
{
	uint32_t colour = 0;
	for (unsigned shift = 0; shift < 24; shift += 8) {
		double a = from >> shift & 0xff, b = to >> shift & 0xff;
		colour |= (uint32_t)(a + (b - a) * fraction) << shift;
	}
	return colour;
}

double flame_share(const struct flame_node *node, const struct flame_node *event, unsigned side)
{
	return node == event ? 1 : tally_share(node->total[side], event->total[side]);
}

// The text must have been through text_safe().
static void put_xml(struct buffer *out, struct span text)
{
	while (text.size) {
		uint32_t code = 0;
		size_t length = utf8_decode(text, &code) ?: 1;
		if (code == '<' || code == '>' || code == '&')
			buffer_printf(out, "&#%u;", code);
		else if (code == 0xfffe || code == 0xffff) // XML has no way to spell these.
			buffer_put_string(out, "&#xfffd;");
		else
			buffer_put(out, text.data, length);
		text = span_of(text.data + length, text.size - length);
	}
}

struct box {
	uint32_t node, row;
	double left, width;
};

// The boxes of every graph, each graph starting with its row 0.
struct boxes {
	VECTOR(struct box) all;
	VECTOR(uint32_t) rows; // By graph.
};

static void boxes_deinit(struct boxes *boxes)
{
	vector_deinit(&boxes->all);
	vector_deinit(&boxes->rows);
}

static struct pdata_error *lay_out(const struct flame *flame, const struct flame_painter *painter,
				   struct boxes *boxes)
{
	AUTO(vector_deinit) VECTOR(double) next_left = {0}; // By row.
	const struct flame_node *event = NULL;
	for (size_t i = 1; i < flame->nodes.count; i++) {
		uint32_t node = flame->order[i], row = flame->tree.nodes.items[node].depth - 1;
		TRY(vector_resize(&next_left, row + 2));
		if (!row) {
			event = &flame->nodes.items[node];
			next_left.items[0] = 0;
			TRY(vector_append(&boxes->rows, 0));
		}
		struct box box = {node, row, next_left.items[row],
				  painter->width(&flame->nodes.items[node], event)};
		next_left.items[row] += box.width;
		next_left.items[row + 1] = box.left;
		if (box.width < NARROWEST_FRAME)
			continue;
		TRY(vector_append(&boxes->all, box));
		*vector_last(&boxes->rows) = MAX(*vector_last(&boxes->rows), row + 1);
	}
	return NULL;
}

static struct pdata_error *put_heading(struct buffer *out, const struct flame_painter *painter,
				       unsigned height)
{
	AUTO(buffer_deinit) struct buffer title = {0};
	text_safe_string(&title, painter->title);

	buffer_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		      "viewBox=\"0 0 %d %u\">\n<style>\n%s</style>\n"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		      "<text x=\"%d\" y=\"24\" style=\"font-size: 16px\">",
		      IMAGE_WIDTH, height, IMAGE_WIDTH, height, style, MARGIN);
	put_xml(out, buffer_span(&title));
	buffer_printf(out,
		      "</text>\n<text id=\"search\" x=\"%d\" y=\"44\" text-anchor=\"end\" "
		      "display=\"none\">Search</text>\n",
		      IMAGE_WIDTH - MARGIN);

	size_t x = MARGIN;
	for (const struct flame_swatch *swatch = painter->legend; swatch->label; swatch++) {
		buffer_printf(out,
			      "<rect x=\"%zu\" y=\"34\" width=\"11\" height=\"11\" fill=\"#%06x\"/>"
			      "<text x=\"%zu\" y=\"44\">%s</text>\n",
			      x, swatch->colour, x + 16, swatch->label);
		x += 32 + CHARACTER_WIDTH * strlen(swatch->label);
	}
	return buffer_check(&title);
}

static void put_frame(struct buffer *out, const struct flame *flame,
		      const struct flame_painter *painter, const struct box *box, uint32_t event)
{
	struct span label = flame_label(flame, box->node);
	buffer_printf(out, "<svg x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\"><title>",
		      100 * box->left, box->row * ROW_HEIGHT, 100 * box->width, ROW_HEIGHT);
	put_xml(out, label);
	buffer_put_string(out, " (");
	uint32_t colour = painter->paint(painter->context, box->node, event, out);
	buffer_printf(out,
		      ")</title><rect width=\"100%%\" height=\"100%%\" rx=\"2\" fill=\"#%06x\"/>"
		      "<text x=\"3\" y=\"13\"%s>",
		      colour,
		      box->width * GRAPH_WIDTH < NARROWEST_LABEL ? " display=\"none\"" : "");
	put_xml(out, label);
	buffer_put_string(out, "</text></svg>\n");
}

struct pdata_error *flame_svg_write(const struct flame *flame, const struct flame_painter *painter,
				    struct outlet *outlet)
{
	AUTO(boxes_deinit) struct boxes boxes = {0};
	TRY(lay_out(flame, painter, &boxes));
	unsigned height = HEADING_HEIGHT, top = HEADING_HEIGHT;
	vector_for_each(rows, &boxes.rows)
		height += *rows * ROW_HEIGHT + GRAPH_GAP;

	struct buffer *out = &outlet->out;
	TRY(put_heading(out, painter, height));
	size_t next = 0;
	vector_for_each(rows, &boxes.rows) {
		buffer_printf(out, "<svg class=\"graph\" x=\"%d\" y=\"%u\" width=\"%d\">\n", MARGIN,
			      top, GRAPH_WIDTH);
		uint32_t event = boxes.all.items[next].node;
		do {
			put_frame(out, flame, painter, &boxes.all.items[next++], event);
			TRY(outlet_spill(outlet));
		} while (next < boxes.all.count && boxes.all.items[next].row);
		buffer_put_string(out, "</svg>\n");
		top += *rows * ROW_HEIGHT + GRAPH_GAP;
	}
	buffer_put_string(out, "<script><![CDATA[\n");
	buffer_put(out, script, sizeof(script));
	buffer_put_string(out, "]]></script>\n</svg>\n");
	return NULL;
}
