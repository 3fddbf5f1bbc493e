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

// `function` is NULL for an event or a thread.
static struct pdata_error *descend(struct flame *flame, uint32_t label,
				   const struct named_function *function, uint32_t *node)
{
	TRY(stack_tree_descend(&flame->tree, label, node));
	if (*node < flame->nodes.count)
		return NULL;
	TRY(vector_resize(&flame->nodes, *node + 1));
	if (function)
		flame->nodes.items[*node] =
			(struct flame_node){.is_code = true, .kind = function->kind};
	return NULL;
}

struct pdata_error *flame_add(struct flame *flame, const struct result *named,
			      const struct flame_options *options)
{
	AUTO(labelling_deinit) struct labelling labels = {0};
	TRY(label_all(flame, named, options, &labels));

	vector_for_each(row, &named->rows) {
		if (options->event_names && !options->event_names[row->event])
			continue;
		uint32_t node = TREE_ROOT;
		TRY(descend(flame, labels.events.items[row->event], NULL, &node));
		if (options->threads)
			TRY(descend(flame, labels.threads.items[row->thread], NULL, &node));
		struct named_stack stack = named->stacks.items[row->stack];
		for (uint32_t i = stack.depth; i-- > 0;) {
			uint32_t function = named->frames.items[stack.frames[i]].function;
			TRY(descend(flame, labels.functions.items[function],
				    &named->functions.items[function], &node));
		}
		tally_add(&flame->nodes.items[node].self[options->side],
			  (struct tally){row->samples, row->period});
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

static struct pdata_error *set_order(struct flame *flame)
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

struct pdata_error *flame_finish(struct flame *flame)
{
	for (size_t i = flame->nodes.count; i-- > 1;) {
		struct flame_node *node = &flame->nodes.items[i];
		struct flame_node *parent = &flame->nodes.items[flame->tree.nodes.items[i].parent];
		for (unsigned side = 0; side < FLAME_SIDES; side++) {
			tally_add(&node->total[side], node->self[side]);
			tally_add(&parent->total[side], node->total[side]);
		}
	}
	return set_order(flame);
}
