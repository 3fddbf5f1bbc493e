// What the exports share.
#pragma once

#include "format/base/buffer.h"
#include "samples/query/result.h"

// The function's name, or else that of its object in brackets. It may be kept in `scratch`.
const char *function_label(const struct named_function *function, struct buffer *scratch);

// How many of the events have samples.
size_t sampled_event_count(const struct result *named);

// Those with samples; or the first if none has any, since viewers refuse a file with no event.
static inline bool is_exported_event(const struct result *named, size_t event)
{
	return named->events.items[event].samples || (!event && !named->rows.count);
}
