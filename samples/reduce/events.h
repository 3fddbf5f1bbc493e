// Which events' samples may be merged or thinned, and how one sample comes to stand for several.
#pragma once

#include "format/recording.h"

enum event_nature {
	EVENT_PLAIN,	    // A sample says only where a thread was. It may be merged and thinned.
	EVENT_WITH_PAYLOAD, // A sample is drawn at random too, but says more. It may be thinned.
	EVENT_ORDERED,	    // A sample is part of a story, which needs them all.
};

enum event_nature event_nature(const struct recording *recording, const struct event *event);

// Give an event of the output a period in each sample, and a count too unless its weight is taken.
MUST_USE struct pdata_error *event_make_summed(struct recording *output, struct event *event);

static inline uint64_t sample_period_of(const struct event *event, const struct sample *sample)
{
	return event->plan.period ? sample->period : event->attr.sample_period;
}

static inline uint64_t sample_count_of(const struct event *event, const struct sample *sample)
{
	return event->is_merged ? MAX(sample->weight, 1) : 1;
}
