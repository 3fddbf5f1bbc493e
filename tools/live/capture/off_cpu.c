#include "tools/live/capture/off_cpu.h"

#include <linux/perf_event.h>

#include "readers/file.h"
#include "tools/live/events/parse.h"
#include "tools/live/host/kernel.h"
#include "tools/output/console.h"

const struct event_argument scheduler_events[] = {
	{"sched:sched_switch", .every_time = true},
	{"sched:sched_waking", .every_time = true},
	{"sched:sched_wakeup_new", .every_time = true},
	{0},
};

static const struct event_argument switch_counter[] = {
	{"context-switches", .every_time = true},
	{0},
};

struct pdata_error *off_cpu_follow_switches(struct capture_settings *settings)
{
	if (settings->cpus)
		return error_remedy(
			error_new(ERROR_USAGE,
				  "a thread's waits cannot be timed on some CPUs alone: "
				  "it would seem to wait while it ran on another"),
			"Record without -C, and give -C to the command that reads the file.");
	bool sees_all = settings->all_cpus && !settings->cgroup && !settings->pids &&
			!settings->tids && !settings->user;
	settings->switch_events |= !sees_all;
	return NULL;
}

// Whether this process may sample itself with an event, in the kernel and with its payload.
static struct pdata_error *may_sample(const char *name, bool *ret)
{
	*ret = false;
	AUTO(event_list_deinit) struct event_list list = {0};
	struct pdata_error *absence = events_parse(&list, name);
	if (absence)
		return error_forgive(absence);
	struct attr *attr = &list.events.items[0].attr;
	attr->sample_period = 1;
	attr->sample_type = SAMPLE_RAW;
	attr->flags |= ATTR_DISABLED;
	AUTO(buffer_deinit) struct buffer bytes = {.order = ORDER_HOST};
	attr_encode(attr, ATTR_SIZE_SMALLEST, &bytes);
	TRY(buffer_check(&bytes));
	AUTO_CLOSE int fd = kernel_open_event(bytes.data, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	*ret = fd >= 0;
	return NULL;
}

struct pdata_error *off_cpu_choose_events(struct capture_settings *settings,
					  const struct event_argument **ret)
{
	if (settings->call_graph.method == CALL_GRAPH_LBR)
		return error_new(ERROR_USAGE, "--off-cpu takes --call-graph fp or dwarf, not lbr");
	TRY(off_cpu_follow_switches(settings));
	settings->call_graph.method = settings->call_graph.method ?: CALL_GRAPH_FRAME_POINTER;
	if (!settings->events.count)
		TRY(vector_append(&settings->events, (struct event_argument){"cpu-clock"}));
	// A switch happens in the kernel, so an event that leaves the kernel out never sees one.
	if (settings->all_user)
		return error_new(ERROR_USAGE, "--off-cpu and --all-user cannot be combined");

	bool allowed;
	*ret = scheduler_events;
	TRY(may_sample((*ret)->text, &allowed));
	if (allowed)
		return NULL;
	settings->switch_events = true;
	*ret = switch_counter;
	TRY(may_sample((*ret)->text, &allowed));
	if (allowed) {
		console_note("recording how long each thread waits and at which stack, but not its "
			     "state or who wakes it; for those, run as root with tracefs mounted");
		return NULL;
	}
	*ret = NULL;
	console_warn("recording how long each thread waits, but not where: the stack at a switch "
		     "is not for this user\n"
		     "  Run as root, or allow it with `sysctl kernel.perf_event_paranoid=1`.");
	return NULL;
}
