#include "samples/query/stack_tree.h"

void stack_tree_deinit(struct stack_tree *tree)
{
	vector_deinit(&tree->nodes);
	table_deinit(&tree->later_children);
}

struct pdata_error *stack_tree_descend(struct stack_tree *tree, uint32_t item, uint32_t *node)
{
	if (unlikely(!tree->nodes.count))
		TRY(vector_resize(&tree->nodes, 1));
	struct stack_node *parent = &tree->nodes.items[*node];
	uint32_t added = tree->nodes.count, child = parent->first_child ?: added;
	parent->first_child = child;
	if (child != added && tree->nodes.items[child].item != item) {
		struct table_slot *slot =
			table_insert(&tree->later_children, (uint64_t)*node << 32 | item);
		if (!slot)
			return error_no_memory();
		child = slot->value = slot->value ?: added;
	}
	struct stack_node new = {*node, item, parent->depth + 1};
	*node = child;
	return child == added ? vector_append(&tree->nodes, new) : NULL;
}

struct sibling {
	uint32_t parent, rank, node;
};

static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;
	return COMPARE(a->parent, b->parent) ?: COMPARE(a->rank, b->rank);
}

struct extent {
	uint32_t below; // How many nodes are below this one.
	uint32_t last;	// The last position given out, to it or below it.
};

// Without recursion, since a stack may be very deep.
struct pdata_error *stack_tree_preorder(const struct stack_tree *tree, const uint32_t *ranks,
					uint32_t **ret)
{
	size_t count = MAX(tree->nodes.count, 1);
	AUTO_FREE uint32_t *order = calloc(count, sizeof(*order));
	AUTO_FREE struct extent *extents = calloc(count, sizeof(*extents));
	AUTO_FREE struct sibling *siblings = calloc(count, sizeof(*siblings));
	if (!order || !extents || !siblings)
		return error_no_memory();

	for (size_t i = count - 1; i > 0; i--) {
		const struct stack_node *node = &tree->nodes.items[i];
		extents[node->parent].below += extents[i].below + 1;
		siblings[i] =
			(struct sibling){node->parent, ranks ? ranks[node->item] : node->item, i};
	}
	// This puts every parent before its children.
	qsort(siblings + 1, count - 1, sizeof(*siblings), compare_siblings);
	for (size_t i = 1; i < count; i++) {
		struct extent *own = &extents[siblings[i].node],
			      *parent = &extents[siblings[i].parent];
		own->last = parent->last + 1;
		parent->last = own->last + own->below;
		order[own->last] = siblings[i].node;
	}
	*ret = HAND_OVER(order);
	return NULL;
}
