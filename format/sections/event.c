#include "format/sections/event.h"

DEFINE_LAYOUT(event_section, EVENT_SECTION_FIELDS)
