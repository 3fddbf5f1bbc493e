#include "tools/diff/render.h"

#include <inttypes.h>
#include <math.h>

#include "format/text/text.h"
#include "tools/output/console.h"

enum {
	KEY_WIDTH = 22,
};

static const char *const side_names[] = {"before", "after"};

static void put_key(struct buffer *out, const struct comparison *comparison, size_t index,
		    struct span text)
{
	buffer_put_string(out, "  ");
	if (index + 1 < comparison->keys.count)
		text_fitted(out, text, KEY_WIDTH, true);
	else
		text_safe(out, text);
}

static void put_verdict(struct buffer *out, const struct compared_event *event)
{
	if (!event->whole.is_noise)
		buffer_printf(out, "# The total %s by %.1f%%.\n",
			      event->whole.cost_change > 0 ? "grew" : "fell",
			      100 * fabs(event->whole.cost_change));
	if (event->real_changes)
		buffer_printf(out, "# %zu of %zu %s changed by more than sampling explains.\n",
			      event->real_changes, event->rows.count,
			      event->by_share ? "shares" : "costs");
	else if (event->whole.is_noise)
		buffer_put_string(out, "# Every change is within sampling noise.\n");
	if (!event->by_share)
		buffer_put_string(out, "# Percentages are of the total before.\n");
}

static void put_heading(struct buffer *out, const struct comparison *comparison,
			const struct compared_event *event)
{
	buffer_put_string(out, "# Event: ");
	text_safe_string(out, event->name);
	for (enum side side = BEFORE; side < SIDES; side++) {
		buffer_put_string(out, side == BEFORE ? "\n# Before: " : "\n# After:  ");
		text_safe_string(out, comparison->names[side]);
		buffer_printf(out, ", %" PRIu64 " samples, period %" PRIu64,
			      event->totals[side].samples, event->totals[side].period);
	}
	bool has_runs =
		comparison->results[BEFORE]->recordings + comparison->results[AFTER]->recordings >
		SIDES;
	buffer_printf(out, " (%+.1f%%%s)\n", 100 * event->whole.cost_change,
		      has_runs ? " a run" : "");
	put_verdict(out, event);
	buffer_printf(out, "#\n# %6s %8s %8s  %5s", "Before", "After", "Change", "");
	for (size_t i = 0; i < comparison->keys.count; i++)
		put_key(out, comparison, i, span_of_string(comparison->keys.items[i]->title));
	buffer_put_byte(out, '\n');
}

static void put_value(struct buffer *out, const struct group_column *key, struct cell cell)
{
	const struct query_field *field = key->field.bound.field;
	field_print(out, field->flags & FIELD_FUNCTION ? NULL : field, cell);
}

void compared_row_name(struct buffer *out, const struct comparison *comparison,
		       const struct compared_row *row)
{
	for (size_t i = comparison->keys.count; i--;) {
		put_value(out, comparison->keys.items[i], row->keys[i]);
		buffer_put_string(out, i ? " in " : "");
	}
}

static void put_row(struct buffer *out, const struct comparison *comparison,
		    const struct compared_event *event, const struct compared_row *row)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	double before = share_fraction(&row->shares[BEFORE]), change = compared_change(event, row);
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (row->shares[side].part.tally.samples)
			buffer_printf(out, "%7.2f%% ",
				      100 * (side == BEFORE ? before : before + change));
		else
			buffer_printf(out, "%8s ", "-");
	}
	buffer_printf(out, "%+7.2f%%  %5s", 100 * change, row->is_noise ? "noise" : "");
	for (size_t i = 0; i < comparison->keys.count; i++) {
		text.size = 0;
		put_value(&text, comparison->keys.items[i], row->keys[i]);
		put_key(out, comparison, i, buffer_span(&text));
	}
	out->failed |= text.failed;
}

void comparison_text(struct buffer *out, const struct comparison *comparison, double percent_limit,
		     bool colour)
{
	vector_for_each(event, &comparison->events) {
		if (event != comparison->events.items)
			buffer_put_byte(out, '\n');
		put_heading(out, comparison, event);
		vector_for_each(row, &event->rows) {
			double before = share_fraction(&row->shares[BEFORE]),
			       change = compared_change(event, row);
			if (row->is_noise && 100 * MAX(before, before + change) < percent_limit)
				continue;
			if (colour)
				console_style(out, row->is_noise ? STYLE_DIM
						   : change > 0	 ? STYLE_RED
								 : STYLE_GREEN);
			put_row(out, comparison, event, row);
			if (colour)
				console_style(out, STYLE_PLAIN);
			buffer_put_byte(out, '\n');
		}
	}
}

// An event without periods was weighed by its samples.
static struct tally recorded_tally(const struct compared_event *event,
				   const struct compared_row *row, enum side side)
{
	struct tally tally = row->shares[side].part.tally;
	return (struct tally){tally.samples, event->totals[side].period ? tally.period : 0};
}

// Leaves the object open.
static void open_side(struct json *json, enum side side, struct tally tally)
{
	json_open_object(json, side_names[side]);
	json_unsigned(json, "samples", tally.samples);
	json_unsigned(json, "period", tally.period);
}

static void put_json_verdict(struct json *json, const struct compared_row *row)
{
	json_bool(json, "noise", row->is_noise);
	json_real(json, "cost_change", 100 * row->cost_change);
	json_real(json, "cost_p_value", row->cost_p_value);
}

static void put_json_row(struct json *json, const struct comparison *comparison,
			 const struct compared_event *event, const struct compared_row *row)
{
	json_open_object(json, NULL);
	for (size_t i = comparison->keys.count; i--;) {
		if (row->keys[i].type == CELL_ABSENT)
			continue;
		json_key(json, span_of_string(comparison->keys.items[i]->spec.name));
		cell_json(json, NULL, row->keys[i]);
	}
	for (enum side side = BEFORE; side < SIDES; side++) {
		open_side(json, side, recorded_tally(event, row, side));
		json_real(json, "percent", 100 * share_fraction(&row->shares[side]));
		json_close_object(json);
	}
	json_real(json, "change", 100 * row->share_change);
	json_real(json, "p_value", row->share_p_value);
	put_json_verdict(json, row);
	json_close_object(json);
}

void comparison_json(struct buffer *out, const struct comparison *comparison,
		     struct caveats *caveats)
{
	struct json json = {.out = out};
	json_open_object(&json, NULL);
	json_open_array(&json, "events");
	vector_for_each(event, &comparison->events) {
		json_open_object(&json, NULL);
		json_string(&json, "name", event->name);
		for (enum side side = BEFORE; side < SIDES; side++) {
			open_side(&json, side, event->totals[side]);
			json_unsigned(&json, "runs", comparison->results[side]->recordings);
			json_close_object(&json);
		}
		json_string(&json, "judged_by", event->by_share ? "share" : "cost");
		put_json_verdict(&json, &event->whole);
		json_open_array(&json, "rows");
		vector_for_each(row, &event->rows)
			put_json_row(&json, comparison, event, row);
		json_close_array(&json);
		json_close_object(&json);
	}
	json_close_array(&json);
	caveats_json(caveats, &json);
	json_close_object(&json);
	json_end_line(&json);
}

static void put_csv_row(struct buffer *out, const struct comparison *comparison,
			const struct compared_event *event, const struct compared_row *row)
{
	cell_csv(out, cell_string(event->name));
	for (size_t i = 0; i < comparison->keys.count; i++) {
		buffer_put_byte(out, ',');
		cell_csv(out, row->keys[i]);
	}
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct tally tally = recorded_tally(event, row, side);
		buffer_printf(out, ",%" PRIu64 ",%" PRIu64, tally.samples, tally.period);
	}
	buffer_printf(out, ",%g,%g,%s\r\n", 100 * row->share_change, 100 * row->cost_change,
		      row->is_noise ? "true" : "false");
}

void comparison_csv(struct buffer *out, const struct comparison *comparison)
{
	buffer_put_string(out, "event");
	vector_for_each(key, &comparison->keys) {
		buffer_put_byte(out, ',');
		cell_csv(out, cell_string((*key)->spec.name));
	}
	buffer_put_string(out, ",before_samples,before_period,after_samples,after_period,change,"
			       "cost_change,noise\r\n");
	vector_for_each(event, &comparison->events)
		vector_for_each(row, &event->rows)
			put_csv_row(out, comparison, event, row);
}
