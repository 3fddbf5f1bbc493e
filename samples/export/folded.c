// Folded stacks: a line for each stack, outermost frame first, and its period.

#include "format/text/text.h"
#include "samples/export/flame.h"
#include "samples/export/formats.h"
#include "samples/export/names.h"

// flamegraph.pl would take the number that ends "lambda 12" for the first of two counts.
static void join_final_number(struct buffer *out, size_t start)
{
	size_t at = out->size;
	while (at > start && strchr("0123456789.", out->data[at - 1]))
		at--;
	if (at > start && at < out->size && out->data[at - 1] == ' ')
		out->data[at - 1] = '_';
}

// `path` has the nodes from the outermost to the one that the line is for.
static void put_line(struct buffer *out, const struct flame *flame, const uint32_t *path,
		     size_t depth, struct tally event)
{
	size_t start = out->size;
	for (size_t i = 0; i < depth; i++) {
		if (i)
			buffer_put_byte(out, ';');
		buffer_put_span(out, flame_label(flame, path[i]));
	}
	join_final_number(out, start);
	buffer_put_byte(out, ' ');
	text_unsigned(out, tally_weight(flame->nodes.items[path[depth - 1]].self[0], event));
	buffer_put_byte(out, '\n');
}

struct pdata_error *folded_write(const struct export_source *source, struct outlet *outlet)
{
	AUTO(flame_deinit) struct flame flame = {0};
	TRY(flame_add(&flame, source->named, &(struct flame_options){.threads = true}));
	TRY(flame_finish(&flame));

	size_t first = sampled_event_count(source->named) > 1 ? 0 : 1; // A lone event goes unsaid.
	AUTO(vector_deinit) index_vector path = {0};
	for (size_t i = 1; i < flame.nodes.count; i++) {
		uint32_t node = flame.order[i];
		TRY(vector_resize(&path, flame.tree.nodes.items[node].depth));
		*vector_last(&path) = node;
		if (flame.nodes.items[node].self[0].samples)
			put_line(&outlet->out, &flame, path.items + first, path.count - first,
				 flame.nodes.items[path.items[0]].total[0]);
		TRY(outlet_spill(outlet));
	}
	return NULL;
}
