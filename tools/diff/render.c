#include "tools/diff/render.h"

#include <inttypes.h>

#include "format/text/text.h"
#include "tools/output/console.h"

#define DSO_WIDTH 22

static const char *const side_names[] = {"before", "after"};

static void put_heading(struct buffer *out, const struct comparison *comparison,
			const struct compared_event *event)
{
	buffer_put_string(out, "# Event: ");
	text_safe_string(out, event->name);
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct tally total = event->totals[side].tally;
		buffer_put_string(out, side == BEFORE ? "\n# Before: " : "\n# After:  ");
		text_safe_string(out, comparison->paths[side]);
		buffer_printf(out, ", %" PRIu64 " samples, period %" PRIu64, total.samples,
			      total.period);
	}
	double before = event->totals[BEFORE].tally.period;
	if (before)
		buffer_printf(out, " (%+.1f%%)",
			      100 * (event->totals[AFTER].tally.period / before - 1));
	if (event->real_changes)
		buffer_printf(out,
			      "\n# %zu of %zu shares changed by more than sampling explains.\n",
			      event->real_changes, event->rows.count);
	else
		buffer_put_string(out, "\n# Every change is within sampling noise.\n");
	buffer_printf(out, "#\n# %6s %8s %8s  %5s  %-*s  Symbol\n", "Before", "After", "Change", "",
		      DSO_WIDTH, "Shared Object");
}

static void put_row(struct buffer *out, const struct compared_row *row, bool colour)
{
	if (colour)
		console_style(out, row->is_noise     ? STYLE_DIM
				   : row->change > 0 ? STYLE_RED
						     : STYLE_GREEN);
	for (enum side side = BEFORE; side < SIDES; side++) {
		if (row->shares[side].part.tally.samples)
			buffer_printf(out, "%7.2f%% ", 100 * share_fraction(&row->shares[side]));
		else
			buffer_printf(out, "%8s ", "-");
	}
	buffer_printf(out, "%+7.2f%%  %5s  ", 100 * row->change, row->is_noise ? "noise" : "");
	text_fitted(out, span_of_string(row->match->dso), DSO_WIDTH, true);
	buffer_put_string(out, "  ");
	text_safe_string(out, row->match->symbol ?: "[unknown]");
	if (colour)
		console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
}

void comparison_text(struct buffer *out, const struct comparison *comparison, double percent_limit,
		     bool colour)
{
	vector_for_each(event, &comparison->events) {
		if (event != comparison->events.items)
			buffer_put_byte(out, '\n');
		put_heading(out, comparison, event);
		vector_for_each(row, &event->rows) {
			double before = share_fraction(&row->shares[BEFORE]);
			if (!row->is_noise ||
			    100 * MAX(before, before + row->change) >= percent_limit)
				put_row(out, row, colour);
		}
	}
}

// Leaves the object open.
static void open_side(struct json *json, enum side side, struct tally tally)
{
	json_open_object(json, side_names[side]);
	json_unsigned(json, "samples", tally.samples);
	json_unsigned(json, "period", tally.period);
}

static void put_json_row(struct json *json, const struct compared_row *row)
{
	json_open_object(json, NULL);
	json_string(json, "symbol", row->match->symbol);
	json_string(json, "dso", row->match->dso);
	for (enum side side = BEFORE; side < SIDES; side++) {
		open_side(json, side, row->shares[side].part.tally);
		json_real(json, "percent", 100 * share_fraction(&row->shares[side]));
		json_close_object(json);
	}
	json_real(json, "change", 100 * row->change);
	json_real(json, "p_value", row->p_value);
	json_bool(json, "noise", row->is_noise);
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
			open_side(&json, side, event->totals[side].tally);
			json_close_object(&json);
		}
		json_open_array(&json, "rows");
		vector_for_each(row, &event->rows)
			put_json_row(&json, row);
		json_close_array(&json);
		json_close_object(&json);
	}
	json_close_array(&json);
	caveats_json(caveats, &json);
	json_close_object(&json);
	json_end_line(&json);
}
