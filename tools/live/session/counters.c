#include "tools/live/session/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include "readers/file.h"
#include "tools/cli/descriptors.h"
#include "tools/live/events/fallback.h"
#include "tools/live/events/probe.h"
#include "tools/live/host/kernel.h"
#include "tools/live/tracers/address_filter.h"
#include "tools/output/console.h"

enum {
	SPARE_DESCRIPTORS = 16,
};

// One try at opening a group.
struct attempt {
	struct counters *counters;
	struct event_list *list;
	const struct target *target;
	struct capture_event *first, *end;

	struct capture_event *refused;
	int errnum;
};

void counters_close_from(struct counters *counters, size_t first)
{
	while (counters->all.count > first)
		close(counters->all.items[--counters->all.count].fd);
}

static void encode_attr(const struct capture_event *event, struct buffer *out)
{
	struct attr attr = event->attr;
	if (event->kind == EVENT_PROBE)
		attr.config1 = probe_pointer(&event->probe);
	// A new map is wanted at once, while its file can be found. Other rings wake at half full.
	if (event->kind == EVENT_TRACKING) {
		attr.flags |= ATTR_WATERMARK;
		attr.wakeup_events = 1;
		attr.read_format = READ_TIME_ENABLED; // For hotplug.c.
	}
	attr_encode(&attr, attr_size_needed(&attr), out);
}

static struct pdata_error *prepare(struct counter *counter)
{
	const struct capture_event *event = counter->event;
	if (kernel_control_event(counter->fd, PERF_EVENT_IOC_ID, (uintptr_t)&counter->id))
		return error_system(errno, "cannot get the id of %s", event->name);
	counter->recorded_id = counter->id;
	if (!event->kernel_filter || !kernel_control_event(counter->fd, PERF_EVENT_IOC_SET_FILTER,
							   (uintptr_t)event->kernel_filter))
		return NULL;
	int errnum = errno;
	struct pdata_error *error =
		error_new(ERROR_USAGE, "the kernel refuses the filter '%s' for %s: %s",
			  event->kernel_filter, event->name, strerror(errnum));
	if (event->probe.arguments)
		return error_remedy(
			error,
			"Its fields are its arguments. One without NAME= may be called arg1, arg2 and so on.");
	if (event->kind == EVENT_TRACEPOINT)
		return error_remedy(error, "Its fields are in events/%s/%s/format in tracefs.",
				    event->system, event->tracepoint);
	return address_filter_advise(error, event, counter->tid < 0, errnum);
}

// Whether the thread has exited since it was listed, or the CPU is offline.
static bool thread_or_cpu_is_gone(int errnum, int cpu)
{
	struct cpus online = cpus_online();
	return errnum == ESRCH || (cpu >= 0 && !cpus_has(&online, cpu));
}

// Open the whole group on one CPU for one thread. Either may be -1, or NULL, for all. A refusal is
// left in the attempt.
static struct pdata_error *open_once(struct attempt *attempt, int cpu,
				     const struct target_thread *thread)
{
	int32_t tid = thread ? thread->tid : -1;
	uint32_t place = cpu >= 0 ? cpu : thread - attempt->target->threads.items;
	struct counters *counters = attempt->counters;
	int cgroup_fd = attempt->first->kind == EVENT_TRACKING ? -1 : attempt->target->cgroup_fd;
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0);
	size_t leader = counters->all.count;
	for (struct capture_event *event = attempt->first; event < attempt->end; event++) {
		AUTO(buffer_deinit) struct buffer attr = {.order = ORDER_HOST};
		encode_attr(event, &attr);
		TRY(buffer_check(&attr));
		TRY(vector_reserve(&counters->all, counters->all.count + 1));
		int group_fd = event == attempt->first ? -1 : counters->all.items[leader].fd;
		int fd = kernel_open_event(attr.data, cgroup_fd >= 0 ? cgroup_fd : tid, cpu,
					   group_fd, flags);
		if (fd < 0) {
			attempt->refused = event;
			attempt->errnum = errno;
			if (thread_or_cpu_is_gone(attempt->errnum, cpu))
				attempt->refused = NULL;
			counters_close_from(counters, leader);
			return NULL;
		}
		counters->all.items[counters->all.count++] =
			(struct counter){fd, cpu, tid, place, .event = event};
		TRY(prepare(vector_last(&counters->all)));
	}
	return NULL;
}

static bool is_cpu_wide(const struct attempt *attempt)
{
	return attempt->target->cpu_wide || attempt->first->drops_other_tasks;
}

static bool has_tracer(const struct attempt *attempt)
{
	for (const struct capture_event *event = attempt->first; event < attempt->end; event++)
		if (event->kind == EVENT_TRACER)
			return true;
	return false;
}

// Keep those of the CPUs that the group is for. Threads and maps are followed on all, since a
// process may map a file on any CPU, and then run it on one that is sampled.
static struct cpus cpus_of_group(const struct attempt *attempt, struct cpus cpus)
{
	if (attempt->first->kind != EVENT_TRACKING)
		cpus_intersect(&cpus, &attempt->target->cpus);
	for (const struct capture_event *event = attempt->first; event < attempt->end; event++)
		if (event->pmu && event->pmu->has_cpus)
			cpus_intersect(&cpus, &event->pmu->cpus);
	return cpus;
}

static struct pdata_error *open_on_cpus(struct attempt *attempt, const struct cpus *cpus,
					const struct target_thread *thread)
{
	cpus_for_each(cpu, cpus)
		if (!attempt->refused)
			TRY(open_once(attempt, cpu, thread));
	return NULL;
}

static struct pdata_error *open_everywhere(struct attempt *attempt)
{
	const struct target *target = attempt->target;
	// A thread's event may wait on an offline CPU, and its children inherit it meanwhile.
	bool may_wait = !is_cpu_wide(attempt) && !has_tracer(attempt);
	struct cpus cpus = cpus_of_group(attempt, may_wait ? cpus_present() : cpus_online());
	attempt->refused = NULL;
	if (is_cpu_wide(attempt))
		return open_on_cpus(attempt, &cpus, NULL);
	vector_for_each(thread, &target->threads)
		if (!attempt->refused)
			TRY(target->per_thread ? open_once(attempt, -1, thread)
					       : open_on_cpus(attempt, &cpus, thread));
	return NULL;
}

static struct pdata_error *open_group(struct attempt *attempt, struct concessions *concessions)
{
	size_t before = attempt->counters->all.count;
	for (bool changed = true; changed;) {
		TRY(open_everywhere(attempt));
		if (!attempt->refused)
			return NULL;
		counters_close_from(attempt->counters, before);
		TRY(fallback_apply(attempt->list, attempt->refused, attempt->target,
				   attempt->errnum, concessions, &changed));
	}
	return refusal_explain(attempt->refused, attempt->target, attempt->errnum);
}

// Without a few to spare, the files that describe the target would seem not to be there.
static struct pdata_error *check_spare_descriptors(const struct counter *newest,
						   const struct target *target)
{
	AUTO_CLOSE int spare = fcntl(newest->fd, F_DUPFD_CLOEXEC, newest->fd + SPARE_DESCRIPTORS);
	return spare < 0 ? refusal_explain(newest->event, target, EMFILE) : NULL;
}

static int compare_counters(const void *a, const void *b)
{
	const struct counter *first = a, *second = b;
	return COMPARE(first->event, second->event) ?: COMPARE(first->id, second->id);
}

static bool next_group(struct attempt *attempt)
{
	const struct capture_event *last = vector_last(&attempt->list->events);
	attempt->first = attempt->end;
	while (attempt->end <= last && attempt->end->leader == attempt->first->leader)
		attempt->end++;
	return attempt->first <= last;
}

struct pdata_error *counters_open(struct counters *counters, struct event_list *list,
				  const struct target *target)
{
	descriptor_limit_raise();
	struct concessions concessions = {0};
	struct attempt attempt = {counters, list, target, .end = list->events.items};
	while (next_group(&attempt))
		TRY(open_group(&attempt, &concessions));
	counters->first_count = counters->all.count;
	if (!counters->all.count)
		return error_new(ERROR_NOT_FOUND, "the target has exited");
	TRY(check_spare_descriptors(vector_last(&counters->all), target));
	vector_sort(&counters->all, compare_counters);
	if (event_is_dummy(counters->all.items[0].event))
		return error_new(ERROR_USAGE, "%s works on none of the chosen CPUs",
				 list->events.items[0].name);
	concessions_report(&concessions);
	return NULL;
}

void counters_deinit(struct counters *counters)
{
	counters_close_from(counters, 0);
	vector_deinit(&counters->all);
}

// The first counter of an event that is on a CPU, or with -1 on any; NULL if there is none.
static const struct counter *find_counter(const struct counters *counters,
					  const struct capture_event *event, int cpu)
{
	vector_for_each(counter, &counters->all)
		if (counter->event == event &&
		    (cpu < 0 || (counter->cpu == cpu && !counter->is_retired)))
			return counter;
	return NULL;
}

// A PMU outside the cores counts on one CPU for many, and the kernel moves its events by itself.
static bool is_outside_cores(const struct capture_event *event)
{
	return event->kind == EVENT_COUNTER && event->pmu && event->pmu->has_cpus &&
	       !event->pmu->is_core;
}

// Why a group cannot be opened in the middle of a capture, or NULL if it can.
static const char *obstacle_to_adding(const struct attempt *attempt)
{
	if (!is_cpu_wide(attempt) || !find_counter(attempt->counters, attempt->first, -1))
		return "the capture has no room for it there";
	if (has_tracer(attempt))
		return "a trace's CPUs are fixed at its start";
	for (const struct capture_event *event = attempt->first; event < attempt->end; event++)
		if (event->attr.sample_type & SAMPLE_READ)
			return "the counts of :S are kept for the CPUs of the start";
	return NULL;
}

static struct pdata_error *add_group(struct attempt *attempt, int cpu)
{
	struct counters *counters = attempt->counters;
	struct cpus one = {0};
	cpus_add(&one, cpu);
	one = cpus_of_group(attempt, one);
	if (!cpus_has(&one, cpu) || is_outside_cores(attempt->first) ||
	    find_counter(counters, attempt->first, cpu) ||
	    (attempt->target->per_thread && !is_cpu_wide(attempt)))
		return NULL;
	size_t first = counters->all.count;
	const char *obstacle = obstacle_to_adding(attempt);
	attempt->refused = NULL;
	if (!obstacle)
		TRY(open_once(attempt, cpu, NULL));
	if (attempt->refused)
		obstacle = strerror(attempt->errnum);
	if (obstacle && !event_is_dummy(attempt->first))
		console_warn(
			"CPU %d has come online, but %s is not sampled on it: %s; start again to include it",
			cpu, attempt->first->name, obstacle);
	for (struct counter *added = &counters->all.items[first];
	     added <= vector_last(&counters->all); added++)
		added->recorded_id = find_counter(counters, added->event, -1)->id;
	return NULL;
}

struct pdata_error *counters_add_cpu(struct counters *counters, struct event_list *list,
				     const struct target *target, int cpu)
{
	// They stay open, for their buffers and their counts of losses.
	vector_for_each(counter, &counters->all) {
		if (counter->cpu == cpu && counter->tid < 0 && !is_outside_cores(counter->event)) {
			kernel_control_event(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
			counter->is_retired = true;
		}
	}
	pmus_update_cores(&list->pmus);
	struct attempt attempt = {counters, list, target, .end = list->events.items};
	while (next_group(&attempt))
		TRY(add_group(&attempt, cpu));
	return NULL;
}

static struct pdata_error *set_enabled(const struct counter *counter, bool on)
{
	unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
	if (counter->is_retired || !kernel_control_event(counter->fd, request, 0))
		return NULL;
	return error_system(errno, "cannot %s %s", on ? "enable" : "disable", counter->event->name);
}

// Backwards, so that the dummies come before the samples, and members before their leaders.
struct pdata_error *counters_enable_from(const struct counters *counters, size_t first)
{
	for (size_t i = counters->all.count; i-- > first;)
		TRY(set_enabled(&counters->all.items[i], !counters->all.items[i].event->is_paused));
	return NULL;
}

struct pdata_error *counters_enable(const struct counters *counters, bool dummies)
{
	vector_for_each(counter, &counters->all) {
		const struct capture_event *event = counter->event;
		bool waits = (event->attr.flags & (ATTR_DISABLED | ATTR_ENABLE_ON_EXEC)) ==
			     ATTR_DISABLED;
		if (waits && event_is_dummy(event) == dummies)
			TRY(set_enabled(counter, true));
	}
	return NULL;
}

struct pdata_error *counters_set_sampling(const struct counters *counters,
					  struct capture_event *event, bool on)
{
	event->is_paused = !on;
	vector_for_each(counter, &counters->all)
		if (counter->event == event)
			TRY(set_enabled(counter, on));
	return NULL;
}

void counters_disable(const struct counters *counters)
{
	vector_for_each(counter, &counters->all)
		if (counter->event->attr.flags & ATTR_DISABLED)
			kernel_control_event(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t counter_lost(const struct counter *counter)
{
	const struct attr *attr = &counter->event->attr;
	if (!(attr->read_format & READ_LOST))
		return 0;
	uint64_t words[KIB(16) / 8]; // The kernel refuses a group that reads more.
	ssize_t size = read(counter->fd, words, sizeof(words));
	// Each counter has its value, id and losses, and a group starts with how many there are.
	for (ssize_t at = !!(attr->read_format & READ_GROUP); at + 3 <= size / 8; at += 3)
		if (words[at + 1] == counter->id)
			return words[at + 2];
	return 0;
}
