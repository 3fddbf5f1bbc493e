#include "tools/browser/tree.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t mark_within(uint64_t mark, struct span name)
{
	return XXH3_64bits_withSeed(name.data, name.size, mark);
}

void tree_deinit(struct tree *tree)
{
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->marks);
}

static uint64_t mark_frame(uint64_t mark, const struct result *result, uint32_t index,
			   enum graph_label label)
{
	const struct named_frame *frame = &result->frames.items[index];
	const struct named_function *function = &result->functions.items[frame->function];
	mark = mark_within(mark, span_of_string(function->system_name ?: ""));
	mark = mark_within(mark + function->kind, span_of_string(function->dso));
	return mark + frame->inlined + 2 * (label == LABEL_SRCLINE ? frame->line : frame->address);
}

struct pdata_error *tree_grow(struct tree *tree, struct groups *groups, const struct group *group,
			      const struct graph_settings *settings, uint64_t mark)
{
	AUTO(call_trees_deinit) struct call_trees trees = {0};
	tree_deinit(tree);
	TRY(call_trees_init(&trees, groups, settings));
	TRY(call_trees_grow_around(&trees, group));
	TRY(vector_resize(&tree->marks, trees.nodes.count));
	vector_move(&tree->nodes, &trees.nodes);

	// Namesakes side by side are told apart by their order.
	AUTO(table_deinit) struct table taken = {0};
	tree->marks.items[0] = mark;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		mark = mark_frame(tree->marks.items[node->parent], groups->result, node->frame,
				  settings->label);
		while (table_find(&taken, mark))
			mark++;
		tree->marks.items[i] = mark;
		TRY(table_set(&taken, mark, 0));
	}
	return NULL;
}

uint32_t tree_find(const struct tree *tree, uint64_t mark)
{
	vector_for_each(each, &tree->marks)
		if (*each == mark)
			return each - tree->marks.items;
	return 0;
}
