// A tree is grown from the top by splitting an entry's stacks on their next frame. What is too
// light to show is dropped at once, so the work follows the size of the output.
#include "tools/report/call_tree.h"

// Where a node's chains are among its entry's.
struct chain_range {
	size_t start, end;
};

static bool parse_word(const char *const *words, size_t count, struct span word, unsigned *ret)
{
	for (unsigned i = 0; i < count; i++) {
		if (words[i] && span_is(word, words[i])) {
			*ret = i;
			return true;
		}
	}
	return false;
}

static bool parse_setting(struct graph_settings *settings, struct span word, unsigned *numbers)
{
	static const char *const types[] = {"graph", "fractal", "flat", "folded", "none"};
	static const char *const orders[] = {NULL, "caller", "callee"};
	static const char *const labels[] = {"function", "address", "srcline"};
	static const char *const values[] = {"percent", "period", "count"};
	if (parse_word(types, ARRAY_SIZE(types), word, &settings->type) ||
	    parse_word(orders, ARRAY_SIZE(orders), word, &settings->order) ||
	    parse_word(labels, ARRAY_SIZE(labels), word, &settings->label) ||
	    parse_word(values, ARRAY_SIZE(values), word, &settings->value))
		return true;
	char *end;
	double number = strtod((const char *)word.data, &end);
	if (!word.size || end != (const char *)word.data + word.size ||
	    !(number >= 0 && number <= UINT32_MAX))
		return false;
	if ((*numbers)++)
		settings->limit = (uint64_t)number;
	else
		settings->threshold = number;
	return *numbers <= 2;
}

struct pdata_error *graph_settings_parse(struct graph_settings *settings, const char *text)
{
	settings->was_given = true;
	for (unsigned numbers = 0; *text;) {
		struct span word = span_of(text, strcspn(text, ","));
		if (!parse_setting(settings, word, &numbers))
			return error_remedy(
				error_new(ERROR_USAGE, "'%.*s' is no part of a call graph's form",
					  SPAN_ARGS(word)),
				"Join with commas any of graph|fractal|flat|folded|none, a threshold "
				"in percent, a limit, caller|callee, function|address|srcline and "
				"percent|period|count.");
		text += word.size + (text[word.size] == ',');
	}
	return NULL;
}

static void drop_chains(struct call_trees *trees)
{
	vector_for_each(chains, &trees->chains)
		vector_deinit(chains);
	vector_deinit(&trees->chains);
}

void call_trees_deinit(struct call_trees *trees)
{
	drop_chains(trees);
	vector_deinit(&trees->nodes);
	vector_deinit(&trees->ranges);
	vector_deinit(&trees->spare);
	vector_deinit(&trees->labels);
	vector_deinit(&trees->label_nodes);
}

static struct pdata_error *label_frames(struct call_trees *trees)
{
	const struct result *profile = trees->entries->profile;
	enum graph_label label = trees->settings->label;
	AUTO(interner_deinit) struct interner labels = {0};
	TRY(vector_resize(&trees->labels, profile->frames.count));
	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct named_frame *frame = &profile->frames.items[i];
		uint64_t key[] = {frame->function, frame->inlined,
				  label == LABEL_ADDRESS ? frame->address : 0,
				  label == LABEL_SRCLINE ? (uintptr_t)frame->file : 0,
				  label == LABEL_SRCLINE ? frame->line : 0};
		TRY(interner_add(&labels, span_of(key, sizeof(key)), &trees->labels.items[i]));
	}
	return vector_resize(&trees->label_nodes, labels.keys.count);
}

static bool is_heavy(const struct call_trees *trees, uint64_t period, uint64_t parent)
{
	uint64_t whole =
		trees->settings->type == GRAPH_FRACTAL ? parent : trees->entries->event->period;
	return (double)period * 100 >= trees->settings->threshold * (double)whole;
}

// An entry's last_row is UINT32_MAX if it gets no tree.
static struct pdata_error *add_chain(struct call_trees *trees, uint32_t frame, struct chain chain)
{
	struct entry *entry = entries_find(trees->entries, chain.row, frame);
	if (!entry || entry->last_row > chain.row)
		return NULL;
	entry->last_row = chain.row + 1;
	return vector_append(&trees->chains.items[entry - trees->entries->list.items], chain);
}

// As in perf, an entry has the whole stacks of its own samples; and of the others, the part from
// where it is first met.
static struct pdata_error *add_row(struct call_trees *trees, uint32_t index)
{
	const struct result *profile = trees->entries->profile;
	const struct named_row *row = &profile->rows.items[index];
	const struct named_stack *stack = &profile->stacks.items[row->stack];
	TRY(add_chain(trees, row->leaf, (struct chain){stack->frames, stack->depth, index}));
	for (uint32_t i = 0; trees->entries->grouping->children && i < stack->depth; i++) {
		uint32_t left = stack->depth - i;
		if (trees->settings->order == ORDER_CALLER)
			TRY(add_chain(trees, stack->frames[left - 1],
				      (struct chain){stack->frames, left, index}));
		else
			TRY(add_chain(trees, stack->frames[i],
				      (struct chain){stack->frames + i, left, index}));
	}
	return NULL;
}

struct pdata_error *call_trees_init(struct call_trees *trees, struct entries *entries,
				    const struct graph_settings *settings)
{
	*trees = (struct call_trees){entries, settings};
	return label_frames(trees);
}

struct pdata_error *call_trees_gather(struct call_trees *trees, size_t shown)
{
	struct entries *entries = trees->entries;
	drop_chains(trees);
	TRY(vector_resize(&trees->chains, entries->list.count));
	for (size_t rank = 0; rank < entries->ranking.count; rank++) {
		struct entry *entry = &entries->list.items[entries->ranking.items[rank]];
		bool gets_tree =
			rank < shown && is_heavy(trees, entry->total.period, entry->total.period);
		entry->last_row = gets_tree ? 0 : UINT32_MAX;
	}
	vector_for_each(row, &entries->event->rows)
		TRY(add_row(trees, *row));
	return NULL;
}

static uint32_t next_frame(const struct call_trees *trees, const struct chain *chain)
{
	return chain->frames[trees->settings->order == ORDER_CALLER ? chain->depth - 1 : 0];
}

static uint32_t *label_node(const struct call_trees *trees, uint32_t frame)
{
	return &trees->label_nodes.items[trees->labels.items[frame]];
}

// Add a child for each distinct next frame. Meanwhile its child_count counts its chains.
static struct pdata_error *weigh_children(struct call_trees *trees, uint32_t parent,
					  const struct chain *chains, size_t count)
{
	const struct named_row *rows = trees->entries->profile->rows.items;
	for (const struct chain *chain = chains; chain < chains + count; chain++) {
		if (!chain->depth) {
			weight_add(&trees->nodes.items[parent].ending, &rows[chain->row]);
			continue;
		}
		uint32_t frame = next_frame(trees, chain), *child = label_node(trees, frame);
		if (!*child) {
			*child = trees->nodes.count;
			TRY(vector_append(&trees->nodes, (struct call_node){frame, parent}));
		}
		weight_add(&trees->nodes.items[*child].total, &rows[chain->row]);
		trees->nodes.items[*child].child_count++;
	}
	return NULL;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct call_node *a = left, *b = right;
	return COMPARE(b->total.period, a->total.period) ?: COMPARE(a->frame, b->frame);
}

// Keep the heavy children, and give each an empty range where its chains are to go.
static struct pdata_error *prune_children(struct call_trees *trees, uint32_t index, size_t first)
{
	const struct graph_settings *settings = trees->settings;
	struct call_node *parent = &trees->nodes.items[index],
			 *children = trees->nodes.items + first;
	size_t count = trees->nodes.count - first, kept = 0;
	for (size_t i = 0; i < count; i++) {
		*label_node(trees, children[i].frame) = 0;
		if (is_heavy(trees, children[i].total.period, parent->total.period))
			children[kept++] = children[i];
	}
	qsort(children, kept, sizeof(*children), compare_nodes);
	if (settings->limit && settings->type < GRAPH_FLAT)
		kept = MIN(kept, settings->limit);
	trees->nodes.count = first + kept;
	parent->first_child = first;
	parent->child_count = kept;
	parent->is_whole = kept == count;

	size_t start = trees->ranges.items[index].start;
	for (size_t i = 0; i < kept; start += children[i++].child_count) {
		TRY(vector_append(&trees->ranges, (struct chain_range){start, start}));
		*label_node(trees, children[i].frame) = first + i;
	}
	return NULL;
}

static struct pdata_error *split_node(struct call_trees *trees, uint32_t index,
				      struct chain *chains)
{
	struct chain_range range = trees->ranges.items[index];
	size_t count = range.end - range.start, first = trees->nodes.count;
	TRY(weigh_children(trees, index, chains + range.start, count));
	TRY(prune_children(trees, index, first));

	memcpy(trees->spare.items, chains + range.start, count * sizeof(*chains));
	for (struct chain *chain = trees->spare.items; chain < trees->spare.items + count;
	     chain++) {
		uint32_t child = chain->depth ? *label_node(trees, next_frame(trees, chain)) : 0;
		if (!child)
			continue;
		chain->frames += trees->settings->order == ORDER_CALLEE;
		chain->depth--;
		chains[trees->ranges.items[child].end++] = *chain;
	}
	for (size_t child = first; child < trees->nodes.count; child++)
		*label_node(trees, trees->nodes.items[child].frame) = 0;
	return NULL;
}

struct pdata_error *call_trees_grow(struct call_trees *trees, uint32_t entry)
{
	chain_vector *chains = &trees->chains.items[entry];
	trees->nodes.count = trees->ranges.count = 0;
	TRY(vector_append(&trees->nodes,
			  (struct call_node){.total = trees->entries->list.items[entry].total}));
	TRY(vector_append(&trees->ranges, (struct chain_range){0, chains->count}));
	TRY(vector_reserve(&trees->spare, chains->count));
	for (uint32_t index = 0; chains->count && index < trees->nodes.count; index++)
		TRY(split_node(trees, index, chains->items));
	vector_deinit(chains);
	return NULL;
}
