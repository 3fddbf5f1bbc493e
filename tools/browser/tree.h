// Call trees as the browser keeps them: with a mark for each node, by which a node that was
// unfolded or selected is found again when the samples have been counted afresh.
#pragma once

#include "samples/query/call_tree.h"

// Zeroed, it is empty.
struct tree {
	VECTOR(struct call_node) nodes; // The root first; a parent is before its children.
	VECTOR(uint64_t) marks;
};

// See call_trees_grow_around(). The root gets the mark that is given.
MUST_USE struct pdata_error *tree_grow(struct tree *tree, struct groups *groups,
				       const struct group *group,
				       const struct graph_settings *settings, uint64_t mark);
void tree_deinit(struct tree *tree);

// The root if no node has the mark.
uint32_t tree_find(const struct tree *tree, uint64_t mark);

// The mark of what is called `name` within what has a mark.
uint64_t mark_within(uint64_t mark, struct span name);
