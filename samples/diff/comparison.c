#include "samples/diff/comparison.h"

#include <math.h>

#include "samples/export/names.h"

void comparison_deinit(struct comparison *comparison)
{
	vector_for_each(event, &comparison->events)
		vector_deinit(&event->rows);
	vector_deinit(&comparison->events);
	matching_deinit(&comparison->matching);
	for (enum side side = BEFORE; side < SIDES; side++)
		groups_deinit(&comparison->groups[side]);
	vector_deinit(&comparison->keys);
	buffer_deinit(&comparison->warnings);
	interner_deinit(&comparison->strings);
	arena_deinit(&comparison->arena);
}

static const struct named_event *first_sampled_event(const struct result *profile)
{
	vector_for_each(event, &profile->events)
		if (event->samples)
			return event;
	return NULL;
}

static struct pdata_error *add_pair(struct comparison *comparison, const struct named_event *before,
				    const struct named_event *after)
{
	// The periods of cycles and of cpu-clock cannot be compared; those of cycles:P can.
	struct span stem = span_of(after->name, strcspn(after->name, ":"));
	struct compared_event event = {
		.name = after->name,
		.totals = {event_tally(before), event_tally(after)},
		.by_share = comparison->by_share || !before->period != !after->period ||
			    (strcmp(before->name, after->name) != 0 &&
			     !event_name_matches(before->name, stem) &&
			     !(before->is_clock && after->is_clock)),
	};
	event.indexes[BEFORE] = before - comparison->results[BEFORE]->events.items;
	event.indexes[AFTER] = after - comparison->results[AFTER]->events.items;
	return vector_append(&comparison->events, event);
}

// By name; but a recording's only event pairs with the other's, as cycles does with cycles:P.
static struct pdata_error *pair_events(struct comparison *comparison)
{
	const struct result *const *profiles = comparison->results;
	if (sampled_event_count(profiles[BEFORE]) == 1 &&
	    sampled_event_count(profiles[AFTER]) == 1) {
		const struct named_event *before = first_sampled_event(profiles[BEFORE]);
		const struct named_event *after = first_sampled_event(profiles[AFTER]);
		if (strcmp(before->name, after->name) != 0)
			buffer_printf(&comparison->warnings,
				      "comparing different events: %s and %s%c", before->name,
				      after->name, 0);
		return add_pair(comparison, before, after);
	}
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (!sampled_event_count(profiles[side]))
			return error_new(ERROR_NOT_FOUND, "%s: no samples to compare",
					 comparison->names[side]);
		vector_for_each(event, &profiles[side]->events) {
			const struct named_event *other =
				result_event(profiles[!side], event->name);
			if (event->samples && !(other && other->samples))
				buffer_printf(&comparison->warnings, "only %s has samples of %s%c",
					      comparison->names[side], event->name, 0);
			else if (event->samples && side == BEFORE)
				TRY(add_pair(comparison, event, other));
		}
	}
	if (comparison->events.count)
		return NULL;
	return error_new(ERROR_NOT_FOUND, "%s and %s have no event in common",
			 comparison->names[BEFORE], comparison->names[AFTER]);
}

// Joins the groups of an event's two sides.
struct joiner {
	struct comparison *comparison;
	struct compared_event *event;
	size_t runs[SIDES];
	struct interner keys; // Of the compared rows.
	VECTOR(struct cell) shown, key;
	index_vector rows;	   // By group.
	VECTOR(uint64_t) periods;  // By run: for the whole, and then for each compared row.
	VECTOR(size_t) last_added; // By compared row; a recursive function counts once in a stack.
	size_t added;
};

static void joiner_deinit(struct joiner *joiner)
{
	interner_deinit(&joiner->keys);
	vector_deinit(&joiner->shown);
	vector_deinit(&joiner->key);
	vector_deinit(&joiner->rows);
	vector_deinit(&joiner->periods);
	vector_deinit(&joiner->last_added);
}

// Functions and objects join by their matches, and other keys by their values.
static struct pdata_error *add_key(struct joiner *joiner, struct groups *groups,
				   const struct group *group, const struct group_column *column,
				   const struct match *match)
{
	struct comparison *comparison = joiner->comparison;
	const char *field = column->field.bound.field->name ?: "";
	bool is_symbol = strcmp(field, "symbol") == 0, is_dso = strcmp(field, "dso") == 0;
	struct cell cell = is_symbol ? cell_string(match->symbol)
			   : is_dso  ? cell_string(match->dso)
				     : groups_cell(groups, group, column);
	TRY(cell_keep(&cell, &comparison->strings));
	TRY(vector_append(&joiner->shown, cell));
	if (is_symbol || (is_dso && groups_key(groups, "symbol")))
		cell = cell_number(CELL_UNSIGNED, match - comparison->matching.matches.items);
	if (is_symbol && !match->symbol && !groups_key(groups, "dso"))
		cell = cell_number(CELL_UNKNOWN, match->kind);
	return vector_append(&joiner->key, cell);
}

static struct pdata_error *join_group(struct joiner *joiner, enum side side,
				      const struct group *group)
{
	struct comparison *comparison = joiner->comparison;
	struct groups *groups = &comparison->groups[side];
	const struct matching *matching = &comparison->matching;
	uint32_t function = groups->result->frames.items[group->frame].function, index;
	struct compared_row row = {
		&matching->matches.items[matching->of_function[side].items[function]]};
	joiner->shown.count = joiner->key.count = 0;
	vector_for_each(column, &groups->columns)
		if (column->spec.kind == COLUMN_KEY)
			TRY(add_key(joiner, groups, group, column, row.match));
	size_t size = joiner->key.count * sizeof(struct cell);
	TRY(interner_add(&joiner->keys, span_of(joiner->key.items, size), &index));
	TRY(vector_append(&joiner->rows, index));
	if (index < joiner->event->rows.count)
		return NULL;
	row.keys = arena_copy(&comparison->arena, span_of(joiner->shown.items, size));
	return row.keys ? vector_append(&joiner->event->rows, row) : error_no_memory();
}

// `slot` is 0 for the whole, and otherwise a compared row's index plus 1.
static void add_to(struct joiner *joiner, size_t slot, enum side side, const struct named_row *row)
{
	if (joiner->last_added.items[slot] == joiner->added)
		return;
	joiner->last_added.items[slot] = joiner->added;
	struct compared_event *event = joiner->event;
	struct tally tally = {row->samples, tally_weight(row_tally(row), event->totals[side])};
	measure_add(&(slot ? &event->rows.items[slot - 1] : &event->whole)->shares[side].part,
		    tally);
	uint64_t *period =
		&joiner->periods.items[slot * (joiner->runs[BEFORE] + joiner->runs[AFTER]) +
				       (side == AFTER ? joiner->runs[BEFORE] : 0) + row->slice];
	*period = add_saturating(*period, tally.period);
}

// The statistics need each row's own period and run, which groups do not keep.
static struct pdata_error *join_side(struct joiner *joiner, enum side side)
{
	struct groups *groups = &joiner->comparison->groups[side];
	const struct result *result = groups->result;
	TRY(groups_build(groups, &result->events.items[joiner->event->indexes[side]]));
	joiner->rows.count = 0;
	vector_for_each(group, &groups->list)
		TRY(join_group(joiner, side, group));
	size_t slots = joiner->event->rows.count + 1;
	TRY(vector_resize(&joiner->last_added, slots));
	TRY(vector_resize(&joiner->periods, slots * (joiner->runs[BEFORE] + joiner->runs[AFTER])));
	vector_for_each(index, &groups->event->rows) {
		const struct named_row *row = &result->rows.items[*index];
		struct named_stack stack = groups->has_children
						   ? result->stacks.items[row->stack]
						   : (struct named_stack){&row->leaf, 1};
		joiner->added++;
		add_to(joiner, 0, side, row);
		for (uint32_t i = 0; i < stack.depth; i++) {
			const struct group *group = groups_find(groups, *index, stack.frames[i]);
			add_to(joiner, 1 + joiner->rows.items[group - groups->list.items], side,
			       row);
		}
	}
	return buffer_check(&groups->scratch);
}

// When one function grows, the shares of the others fall by as much. So a rise goes before a fall
// that is no greater, as far as the samples can tell.
static double importance(const struct compared_event *event, const struct compared_row *row)
{
	double change = compared_change(event, row);
	if (!event->by_share || change <= 0 || row->is_noise)
		return fabs(change);
	return change + 2 * change_error(&row->shares[BEFORE], &row->shares[AFTER]);
}

static int compare_rows(const void *left, const void *right, void *event)
{
	const struct compared_row *a = left, *b = right;
	double first = importance(event, a), second = importance(event, b);
	return COMPARE(a->is_noise, b->is_noise) ?: COMPARE(second, first) ?: COMPARE(a->match, b->match);
}

// Gives the p-value that the row is judged by. A machine that was slow for one run was so for every
// function, so each is taken to scatter at least as much as the whole does.
static double test_row(const struct joiner *joiner, struct compared_row *row, size_t slot)
{
	struct compared_event *event = joiner->event;
	const size_t *runs = joiner->runs;
	double scatter = runs_scatter(
		&(struct run_costs){&joiner->periods.items[slot * (runs[BEFORE] + runs[AFTER])],
				    runs[BEFORE], runs[AFTER]});
	if (!slot)
		event->scatter = scatter;
	struct share *before = &row->shares[BEFORE], *after = &row->shares[AFTER];
	before->whole = event->whole.shares[BEFORE].part;
	after->whole = event->whole.shares[AFTER].part;
	row->share_change = share_fraction(after) - share_fraction(before);
	row->share_p_value = change_p_value(before, after);
	row->cost_change = (double)after->part.tally.period / (double)runs[AFTER] *
				   (double)runs[BEFORE] / (double)before->whole.tally.period -
			   share_fraction(before);
	row->cost_p_value = cost_p_value(before, after, runs[BEFORE], runs[AFTER],
					 fmax(scatter, event->scatter));
	return event->by_share ? row->share_p_value : row->cost_p_value;
}

static struct pdata_error *judge_rows(const struct joiner *joiner)
{
	struct compared_event *event = joiner->event;
	AUTO(vector_deinit) VECTOR(double) p_values = {0};
	event->whole.is_noise = test_row(joiner, &event->whole, 0) > FALSE_ALARM_RATE;
	vector_for_each(row, &event->rows)
		TRY(vector_append(&p_values, test_row(joiner, row, p_values.count + 1)));
	double threshold = significance_threshold(p_values.items, p_values.count);
	vector_for_each(row, &event->rows) {
		row->is_noise =
			(event->by_share ? row->share_p_value : row->cost_p_value) > threshold ||
			fabs(compared_change(event, row)) <= joiner->comparison->least_change;
		event->real_changes += !row->is_noise;
	}
	if (event->rows.count)
		qsort_r(event->rows.items, event->rows.count, sizeof(*event->rows.items),
			compare_rows, event);
	return NULL;
}

struct pdata_error *comparison_build(struct comparison *comparison)
{
	const struct result *const *results = comparison->results;
	TRY(pair_events(comparison));
	TRY(matching_build(&comparison->matching, results));
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(groups_init(&comparison->groups[side], results[side],
				&(struct grouping){.children = comparison->children}));
	vector_for_each(column, &comparison->groups[AFTER].given) {
		if (column->spec.kind != COLUMN_KEY)
			return error_new(ERROR_USAGE,
					 "diff compares periods, so '%s' cannot be a key",
					 column->spec.name);
		TRY(vector_append(&comparison->keys, column));
	}
	vector_for_each(event, &comparison->events) {
		AUTO(joiner_deinit)
		struct joiner joiner = {comparison,
					event,
					{results[BEFORE]->recordings, results[AFTER]->recordings}};
		for (enum side side = BEFORE; side < SIDES; side++)
			TRY(join_side(&joiner, side));
		TRY(judge_rows(&joiner));
	}
	return buffer_check(&comparison->warnings);
}

const struct compared_row *compared_regression(const struct compared_event *event, double fraction)
{
	if (!event->whole.is_noise && event->whole.cost_change > fraction)
		return &event->whole;
	vector_for_each(row, &event->rows)
		if (!row->is_noise && row->cost_change > fraction)
			return row;
	return NULL;
}
