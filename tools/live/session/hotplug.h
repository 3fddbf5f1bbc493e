// Notices CPUs that come online during a capture. A thread's events need nothing then, since they
// were opened on the offline CPUs too. But CPU-wide events can be opened only on a CPU that is
// online, and are lost for good when it goes.
#pragma once

#include "tools/live/session/counters.h"

struct hotplug {
	struct cpus online; // At the last look.
	uint64_t look_time;
	int64_t last_uevent;
};

// Call it before the events are opened.
void hotplug_init(struct hotplug *hotplug);

// The CPUs that have come online since the last look. It is cheap to call often, and looks only
// ten times a second. The tracking events must have been enabled.
struct cpus hotplug_look(struct hotplug *hotplug, const struct counters *counters);
