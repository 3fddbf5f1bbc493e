#include "samples/export/names.h"

const char *function_label(const struct named_function *function, struct buffer *scratch)
{
	if (function->name)
		return function->name;
	if (function->dso[0] == '[')
		return function->dso;
	scratch->size = 0;
	buffer_printf(scratch, "[%s]", function->dso);
	return buffer_string(scratch);
}

size_t sampled_event_count(const struct result *named)
{
	size_t count = 0;
	vector_for_each(event, &named->events)
		count += event->samples > 0;
	return count;
}
