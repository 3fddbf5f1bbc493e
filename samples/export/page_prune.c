// Keeps the page small when nearly every sample has a stack of its own. A rare stack keeps the
// callers that it shares with others and the place where it ends, so every function's own samples
// stay exact.

#include "samples/export/page.h"

#define MOST_NODES 1000000

struct pruned_node {
	double share;  // Of its event's period, with all below it.
	uint32_t kept; // In the new tree: the node itself, or else the last of its callers.
	bool is_kept;
};

static void weigh(const struct page *page, struct pruned_node *nodes)
{
	vector_for_each(row, &page->rows) {
		uint64_t whole = page->events.items[row->event].period;
		nodes[row->node].share += (double)row->tally.period / MAX(whole, 1);
	}
	for (size_t i = page->tree.nodes.count - 1; i > 0; i--)
		nodes[page->tree.nodes.items[i].parent].share += nodes[i].share;
}

// Most of the nodes are left for the ends of the rare stacks.
static double least_share_kept(const struct pruned_node *nodes, size_t count)
{
	double least = 0.1 / MOST_NODES;
	for (size_t kept = count; kept > MOST_NODES / 5;) {
		least *= 1.5;
		kept = 0;
		for (size_t i = 0; i < count; i++)
			kept += nodes[i].share >= least;
	}
	return least;
}

static struct pdata_error *copy_common_nodes(const struct stack_tree *old,
					     struct pruned_node *nodes, struct stack_tree *tree)
{
	double least = least_share_kept(nodes, old->nodes.count);
	for (size_t i = 1; i < old->nodes.count; i++) {
		const struct stack_node *node = &old->nodes.items[i];
		nodes[i].kept = nodes[node->parent].kept;
		nodes[i].is_kept = nodes[i].share >= least || node->parent == TREE_ROOT;
		if (nodes[i].is_kept)
			TRY(stack_tree_descend(tree, node->item, &nodes[i].kept));
	}
	return NULL;
}

struct pdata_error *page_prune(struct page *page)
{
	if (page->tree.nodes.count <= MOST_NODES)
		return NULL;
	AUTO(stack_tree_deinit) struct stack_tree old = {0};
	AUTO_FREE struct pruned_node *nodes = calloc(page->tree.nodes.count, sizeof(*nodes));
	if (!nodes)
		return error_no_memory();
	weigh(page, nodes);
	old = page->tree;
	page->tree = (struct stack_tree){0};
	TRY(copy_common_nodes(&old, nodes, &page->tree));

	struct page_place place = {.body = BODY_RARE};
	uint32_t rare;
	TRY(interner_add(&page->places, span_of(&place, sizeof(place)), &rare));
	vector_for_each(row, &page->rows) {
		const struct stack_node *end = &old.nodes.items[row->node];
		bool is_kept = nodes[row->node].is_kept;
		uint32_t node = nodes[row->node].kept;
		if (!is_kept && !nodes[end->parent].is_kept)
			TRY(stack_tree_descend(&page->tree, rare, &node));
		if (!is_kept)
			TRY(stack_tree_descend(&page->tree, end->item, &node));
		row->node = node;
	}
	page->is_pruned = true;
	return NULL;
}
