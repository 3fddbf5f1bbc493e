#include "samples/compilers/line_tree.h"

#include "format/text/text.h"

void line_tree_deinit(struct line_tree *tree)
{
	vector_deinit(&tree->nodes);
	interner_deinit(&tree->keys);
	interner_deinit(&tree->names);
}

struct pdata_error *line_tree_name(struct line_tree *tree, const char *name, uint32_t *ret)
{
	return interner_add(&tree->names, span_of_string(name), ret);
}

struct pdata_error *line_tree_node(struct line_tree *tree, struct line_key key, uint32_t *ret)
{
	TRY(interner_add(&tree->keys, span_of(&key, sizeof(key)), ret));
	return *ret < tree->nodes.count ? NULL
					: vector_append(&tree->nodes, (struct line_node){key});
}

// A node in the order of writing, where each one's children are together.
struct sorted_node {
	struct line_node node;
	uint32_t index;
	const char *name;
};

typedef VECTOR(struct sorted_node) sorted_vector;

static int compare_nodes(const void *left, const void *right)
{
	const struct sorted_node *a = left, *b = right;
	const struct line_key *x = &a->node.key, *y = &b->node.key;
	bool by_count = x->parent == NO_NODE || x->kind == NODE_CALL;
	return COMPARE(x->parent, y->parent)
		       ?: COMPARE(x->kind, y->kind)
		       ?: COMPARE(x->line, y->line)
		       ?: COMPARE(x->discriminator, y->discriminator)
		       ?: (by_count ? COMPARE(b->node.count, a->node.count) : 0)
		       ?: strcmp(a->name, b->name);
}

static sorted_vector children_of(const sorted_vector *all, uint32_t parent)
{
	size_t first = parent ? vector_rank(all, node.key.parent, parent - 1) : 0;
	size_t count = vector_rank(all, node.key.parent, parent) - first;
	return (sorted_vector){count ? all->items + first : NULL, count};
}

static void put_position(struct buffer *out, const struct line_key *key, size_t depth)
{
	buffer_fill(out, ' ', depth);
	text_unsigned(out, key->line);
	if (key->discriminator) {
		buffer_put_byte(out, '.');
		text_unsigned(out, key->discriminator);
	}
	buffer_put_string(out, ": ");
}

static void put_named_count(struct buffer *out, const struct sorted_node *named)
{
	text_safe_string(out, named->name);
	buffer_put_byte(out, ':');
	text_unsigned(out, named->node.count);
}

// The oldest branch of a stack has no range, so a line's calls can outnumber its runs. llvm-profgen
// then raises its count, but only outside inlined code.
static void put_line(struct buffer *out, const sorted_vector *all, const struct sorted_node *line,
		     bool is_inlined)
{
	sorted_vector calls = children_of(all, line->index);
	uint64_t called = 0;
	vector_for_each(call, &calls)
		called += call->node.count;
	text_unsigned(out, is_inlined ? line->node.count : MAX(line->node.count, called));
	vector_for_each(call, &calls) {
		buffer_put_byte(out, ' ');
		put_named_count(out, call);
	}
	buffer_put_byte(out, '\n');
}

// NOLINTNEXTLINE(misc-no-recursion): the reader of DWARF limits the depth of inlining.
static struct pdata_error *put_children(struct outlet *outlet, const sorted_vector *all,
					uint32_t parent, size_t depth)
{
	struct buffer *out = &outlet->out;
	sorted_vector children = children_of(all, parent);
	vector_for_each(child, &children) {
		if (depth)
			put_position(out, &child->node.key, depth);
		if (child->node.key.kind == NODE_LINE) {
			put_line(out, all, child, depth > 1);
			continue;
		}
		put_named_count(out, child);
		if (!depth) {
			buffer_put_byte(out, ':');
			text_unsigned(out, child->node.entries);
		}
		buffer_put_byte(out, '\n');
		TRY(put_children(outlet, all, child->index, depth + 1));
	}
	return outlet_spill(outlet);
}

struct pdata_error *line_tree_write(const struct line_tree *tree, struct outlet *outlet)
{
	AUTO(vector_deinit) sorted_vector all = {0};
	TRY(vector_resize(&all, tree->nodes.count));
	for (size_t i = 0; i < all.count; i++) {
		const struct line_node *node = &tree->nodes.items[i];
		const char *name = node->key.kind == NODE_LINE
					   ? ""
					   : interner_key(&tree->names, node->key.name);
		all.items[i] = (struct sorted_node){*node, i, name};
	}
	vector_sort(&all, compare_nodes);
	return put_children(outlet, &all, NO_NODE, 0);
}
