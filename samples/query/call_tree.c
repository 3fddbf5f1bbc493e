// A tree is grown from the top by splitting a group's stacks on their next frame. What is too
// light to show is dropped at once, so the work follows the size of the output.
#include "samples/query/call_tree.h"

#include <inttypes.h>

#include "format/text/words.h"

enum {
	SHORTEST_RUN = 2,
};

// Where a node's chains are among its group's.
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
	unsigned numbers = 0;
	for_each_word(word, text)
		if (!parse_setting(settings, word, &numbers))
			return error_remedy(
				error_new(ERROR_USAGE, "'%.*s' is no part of a call graph's form",
					  SPAN_ARGS(word)),
				"Join with commas any of graph|fractal|flat|folded|none, a threshold "
				"in percent, a limit, caller|callee, function|address|srcline and "
				"percent|period|count.");
	return NULL;
}

static void drop_chains(struct call_trees *trees)
{
	vector_for_each(chains, &trees->chains)
		vector_deinit(chains);
	vector_deinit(&trees->chains);
	arena_deinit(&trees->folded_chains);
}

void call_trees_deinit(struct call_trees *trees)
{
	drop_chains(trees);
	vector_deinit(&trees->nodes);
	vector_deinit(&trees->ranges);
	vector_deinit(&trees->spare);
	vector_deinit(&trees->labels);
	vector_deinit(&trees->folded);
	vector_deinit(&trees->label_nodes);
}

static struct pdata_error *label_frames(struct call_trees *trees)
{
	const struct result *result = trees->groups->result;
	enum graph_label label = trees->settings->label;
	AUTO(interner_deinit) struct interner labels = {0};
	TRY(vector_resize(&trees->labels, result->frames.count));
	for (size_t i = 0; i < result->frames.count; i++) {
		const struct named_frame *frame = &result->frames.items[i];
		uint64_t key[] = {frame->function, frame->inlined,
				  label == LABEL_ADDRESS ? frame->address : 0,
				  label == LABEL_SRCLINE ? (uintptr_t)frame->file : 0,
				  label == LABEL_SRCLINE ? frame->line : 0};
		TRY(interner_add(&labels, span_of(key, sizeof(key)), &trees->labels.items[i]));
	}
	return vector_resize(&trees->label_nodes, labels.keys.count);
}

static uint64_t weight_of(const struct call_trees *trees, struct tally tally)
{
	return tally_weight(tally, trees->groups->total);
}

static bool is_heavy(const struct call_trees *trees, struct tally part, struct tally parent)
{
	struct tally whole = trees->settings->type == GRAPH_FRACTAL ? parent : trees->groups->total;
	return (double)weight_of(trees, part) * 100 >=
	       trees->settings->threshold * (double)weight_of(trees, whole);
}

static uint32_t *label_node(const struct call_trees *trees, uint32_t frame)
{
	return &trees->label_nodes.items[trees->labels.items[frame]];
}

// Meanwhile a label's node is its place in the folded chain, plus 1.
static struct pdata_error *fold_recursion(struct call_trees *trees, struct chain *chain)
{
	TRY(vector_reserve(&trees->folded, chain->depth));
	uint32_t *end = trees->folded.items + chain->depth, depth = 0;
	for (uint32_t i = chain->depth; i--;) {
		uint32_t *place = label_node(trees, chain->frames[i]);
		for (; *place && depth > *place; depth--)
			*label_node(trees, *(end - depth)) = 0;
		if (!*place) {
			*place = ++depth;
			*(end - depth) = chain->frames[i];
		}
	}
	for (const uint32_t *frame = end - depth; frame < end; frame++)
		*label_node(trees, *frame) = 0;
	if (depth == chain->depth)
		return NULL;
	chain->frames =
		arena_copy(&trees->folded_chains, span_of(end - depth, depth * sizeof(*end)));
	chain->depth = depth;
	return chain->frames ? NULL : error_no_memory();
}

// A group's last_row is UINT32_MAX if it gets no tree.
static struct pdata_error *add_chain(struct call_trees *trees, uint32_t frame, struct chain chain)
{
	struct group *group = groups_find(trees->groups, chain.row, frame);
	if (!group || group->last_row > chain.row)
		return NULL;
	group->last_row = chain.row + 1;
	if (trees->settings->folds_recursion)
		TRY(fold_recursion(trees, &chain));
	return vector_append(&trees->chains.items[group - trees->groups->list.items], chain);
}

// As in perf, a group has the whole stacks of its own samples; and of the others, the part from
// where it is first met.
static struct pdata_error *add_row(struct call_trees *trees, uint32_t index)
{
	const struct result *result = trees->groups->result;
	const struct named_row *row = &result->rows.items[index];
	const struct named_stack *stack = &result->stacks.items[row->stack];
	TRY(add_chain(trees, row->leaf, (struct chain){stack->frames, stack->depth, index}));
	for (uint32_t i = 0; trees->groups->grouping.children && i < stack->depth; i++) {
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

struct pdata_error *call_trees_init(struct call_trees *trees, struct groups *groups,
				    const struct graph_settings *settings)
{
	*trees = (struct call_trees){groups, settings};
	return label_frames(trees);
}

struct pdata_error *call_trees_gather(struct call_trees *trees, size_t shown)
{
	struct groups *groups = trees->groups;
	drop_chains(trees);
	TRY(vector_resize(&trees->chains, groups->list.count));
	for (size_t rank = 0; rank < groups->ranking.count; rank++) {
		struct group *group = &groups->list.items[groups->ranking.items[rank]];
		bool gets_tree = rank < shown && is_heavy(trees, group->total, group->total);
		group->last_row = gets_tree ? 0 : UINT32_MAX;
	}
	vector_for_each(row, &groups->event->rows)
		TRY(add_row(trees, *row));
	return NULL;
}

// A node's chains lie all over a large profile, so each is fetched some turns before it is needed.
static const struct chain *chain_ahead(const struct chain *chain, const struct chain *end)
{
	enum {
		TURNS = 16
	};
	return end - chain > TURNS ? chain + TURNS : chain;
}

static const uint32_t *next_frame(const struct call_trees *trees, const struct chain *chain)
{
	return chain->frames +
	       (trees->settings->order == ORDER_CALLER && chain->depth ? chain->depth - 1 : 0);
}

// Add a child for each distinct next frame. Meanwhile its child_count counts its chains.
static struct pdata_error *weigh_children(struct call_trees *trees, uint32_t parent,
					  const struct chain *chains, size_t count)
{
	const struct named_row *rows = trees->groups->result->rows.items;
	for (const struct chain *chain = chains; chain < chains + count; chain++) {
		const struct chain *ahead = chain_ahead(chain, chains + count);
		__builtin_prefetch(&rows[ahead->row]);
		__builtin_prefetch(next_frame(trees, ahead));
		if (!chain->depth) {
			tally_add(&trees->nodes.items[parent].ending, row_tally(&rows[chain->row]));
			continue;
		}
		uint32_t frame = *next_frame(trees, chain), *child = label_node(trees, frame);
		if (!*child) {
			*child = trees->nodes.count;
			TRY(vector_append(&trees->nodes, (struct call_node){frame, parent}));
		}
		tally_add(&trees->nodes.items[*child].total, row_tally(&rows[chain->row]));
		trees->nodes.items[*child].child_count++;
	}
	return NULL;
}

static int compare_nodes(const void *left, const void *right, void *trees)
{
	const struct call_node *a = left, *b = right;
	return COMPARE(weight_of(trees, b->total), weight_of(trees, a->total))
		       ?: COMPARE(a->frame, b->frame);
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
		if (is_heavy(trees, children[i].total, parent->total))
			children[kept++] = children[i];
	}
	qsort_r(children, kept, sizeof(*children), compare_nodes, trees);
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

// How many more frames all the chains have in common.
static uint32_t common_depth(const struct call_trees *trees, const struct chain *chains,
			     size_t count)
{
	uint32_t common = chains->depth;
	ptrdiff_t step = trees->settings->order == ORDER_CALLER ? -1 : 1;
	const uint32_t *first = chains->frames + (step < 0 && common ? common - 1 : 0);
	for (const struct chain *chain = chains + 1; chain < chains + count && common; chain++) {
		uint32_t most = MIN(common, chain->depth);
		const uint32_t *own = chain->frames + (step < 0 && most ? chain->depth - 1 : 0);
		for (common = 0; common < most && own[step * common] == first[step * common];)
			common++;
	}
	return common;
}

// A run of frames that all of a node's chains share needs no weighing. Each becomes an only child,
// and the last has the chains.
static struct pdata_error *add_run(struct call_trees *trees, uint32_t index, struct chain *chains,
				   uint32_t length)
{
	struct chain_range range = trees->ranges.items[index];
	struct chain first = chains[range.start];
	struct tally total = {0};
	bool goes_up = trees->settings->order == ORDER_CALLEE;
	for (struct chain *chain = chains + range.start; chain < chains + range.end; chain++) {
		tally_add(&total, row_tally(&trees->groups->result->rows.items[chain->row]));
		chain->frames += goes_up ? length : 0;
		chain->depth -= length;
	}
	for (; length--; first.depth--, first.frames += goes_up) {
		struct call_node *parent = &trees->nodes.items[index];
		parent->first_child = trees->nodes.count;
		parent->child_count = 1;
		parent->is_whole = true;
		TRY(vector_append(&trees->nodes, (struct call_node){*next_frame(trees, &first),
								    index, .total = total}));
		TRY(vector_append(&trees->ranges, length ? (struct chain_range){0} : range));
		index = trees->nodes.count - 1;
	}
	return NULL;
}

static struct pdata_error *split_node(struct call_trees *trees, uint32_t index,
				      struct chain *chains)
{
	struct chain_range range = trees->ranges.items[index];
	size_t count = range.end - range.start, first = trees->nodes.count;
	if (!count)
		return NULL;
	// The root may be too light to have any child.
	uint32_t common = index ? common_depth(trees, chains + range.start, count) : 0;
	if (common >= SHORTEST_RUN)
		return add_run(trees, index, chains, common);
	TRY(weigh_children(trees, index, chains + range.start, count));
	TRY(prune_children(trees, index, first));

	memcpy(trees->spare.items, chains + range.start, count * sizeof(*chains));
	for (struct chain *chain = trees->spare.items; chain < trees->spare.items + count;
	     chain++) {
		__builtin_prefetch(
			next_frame(trees, chain_ahead(chain, trees->spare.items + count)));
		uint32_t child = chain->depth ? *label_node(trees, *next_frame(trees, chain)) : 0;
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

static struct pdata_error *grow(struct call_trees *trees, chain_vector *chains, struct tally total)
{
	trees->nodes.count = trees->ranges.count = 0;
	TRY(vector_append(&trees->nodes, (struct call_node){.total = total}));
	TRY(vector_append(&trees->ranges, (struct chain_range){0, chains->count}));
	TRY(vector_reserve(&trees->spare, chains->count));
	for (uint32_t index = 0; chains->count && index < trees->nodes.count; index++)
		TRY(split_node(trees, index, chains->items));
	vector_deinit(chains);
	return NULL;
}

struct pdata_error *call_trees_grow(struct call_trees *trees, uint32_t group)
{
	return grow(trees, &trees->chains.items[group], trees->groups->list.items[group].total);
}

// Cut a chain at the group's frame: its innermost for callers, and its outermost for callees.
static bool start_at_group(const struct call_trees *trees, const struct group *group,
			   struct chain *chain)
{
	const struct groups *groups = trees->groups;
	uint32_t leaf = groups->result->rows.items[chain->row].leaf;
	bool goes_down = trees->settings->order == ORDER_CALLER;
	if (!groups->has_children && (goes_down || !group_has(groups, group, chain->row, leaf)))
		return false;
	for (; chain->depth; chain->depth--, chain->frames += !goes_down)
		if (group_has(groups, group, chain->row, *next_frame(trees, chain)))
			return true;
	return false;
}

struct pdata_error *call_trees_grow_around(struct call_trees *trees, const struct group *group)
{
	const struct groups *groups = trees->groups;
	AUTO(vector_deinit) chain_vector chains = {0};
	vector_for_each(row, &groups->event->rows) {
		const struct named_stack *stack =
			&groups->result->stacks.items[groups->result->rows.items[*row].stack];
		struct chain chain = {stack->frames, stack->depth, *row};
		if (group ? !start_at_group(trees, group, &chain) : !groups_count_row(groups, *row))
			continue;
		if (trees->settings->folds_recursion)
			TRY(fold_recursion(trees, &chain));
		TRY(vector_append(&chains, chain));
	}
	return grow(trees, &chains, group ? group->total : groups->total);
}

void call_label(struct buffer *out, const struct result *result, uint32_t index,
		enum graph_label label)
{
	const struct named_frame *frame = &result->frames.items[index];
	const struct named_function *function = &result->functions.items[frame->function];
	if (function->name || function->dso[0] == '[')
		buffer_put_string(out, function->name ?: function->dso);
	else
		buffer_printf(out, "[%s]", function->dso);
	if (label == LABEL_ADDRESS)
		buffer_printf(out, " %#" PRIx64, frame->address);
	else if (label == LABEL_SRCLINE && frame->file)
		buffer_printf(out, " %s:%u", basename(frame->file), frame->line);
	if (frame->inlined)
		buffer_put_string(out, " (inlined)");
}
