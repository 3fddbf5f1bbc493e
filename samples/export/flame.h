// A flame graph: the stacks of one profile, or of two to compare, merged by label.
// The root's children are the events. Zeroed, it is empty.
#pragma once

#include "samples/query/result.h"
#include "samples/query/stack_tree.h"

enum {
	FLAME_SIDES = 2
};

struct flame_node {
	struct tally total[FLAME_SIDES];
	bool is_code; // Otherwise it is an event or a thread.
	enum code_kind kind;
};

struct flame {
	struct stack_tree tree; // Its items are labels.
	struct interner labels;
	VECTOR(struct flame_node) nodes;
	uint32_t *order; // Preorder, with siblings by label; set by flame_finish().
};

void flame_deinit(struct flame *flame);

struct flame_options {
	unsigned side;
	bool threads;			// Put each stack on a frame for its thread's name.
	const char *const *event_names; // By event, NULL to leave one out. Optional.
	const char *const *names;	// By function. Optional.
	double least_share;		// A frame with less of its event gets no callees.
};

MUST_USE struct pdata_error *flame_add(struct flame *flame, const struct result *named,
				       const struct flame_options *options);
// Set the order.
MUST_USE struct pdata_error *flame_finish(struct flame *flame);

// Append a name as a label, which is printable UTF-8 without a semicolon.
void flame_put_label(struct buffer *out, const char *name);

static inline struct span flame_label(const struct flame *flame, uint32_t node)
{
	return flame->labels.keys.items[flame->tree.nodes.items[node].item];
}
