// Intel's cores since Sapphire Rapids and Alder Lake tell where a load's data came from only if the
// event mem-loads-aux comes before mem-loads in its group. It takes no samples of its own.
#pragma once

#include "tools/live/events/event.h"

// Put that event before each mem-loads that needs it and lacks it, and mark it as `is_loads_aux`.
MUST_USE struct pdata_error *loads_add_aux(struct event_list *list);
