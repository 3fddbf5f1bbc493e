// The call graph under each group of a table, pruned to what is heavy enough to show.
#pragma once

#include "samples/query/groups.h"

enum graph_type {
	GRAPH_ABSOLUTE,
	GRAPH_FRACTAL, // Shares are of the parent, not of the event.
	GRAPH_FLAT,
	GRAPH_FOLDED,
	GRAPH_NONE,
};

enum graph_order {
	ORDER_UNSET,
	ORDER_CALLER, // From callers down to callees.
	ORDER_CALLEE,
};

enum graph_label {
	LABEL_FUNCTION,
	LABEL_ADDRESS,
	LABEL_SRCLINE,
};

enum graph_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT,
};

struct graph_settings {
	enum graph_type type;
	enum graph_order order;
	enum graph_label label;
	enum graph_value value;
	double threshold; // In percent.
	uint64_t limit;	  // The most branches from one node, or chains; 0 for no limit.
	// Where a function comes again on a stack, leave out all since it last came.
	bool folds_recursion;
	bool was_given;
};

// perf's "TYPE,THRESHOLD[,LIMIT],ORDER,LABEL,VALUE", with any of them left out.
MUST_USE struct pdata_error *graph_settings_parse(struct graph_settings *settings,
						  const char *text);

struct call_node {
	uint32_t frame; // One of those that it stands for; not set in the root.
	uint32_t parent;
	uint32_t first_child, child_count; // They are adjacent, heaviest first.
	struct tally total;
	struct tally ending; // Of the chains that go no further.
	bool is_whole;	     // No child was pruned.
};

// The rest of a stack, as it is being walked.
struct chain {
	const uint32_t *frames;
	uint32_t depth;
	uint32_t row;
};

typedef VECTOR(struct chain) chain_vector;

// Zeroed, it is empty.
struct call_trees {
	struct groups *groups;
	const struct graph_settings *settings;
	VECTOR(chain_vector) chains; // By group.

	VECTOR(struct call_node) nodes;	   // Of the tree last grown, the root first.
	VECTOR(struct chain_range) ranges; // By node.
	chain_vector spare;
	index_vector labels;	  // By frame. Those that look the same share one.
	index_vector label_nodes; // By label, while a node's children are counted.
	index_vector folded;	  // The chain being folded.
	struct arena folded_chains;
};

MUST_USE struct pdata_error *call_trees_init(struct call_trees *trees, struct groups *groups,
					     const struct graph_settings *settings);
void call_trees_deinit(struct call_trees *trees);

// Find the stacks of the `shown` first groups, once they are built for an event.
MUST_USE struct pdata_error *call_trees_gather(struct call_trees *trees, size_t shown);

// Replace the nodes by one group's tree. This uses its stacks up.
MUST_USE struct pdata_error *call_trees_grow(struct call_trees *trees, uint32_t group);

// Replace the nodes by a tree that starts at a group's own frame, whether the samples are its own
// or not: of its callers in ORDER_CALLEE, and of its callees in ORDER_CALLER. Without a group, it
// is the tree of every stack that counts. This needs no gathering.
MUST_USE struct pdata_error *call_trees_grow_around(struct call_trees *trees,
						    const struct group *group);

// Append what a node is called. It still needs text_safe().
void call_label(struct buffer *out, const struct result *result, uint32_t index,
		enum graph_label label);
