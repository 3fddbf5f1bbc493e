#include "tools/output/graph.h"

#include "format/text/text.h"
#include "tools/output/console.h"

enum {
	MARGIN = 12,
	STEP = 11,	     // The width of "|--12.34%--".
	NARROWEST_NAME = 16, // Branches that would leave less of a terminal are left out.
};

// A node whose children are being printed.
struct fork {
	uint32_t node, next_child;
	size_t indent;
};

struct drawing {
	const struct groups *groups;
	unsigned width;
	const struct graph_settings *settings;
	const struct call_node *nodes;
	struct buffer *out;
	struct buffer margin; // The spaces and bars that start a line.
	struct buffer label;
	VECTOR(struct fork) forks;
	index_vector ends, path;
};

static void drawing_deinit(struct drawing *drawing)
{
	buffer_deinit(&drawing->margin);
	buffer_deinit(&drawing->label);
	vector_deinit(&drawing->forks);
	vector_deinit(&drawing->ends);
	vector_deinit(&drawing->path);
}

static struct span label_of(struct drawing *drawing, const struct call_node *node)
{
	drawing->label.size = 0;
	call_label(&drawing->label, drawing->groups->result, node->frame, drawing->settings->label);
	return buffer_span(&drawing->label);
}

// End a line that began at `start` with a node's name.
static void print_name(struct drawing *drawing, const struct call_node *node, size_t start)
{
	size_t width = drawing->width, used = drawing->out->size - start;
	if (width)
		text_fitted(drawing->out, label_of(drawing, node), width > used ? width - used : 1,
			    false);
	else
		text_safe(drawing->out, label_of(drawing, node));
	buffer_put_byte(drawing->out, '\n');
}

static void print_value(struct drawing *drawing, struct tally weight, struct tally whole)
{
	if (drawing->settings->value == VALUE_PERCENT)
		buffer_printf(drawing->out, "%.2f%%", tally_percent(weight, whole));
	else
		text_unsigned(drawing->out, drawing->settings->value == VALUE_PERIOD
						    ? weight.period
						    : weight.samples);
}

// Returns where the line starts.
static size_t start_line(struct drawing *drawing, const char *text)
{
	size_t start = drawing->out->size;
	buffer_put_string(drawing->out, buffer_string(&drawing->margin));
	buffer_put_string(drawing->out, text);
	return start;
}

// Whether all of a node's chains go on to one child.
static bool runs_on(const struct call_node *node)
{
	return node->child_count == 1 && node->is_whole && !node->ending.samples;
}

// Print the frames that follow a node without branching, and note the fork after them.
static struct pdata_error *print_run(struct drawing *drawing, uint32_t index)
{
	while (runs_on(&drawing->nodes[index])) {
		index = drawing->nodes[index].first_child;
		print_name(drawing, &drawing->nodes[index], start_line(drawing, ""));
	}
	unsigned width = drawing->width;
	if (width && drawing->margin.size + STEP + NARROWEST_NAME > width) {
		if (drawing->nodes[index].child_count)
			start_line(drawing, "...\n");
		return NULL;
	}
	return vector_append(&drawing->forks, (struct fork){index, 0, drawing->margin.size});
}

static struct pdata_error *print_branch(struct drawing *drawing, struct fork *fork)
{
	const struct call_node *parent = &drawing->nodes[fork->node];
	uint32_t index = parent->first_child + fork->next_child++;
	bool is_last = fork->next_child == parent->child_count;
	drawing->margin.size = fork->indent;
	start_line(drawing, "|\n");
	size_t start = start_line(drawing, is_last ? " --" : "|--");
	bool is_relative = drawing->settings->type == GRAPH_FRACTAL;
	print_value(drawing, drawing->nodes[index].total,
		    is_relative ? parent->total : drawing->groups->total);
	buffer_put_string(drawing->out, "--");
	print_name(drawing, &drawing->nodes[index], start);
	buffer_put_byte(&drawing->margin, is_last ? ' ' : '|');
	buffer_fill(&drawing->margin, ' ', STEP - 1);
	TRY(buffer_check(&drawing->margin));
	return print_run(drawing, index);
}

static struct pdata_error *print_tree(struct drawing *drawing)
{
	uint32_t top = 0;
	buffer_fill(&drawing->margin, ' ', MARGIN);
	if (runs_on(&drawing->nodes[0])) {
		top = drawing->nodes[0].first_child;
		start_line(drawing, "|\n");
		print_name(drawing, &drawing->nodes[top], start_line(drawing, "---"));
		buffer_fill(&drawing->margin, ' ', 3);
	}
	TRY(print_run(drawing, top));
	while (drawing->forks.count) {
		struct fork *fork = vector_last(&drawing->forks);
		if (fork->next_child == drawing->nodes[fork->node].child_count)
			drawing->forks.count--;
		else
			TRY(print_branch(drawing, fork));
		TRY(console_spill());
	}
	buffer_put_byte(drawing->out, '\n');
	return NULL;
}

static struct pdata_error *print_chain(struct drawing *drawing, uint32_t end)
{
	drawing->path.count = 0;
	for (uint32_t index = end; index; index = drawing->nodes[index].parent)
		TRY(vector_append(&drawing->path, index));

	bool is_folded = drawing->settings->type == GRAPH_FOLDED;
	buffer_fill(drawing->out, ' ', is_folded ? 0 : MARGIN - 1);
	print_value(drawing, drawing->nodes[end].ending, drawing->groups->total);
	buffer_put_byte(drawing->out, is_folded ? ' ' : '\n');
	for (size_t i = drawing->path.count; i--;) {
		const struct call_node *node = &drawing->nodes[drawing->path.items[i]];
		if (is_folded) {
			text_safe(drawing->out, label_of(drawing, node));
			buffer_put_string(drawing->out, i ? ";" : "");
		} else {
			print_name(drawing, node, start_line(drawing, ""));
		}
	}
	buffer_put_byte(drawing->out, '\n');
	return console_spill();
}

static int compare_ends(const void *left, const void *right, void *nodes)
{
	const struct call_node *a = (const struct call_node *)nodes + *(const uint32_t *)left;
	const struct call_node *b = (const struct call_node *)nodes + *(const uint32_t *)right;
	return COMPARE(b->ending.period, a->ending.period) ?: (a->ending.period ? 0 : COMPARE(b->ending.samples, a->ending.samples)) ?: COMPARE(a, b);
}

static struct pdata_error *print_chains(struct drawing *drawing, const struct call_trees *trees)
{
	for (uint32_t i = 1; i < trees->nodes.count; i++) {
		struct tally ending = drawing->nodes[i].ending;
		if (ending.samples &&
		    tally_percent(ending, drawing->groups->total) >= drawing->settings->threshold)
			TRY(vector_append(&drawing->ends, i));
	}
	size_t count = drawing->ends.count;
	if (count)
		qsort_r(drawing->ends.items, count, sizeof(uint32_t), compare_ends,
			trees->nodes.items);
	buffer_fill(&drawing->margin, ' ', MARGIN + 4);
	for (size_t i = 0; i < MIN(count, drawing->settings->limit ?: count); i++)
		TRY(print_chain(drawing, drawing->ends.items[i]));
	return NULL;
}

struct pdata_error *graph_print(struct call_trees *trees, uint32_t group, unsigned width)
{
	TRY(call_trees_grow(trees, group));
	if (trees->nodes.count == 1)
		return NULL;
	AUTO(drawing_deinit)
	struct drawing drawing = {trees->groups, width, trees->settings, trees->nodes.items,
				  console_output()};
	TRY(trees->settings->type < GRAPH_FLAT ? print_tree(&drawing)
					       : print_chains(&drawing, trees));
	TRY(buffer_check(&drawing.margin));
	return buffer_check(&drawing.label);
}
