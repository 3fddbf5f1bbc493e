// Folded stacks: a line for each stack, outermost frame first, and its period.

#include "tools/export/flame.h"
#include "tools/export/formats.h"
#include "tools/export/names.h"
#include "tools/output/text.h"

// flamegraph.pl would take the number that ends "lambda 12" for the first of two counts.
static void join_final_number(struct buffer *out, size_t start)
{
	size_t at = out->size;
	while (at > start && strchr("0123456789.", out->data[at - 1]))
		at--;
	if (at > start && at < out->size && out->data[at - 1] == ' ')
		out->data[at - 1] = '_';
}

static void put_line(struct buffer *out, struct span stack, uint64_t period)
{
	size_t start = out->size;
	buffer_put_span(out, stack);
	join_final_number(out, start);
	buffer_put_byte(out, ' ');
	text_unsigned(out, period);
	buffer_put_byte(out, '\n');
}

struct pdata_error *folded_write(const struct export_source *source, struct outlet *outlet)
{
	AUTO(flame_deinit) struct flame flame = {0};
	TRY(flame_add(&flame, source->named, &(struct flame_options){.threads = true}));
	TRY(flame_finish(&flame));

	uint32_t first_depth = sampled_event_count(source->named) > 1 ? 1 : 2;
	AUTO(buffer_deinit) struct buffer stack = {0}; // Each frame after a semicolon.
	AUTO(vector_deinit) VECTOR(size_t) ends = {0}; // Of each frame in `stack`, by depth.
	for (size_t i = 1; i < flame.nodes.count; i++) {
		uint32_t node = flame.order[i], depth = flame.tree.nodes.items[node].depth;
		TRY(vector_resize(&ends, depth + 1));
		if (depth < first_depth)
			continue;
		stack.size = MIN(stack.size, ends.items[depth - 1]);
		buffer_put_byte(&stack, ';');
		buffer_put_span(&stack, flame_label(&flame, node));
		TRY(buffer_check(&stack));
		ends.items[depth] = stack.size;

		const struct tally *self = &flame.nodes.items[node].self[0];
		if (self->samples)
			put_line(&outlet->out, span_of(stack.data + 1, stack.size - 1),
				 self->period);
		TRY(outlet_spill(outlet));
	}
	return NULL;
}
