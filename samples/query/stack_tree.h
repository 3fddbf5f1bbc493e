// Stacks with their common callers shared. What an item stands for is up to the user.
#pragma once

#include "format/base/table.h"
#include "format/base/vector.h"

enum {
	TREE_ROOT = 0
};

struct stack_node {
	uint32_t parent; // Always an earlier node.
	uint32_t item;
	uint32_t depth;
	uint32_t first_child; // 0 if it has none.
};

// Zeroed, it has no nodes; the root comes with the first of the others.
struct stack_tree {
	VECTOR(struct stack_node) nodes;
	struct table later_children; // By parent and item. Most nodes have none.
};

void stack_tree_deinit(struct stack_tree *tree);

// Go from *node to its child for the item, which is added if it is new.
MUST_USE struct pdata_error *stack_tree_descend(struct stack_tree *tree, uint32_t item,
						uint32_t *node);

// Every node, each followed by all below it; the caller frees the list. Siblings are in order of
// `ranks`, which is by item, or of their items if that is NULL.
MUST_USE struct pdata_error *stack_tree_preorder(const struct stack_tree *tree,
						 const uint32_t *ranks, uint32_t **ret);
