#include "format/sections/event.h"

#include "format/recording.h"

DEFINE_LAYOUT(event_section, EVENT_SECTION_FIELDS)

bool event_section_find(const struct recording *recording, uint32_t event,
			struct event_section *ret)
{
	for (size_t at = 0; recording_next_section(recording, SECTION_EVENT, &at, ret);)
		if (ret->event == event)
			return true;
	return false;
}
