// A page of two sides. Their recordings are added like any others; here they get the events, the
// names and the verdicts of their comparison.

#include "samples/diff/comparison.h"
#include "samples/export/page.h"

void page_turn_to_side(struct page *page, struct result *result)
{
	if (page->is_comparison) {
		page->first_function = page->named->functions.count;
		page->side = AFTER;
	}
	page->is_comparison = true;
	page->named = result;
}

uint32_t page_match_of(const struct page *page, uint32_t function)
{
	const index_vector *matches = page->comparison->matching.of_function;
	return function < page->first_function
		       ? matches[BEFORE].items[function]
		       : matches[AFTER].items[function - page->first_function];
}

// The comparison's event that a row belongs to, or NULL.
static const struct compared_event *compared_event_of(const struct page *page,
						      const struct page_row *row)
{
	const struct result *result = page->comparison->results[row->side];
	const struct named_event *own = result_event(result, page->events.items[row->event].name);
	vector_for_each(event, &page->comparison->events)
		if (own == &result->events.items[event->indexes[row->side]])
			return event;
	return NULL;
}

struct pdata_error *page_compare(struct page *page, const struct comparison *comparison)
{
	page->comparison = comparison;
	size_t kept = 0;
	vector_for_each(row, &page->rows) {
		const struct compared_event *event = compared_event_of(page, row);
		if (!event)
			continue;
		row->event = event - comparison->events.items;
		page->rows.items[kept++] = *row;
	}
	page->rows.count = kept;

	page->events.count = 0;
	vector_for_each(event, &comparison->events) {
		struct tally both = event->totals[BEFORE];
		tally_add(&both, event->totals[AFTER]);
		const struct result *after = comparison->results[AFTER];
		TRY(vector_append(
			&page->events,
			(struct named_event){event->name,
					     after->events.items[event->indexes[AFTER]].is_clock,
					     .samples = both.samples, .period = both.period}));
	}
	return NULL;
}

// A cost is a part of the total before, and a side's is the mean of its runs.
static void put_wholes(struct json *json, const struct comparison *comparison,
		       const struct compared_event *event)
{
	double before = (double)event->totals[BEFORE].period;
	double runs = (double)comparison->results[AFTER]->recordings /
		      comparison->results[BEFORE]->recordings;
	json_open_array(json, "wholes");
	json_real(json, NULL, before);
	json_real(json, NULL,
		  event->by_share ? (double)event->totals[AFTER].period : before * runs);
	json_close_array(json);
}

void page_put_comparison(struct json *json, const struct page *page)
{
	const struct comparison *comparison = page->comparison;
	json_open_object(json, "comparison");
	json_open_array(json, "side");
	vector_for_each(row, &page->rows)
		json_unsigned(json, NULL, row->side);
	json_close_array(json);
	json_open_array(json, "events");
	vector_for_each(event, &comparison->events) {
		json_open_object(json, NULL);
		json_bool(json, "byShare", event->by_share);
		put_wholes(json, comparison, event);
		json_open_array(json, "changed");
		vector_for_each(row, &event->rows)
			if (!row->is_noise)
				json_unsigned(json, NULL,
					      row->match - comparison->matching.matches.items);
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}
