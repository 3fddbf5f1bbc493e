#include "format/sections/reduction.h"

#include "format/recording.h"

static const struct bit_range reduction_bits[] = {
	{"stacks", 1}, {"time", 1}, {"code", 1}, {"samples", 1}, {"topology", 1}, {0},
};

DEFINE_LAYOUT(reduced_event, REDUCED_EVENT_FIELDS)
DEFINE_LAYOUT(reduction_section, REDUCTION_FIELDS)

struct reduction_section reduction_of(const struct recording *recording)
{
	struct reduction_section last = {0}, next;
	for (size_t at = 0; recording_next_section(recording, SECTION_REDUCTION, &at, &next);)
		last = next;
	return last;
}

void reduction_mark_events(struct recording *recording, struct span section)
{
	struct cursor c = cursor_over(section, ORDER_LITTLE);
	struct reduction_section reduction;
	if (!layout_decode(reduction_section_layout, NULL, &c, &reduction))
		return;
	struct list_items items = list_items(&reduction.merged, reduced_event_layout, NULL);
	for (struct reduced_event merged; list_next(&items, &merged);) {
		if (merged.event >= recording->events.count)
			continue;
		struct event *event = recording->events.items[merged.event];
		event->is_merged = event->attr.sample_type & SAMPLE_WEIGHT;
	}
}
