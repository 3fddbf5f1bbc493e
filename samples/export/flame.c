#include "samples/export/flame.h"

#include "format/text/text.h"
#include "samples/export/names.h"

void flame_deinit(struct flame *flame)
{
	stack_tree_deinit(&flame->tree);
	interner_deinit(&flame->labels);
	vector_deinit(&flame->nodes);
	free(flame->order);
}

// The label of each event, thread and function of a profile.
struct labelling {
	VECTOR(uint32_t) events, threads, functions;
	struct buffer text, scratch;
};

static void labelling_deinit(struct labelling *labelling)
{
	vector_deinit(&labelling->events);
	vector_deinit(&labelling->threads);
	vector_deinit(&labelling->functions);
	buffer_deinit(&labelling->text);
	buffer_deinit(&labelling->scratch);
}

void flame_put_label(struct buffer *out, const char *name)
{
	size_t start = out->size;
	text_safe_string(out, name && *name ? name : "[unknown]");
	for (size_t i = start; i < out->size; i++)
		out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
}

static struct pdata_error *add_label(struct flame *flame, struct buffer *text, const char *name,
				     uint32_t *ret)
{
	text->size = 0;
	flame_put_label(text, name);
	TRY(buffer_check(text));
	return interner_add(&flame->labels, buffer_span(text), ret);
}

static struct pdata_error *label_all(struct flame *flame, const struct result *named,
				     const struct flame_options *options, struct labelling *labels)
{
	TRY(vector_resize(&labels->events, named->events.count));
	TRY(vector_resize(&labels->threads, named->threads.count));
	TRY(vector_resize(&labels->functions, named->functions.count));
	for (size_t i = 0; i < named->events.count; i++) {
		const char *name = options->event_names ? options->event_names[i]
							: named->events.items[i].name;
		TRY(add_label(flame, &labels->text, name, &labels->events.items[i]));
	}
	for (size_t i = 0; i < named->threads.count; i++) {
		const char *name = named->threads.items[i].comm;
		TRY(add_label(flame, &labels->text, name, &labels->threads.items[i]));
	}
	for (size_t i = 0; i < named->functions.count; i++) {
		const char *name = options->names ? options->names[i]
						  : function_label(&named->functions.items[i],
								   &labels->scratch);
		TRY(add_label(flame, &labels->text, name, &labels->functions.items[i]));
	}
	return buffer_check(&labels->scratch);
}

// A row on its way down the tree.
struct descent {
	uint32_t row, node, event_node;
	uint32_t frames_left;
};

// `function` is NULL for an event or a thread.
static struct pdata_error *descend(struct flame *flame, unsigned side, uint32_t label,
				   const struct named_function *function,
				   const struct named_row *row, uint32_t *node)
{
	TRY(stack_tree_descend(&flame->tree, label, node));
	if (*node >= flame->nodes.count) {
		TRY(vector_resize(&flame->nodes, *node + 1));
		flame->nodes.items[*node].is_code = function;
		flame->nodes.items[*node].kind = function ? function->kind : 0;
	}
	tally_add(&flame->nodes.items[*node].total[side], row_tally(row));
	return NULL;
}

// All rows go down one level at a time, so that a frame's share is known before its callees are
// added.
struct pdata_error *flame_add(struct flame *flame, const struct result *named,
			      const struct flame_options *options)
{
	AUTO(labelling_deinit) struct labelling labels = {0};
	AUTO(vector_deinit) VECTOR(struct descent) descents = {0};
	TRY(label_all(flame, named, options, &labels));
	unsigned side = options->side;
	vector_for_each(row, &named->rows) {
		if (options->event_names && !options->event_names[row->event])
			continue;
		struct descent each = {row - named->rows.items, TREE_ROOT,
				       .frames_left = named->stacks.items[row->stack].depth};
		TRY(descend(flame, side, labels.events.items[row->event], NULL, row, &each.node));
		each.event_node = each.node;
		if (options->threads)
			TRY(descend(flame, side, labels.threads.items[row->thread], NULL, row,
				    &each.node));
		TRY(vector_append(&descents, each));
	}

	for (size_t kept = 0; descents.count; descents.count = kept, kept = 0) {
		vector_for_each(each, &descents) {
			const struct flame_node *nodes = flame->nodes.items;
			if (!each->frames_left ||
			    tally_share(nodes[each->node].total[side],
					nodes[each->event_node].total[side]) < options->least_share)
				continue;
			const struct named_row *row = &named->rows.items[each->row];
			uint32_t frame =
				named->stacks.items[row->stack].frames[--each->frames_left];
			uint32_t function = named->frames.items[frame].function;
			TRY(descend(flame, side, labels.functions.items[function],
				    &named->functions.items[function], row, &each->node));
			descents.items[kept++] = *each;
		}
	}
	return NULL;
}

struct ranked_label {
	const char *text;
	uint32_t label;
};

static int compare_labels(const void *left, const void *right)
{
	const struct ranked_label *a = left, *b = right;
	return strcmp(a->text, b->text);
}

struct pdata_error *flame_finish(struct flame *flame)
{
	AUTO(vector_deinit) VECTOR(struct ranked_label) sorted = {0};
	AUTO(vector_deinit) VECTOR(uint32_t) ranks = {0};
	for (size_t i = 0; i < flame->labels.keys.count; i++)
		TRY(vector_append(&sorted,
				  (struct ranked_label){interner_key(&flame->labels, i), i}));
	vector_sort(&sorted, compare_labels);
	TRY(vector_resize(&ranks, sorted.count));
	for (size_t i = 0; i < sorted.count; i++)
		ranks.items[sorted.items[i].label] = i;
	return stack_tree_preorder(&flame->tree, ranks.items, &flame->order);
}
