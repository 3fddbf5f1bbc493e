#include "tools/diff/comparison.h"

#include <math.h>

#include "samples/export/names.h"
#include "tools/output/console.h"

void comparison_deinit(struct comparison *comparison)
{
	vector_for_each(event, &comparison->events)
		vector_deinit(&event->rows);
	vector_deinit(&comparison->events);
	matching_deinit(&comparison->matching);
	for (enum side side = BEFORE; side < SIDES; side++)
		result_deinit(&comparison->profiles[side]);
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
	struct compared_event event = {.name = after->name};
	event.indexes[BEFORE] = before - comparison->profiles[BEFORE].events.items;
	event.indexes[AFTER] = after - comparison->profiles[AFTER].events.items;
	return vector_append(&comparison->events, event);
}

// By name; but a recording's only event pairs with the other's, as cycles does with cycles:P.
static struct pdata_error *pair_events(struct comparison *comparison)
{
	const struct result *profiles = comparison->profiles;
	if (sampled_event_count(&profiles[BEFORE]) == 1 &&
	    sampled_event_count(&profiles[AFTER]) == 1) {
		const struct named_event *before = first_sampled_event(&profiles[BEFORE]);
		const struct named_event *after = first_sampled_event(&profiles[AFTER]);
		if (strcmp(before->name, after->name) != 0)
			console_warn("comparing different events: %s and %s", before->name,
				     after->name);
		return add_pair(comparison, before, after);
	}
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (!sampled_event_count(&profiles[side]))
			return error_new(ERROR_NOT_FOUND, "%s: no samples to compare",
					 comparison->paths[side]);
		vector_for_each(event, &profiles[side].events) {
			const struct named_event *other =
				result_event(&profiles[!side], event->name);
			if (event->samples && !(other && other->samples))
				console_warn("only %s has samples of %s", comparison->paths[side],
					     event->name);
			else if (event->samples && side == BEFORE)
				TRY(add_pair(comparison, event, other));
		}
	}
	if (comparison->events.count)
		return NULL;
	return error_new(ERROR_NOT_FOUND, "%s and %s have no event in common",
			 comparison->paths[BEFORE], comparison->paths[AFTER]);
}

static struct pdata_error *count_rows(const struct comparison *comparison,
				      struct compared_event *event)
{
	const struct matching *matching = &comparison->matching;
	AUTO(table_deinit) struct table rows_by_match = {0};
	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct result *profile = &comparison->profiles[side];
		vector_for_each(at, &profile->events.items[event->indexes[side]].rows) {
			const struct named_row *row = &profile->rows.items[*at];
			uint32_t function = profile->frames.items[row->leaf].function;
			uint32_t match = matching->of_function[side].items[function];
			if (!table_find(&rows_by_match, match)) {
				TRY(table_set(&rows_by_match, match, event->rows.count));
				TRY(vector_append(
					&event->rows,
					(struct compared_row){&matching->matches.items[match]}));
			}
			size_t index = table_find(&rows_by_match, match)->value;
			struct tally tally = {row->samples, row->period};
			measure_add(&event->rows.items[index].shares[side].part, tally);
			measure_add(&event->totals[side], tally);
		}
	}
	return NULL;
}

// When one function grows, the shares of the others fall by as much. So a rise goes before a fall
// that is no greater, as far as the samples can tell.
static double importance(const struct compared_row *row)
{
	double margin = 2 * change_error(&row->shares[BEFORE], &row->shares[AFTER]);
	return row->change > 0 && !row->is_noise ? row->change + margin : fabs(row->change);
}

static int compare_rows(const void *left, const void *right)
{
	const struct compared_row *a = left, *b = right;
	double first = importance(a), second = importance(b);
	return COMPARE(a->is_noise, b->is_noise) ?: COMPARE(second, first) ?: COMPARE(a->match, b->match);
}

static struct pdata_error *judge_rows(struct compared_event *event)
{
	AUTO(vector_deinit) VECTOR(double) p_values = {0};
	vector_for_each(row, &event->rows) {
		struct share *before = &row->shares[BEFORE], *after = &row->shares[AFTER];
		before->whole = event->totals[BEFORE];
		after->whole = event->totals[AFTER];
		row->change = share_fraction(after) - share_fraction(before);
		row->p_value = change_p_value(before, after);
		TRY(vector_append(&p_values, row->p_value));
	}
	double threshold = significance_threshold(p_values.items, p_values.count);
	vector_for_each(row, &event->rows) {
		row->is_noise = row->p_value > threshold;
		event->real_changes += !row->is_noise;
	}
	vector_sort(&event->rows, compare_rows);
	return NULL;
}

struct pdata_error *comparison_build(struct comparison *comparison)
{
	TRY(pair_events(comparison));
	TRY(matching_build(&comparison->matching, comparison->profiles));
	vector_for_each(event, &comparison->events) {
		TRY(count_rows(comparison, event));
		TRY(judge_rows(event));
	}
	return NULL;
}
