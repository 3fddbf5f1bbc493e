// A frame is as wide as the mean of its two shares, so that what has gone shows as well as what has
// come, and is coloured by the change.
#include "samples/diff/differential.h"

#include <math.h>

#include "samples/export/flame_svg.h"

enum {
	GREW,
	SHRANK,
	NOISE,
};

static const struct flame_swatch legend[] = {
	[GREW] = {"Grew", 0xf2665a},
	[SHRANK] = {"Shrank", 0x5a9df2},
	[NOISE] = {"Within sampling noise", 0xe2e4e8},
	{0},
};

#define PALEST 0.25

struct differential {
	const struct comparison *comparison;
	struct flame flame;
	VECTOR(double) p_values; // By node.
	double threshold;
};

static void differential_deinit(struct differential *differential)
{
	flame_deinit(&differential->flame);
	vector_deinit(&differential->p_values);
}

// Thread names are left out, since they change with a program's name.
static struct pdata_error *add_side(struct flame *flame, const struct comparison *comparison,
				    enum side side)
{
	const struct matching *matching = &comparison->matching;
	AUTO(vector_deinit) VECTOR(const char *) events = {0};
	AUTO(vector_deinit) VECTOR(const char *) names = {0};
	TRY(vector_resize(&events, comparison->results[side]->events.count));
	vector_for_each(event, &comparison->events)
		events.items[event->indexes[side]] = event->name;
	vector_for_each(match, &matching->of_function[side])
		TRY(vector_append(&names, matching->matches.items[*match].label));
	struct flame_options options = {side, .event_names = events.items, .names = names.items};
	return flame_add(flame, comparison->results[side], &options);
}

static struct share share_of(const struct flame_node *node, const struct flame_node *event,
			     enum side side)
{
	struct share share = {0};
	struct tally part = node->total[side], whole = event->total[side];
	measure_add(&share.part, (struct tally){part.samples, tally_weight(part, whole)});
	measure_add(&share.whole, (struct tally){whole.samples, tally_weight(whole, whole)});
	return share;
}

// Only a lone pair of events can have different names, and so be judged unlike the others.
static bool is_by_share(const struct differential *differential)
{
	return differential->comparison->events.items[0].by_share;
}

// A frame's runs are not told apart, so each is taken to scatter as the whole event's runs do.
static double test_frame(const struct differential *differential, const struct flame_node *node,
			 const struct flame_node *event)
{
	const struct comparison *comparison = differential->comparison;
	struct share before = share_of(node, event, BEFORE), after = share_of(node, event, AFTER);
	if (is_by_share(differential))
		return change_p_value(&before, &after);
	double scatter = 0;
	vector_for_each(each, &comparison->events)
		scatter = fmax(scatter, each->scatter);
	return cost_p_value(&before, &after, comparison->results[BEFORE]->recordings,
			    comparison->results[AFTER]->recordings, scatter);
}

static struct pdata_error *judge_frames(struct differential *differential)
{
	const struct flame *flame = &differential->flame;
	AUTO(vector_deinit) VECTOR(double) tested = {0};
	TRY(vector_resize(&differential->p_values, flame->nodes.count));
	const struct flame_node *event = &flame->nodes.items[flame->order[1]];
	for (size_t i = 1; i < flame->nodes.count; i++) {
		uint32_t index = flame->order[i];
		const struct flame_node *node = &flame->nodes.items[index];
		if (flame->tree.nodes.items[index].parent == TREE_ROOT)
			event = node;
		differential->p_values.items[index] = test_frame(differential, node, event);
		TRY(vector_append(&tested, differential->p_values.items[index]));
	}
	differential->threshold = significance_threshold(tested.items, tested.count);
	return NULL;
}

static double width_of(const struct flame_node *node, const struct flame_node *event)
{
	return (flame_share(node, event, BEFORE) + flame_share(node, event, AFTER)) / 2;
}

static uint32_t paint(const void *context, uint32_t index, uint32_t event, struct buffer *out)
{
	const struct differential *differential = context;
	const struct flame_node *nodes = differential->flame.nodes.items;
	double before = flame_share(&nodes[index], &nodes[event], BEFORE);
	double after = flame_share(&nodes[index], &nodes[event], AFTER);
	if (!is_by_share(differential)) { // Both are then parts of a run's total before.
		const struct result *const *results = differential->comparison->results;
		const struct tally *totals = nodes[event].total;
		after *= (double)tally_weight(totals[AFTER], totals[AFTER]) /
			 results[AFTER]->recordings /
			 (double)tally_weight(totals[BEFORE], totals[BEFORE]) *
			 results[BEFORE]->recordings;
	}
	bool is_noise = differential->p_values.items[index] > differential->threshold;
	buffer_printf(out, "%.2f%% to %.2f%%, %+.2f%%%s", 100 * before, 100 * after,
		      100 * (after - before), is_noise ? ", noise" : "");
	if (is_noise)
		return legend[NOISE].colour;
	double strength = fabs(after - before) / fmax(before, after);
	return colour_between(legend[NOISE].colour, legend[after > before ? GREW : SHRANK].colour,
			      PALEST + (1 - PALEST) * strength);
}

struct pdata_error *comparison_svg(const struct comparison *comparison, struct outlet *outlet)
{
	AUTO(differential_deinit) struct differential differential = {comparison};
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(add_side(&differential.flame, comparison, side));
	TRY(flame_finish(&differential.flame));
	TRY(judge_frames(&differential));

	AUTO(buffer_deinit) struct buffer title = {0};
	buffer_printf(&title, "From %s to %s", comparison->names[BEFORE], comparison->names[AFTER]);
	struct flame_painter painter = {buffer_string(&title), legend, &differential, width_of,
					paint};
	TRY(buffer_check(&title));
	return flame_svg_write(&differential.flame, &painter, outlet);
}
