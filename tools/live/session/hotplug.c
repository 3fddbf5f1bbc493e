#include "tools/live/session/hotplug.h"

#include <errno.h>
#include <unistd.h>

#include "tools/live/events/trial.h"

#define LOOK_INTERVAL_NS (NSEC_PER_SEC / 10)

void hotplug_init(struct hotplug *hotplug)
{
	*hotplug = (struct hotplug){0};
	host_had_uevents(&hotplug->last_uevent);
	hotplug->online = cpus_online();
}

// The only sign that a CPU has been away is that its event's clock has stopped.
static bool has_stopped(const struct counter *tracking)
{
	struct {
		uint64_t count, time_enabled;
	} first, second;
	return read(tracking->fd, &first, sizeof(first)) == sizeof(first) &&
	       read(tracking->fd, &second, sizeof(second)) == sizeof(second) &&
	       first.time_enabled == second.time_enabled;
}

struct cpus hotplug_look(struct hotplug *hotplug, const struct counters *counters)
{
	struct cpus arrivals = {0};
	uint64_t now = host_time(CLOCK_MONOTONIC);
	if (now - hotplug->look_time < LOOK_INTERVAL_NS)
		return arrivals;
	hotplug->look_time = now;
	// Reading an event interrupts its CPU, so that is done only when something has happened.
	bool may_have_been_away = host_had_uevents(&hotplug->last_uevent);
	struct cpus online = cpus_online();
	vector_for_each(counter, &counters->all)
		if (may_have_been_away && counter->event->kind == EVENT_TRACKING &&
		    counter->tid < 0 && !counter->is_retired && has_stopped(counter))
			cpus_remove(&hotplug->online, counter->cpu);
	cpus_intersect(&hotplug->online, &online);
	// A CPU is listed as online a little before it takes events, and a little after.
	cpus_for_each(cpu, &online) {
		if (!cpus_has(&hotplug->online, cpu) && trial_of_place(-1, cpu) != ENODEV) {
			cpus_add(&hotplug->online, cpu);
			cpus_add(&arrivals, cpu);
		}
	}
	return arrivals;
}
