// LLVM's sample profile as a tree: functions hold lines, and a line holds the calls that it makes
// and the functions that were inlined at it, which hold lines in turn.
#pragma once

#include "format/base/interner.h"
#include "samples/export/outlet.h"

#define NO_NODE UINT32_MAX

// In the order in which a function's text has them.
enum line_node_kind {
	NODE_LINE,
	NODE_CALL,     // Its parent is a line.
	NODE_FUNCTION, // Its parent is the function that it is inlined in, or NO_NODE.
};

// It has no padding.
struct line_key {
	uint32_t parent;
	uint32_t kind;
	uint32_t line, discriminator; // The line counts from the function's first.
	uint32_t name;		      // Of a function or a callee, from line_tree_name().
};

struct line_node {
	struct line_key key;
	uint64_t count;
	uint64_t entries; // Of a function that is not inlined.
};

// Zeroed, it is empty.
struct line_tree {
	VECTOR(struct line_node) nodes;
	struct interner keys, names;
};

void line_tree_deinit(struct line_tree *tree);

MUST_USE struct pdata_error *line_tree_name(struct line_tree *tree, const char *name,
					    uint32_t *ret);
// The index of the node with a key, which is added if it is new.
MUST_USE struct pdata_error *line_tree_node(struct line_tree *tree, struct line_key key,
					    uint32_t *ret);

// Write it as LLVM's text, the hottest function first.
MUST_USE struct pdata_error *line_tree_write(const struct line_tree *tree, struct outlet *outlet);
