// The plain flame graph: frames are as wide as their period, and coloured by kind of code.

#include <inttypes.h>

#include "samples/export/flame_svg.h"
#include "samples/export/formats.h"

#define NOT_CODE_COLOUR 0xc9cdd3
#define WHITE 0xffffff

static const struct flame_swatch legend[] = {
	[CODE_USER] = {"User", 0x7ab0ec},
	[CODE_KERNEL] = {"Kernel", 0xf8b36d},
	[CODE_JIT] = {"JIT", 0xac82e8},
	[CODE_BPF] = {"BPF", 0x7adba2},
	{0},
};

static double width_of(const struct flame_node *node, const struct flame_node *event)
{
	return flame_share(node, event, 0);
}

static uint32_t paint(const void *context, uint32_t index, uint32_t event, struct buffer *out)
{
	const struct flame *flame = context;
	const struct flame_node *node = &flame->nodes.items[index];
	buffer_printf(out, "%" PRIu64 " samples, period %" PRIu64 ", %.2f%%",
		      node->total[0].samples, node->total[0].period,
		      100 * width_of(node, &flame->nodes.items[event]));
	if (!node->is_code)
		return NOT_CODE_COLOUR;
	// Neighbours of one kind differ a little.
	double shade = hash_u64(flame->tree.nodes.items[index].item) % 100 / 250.0;
	return colour_between(legend[node->kind].colour, WHITE, shade);
}

struct pdata_error *svg_write(const struct export_source *source, struct outlet *outlet)
{
	AUTO(flame_deinit) struct flame flame = {0};
	struct flame_options options = {.threads = true, .least_share = NARROWEST_FRAME};
	TRY(flame_add(&flame, source->named, &options));
	TRY(flame_finish(&flame));
	struct flame_painter painter = {source->title, legend, &flame, width_of, paint};
	return flame_svg_write(&flame, &painter, outlet);
}
