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

static void close_from(struct counters *counters, size_t first)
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
	}
	attr_encode(&attr, attr_size_needed(&attr), out);
}

static struct pdata_error *prepare(struct counter *counter)
{
	const struct capture_event *event = counter->event;
	if (kernel_control_event(counter->fd, PERF_EVENT_IOC_ID, (uintptr_t)&counter->id))
		return error_system(errno, "cannot get the id of %s", event->name);
	if (!event->kernel_filter || !kernel_control_event(counter->fd, PERF_EVENT_IOC_SET_FILTER,
							   (uintptr_t)event->kernel_filter))
		return NULL;
	int errnum = errno;
	struct pdata_error *error =
		error_new(ERROR_USAGE, "the kernel refuses the filter '%s' for %s: %s",
			  event->kernel_filter, event->name, strerror(errnum));
	if (event->kind == EVENT_TRACEPOINT)
		return error_remedy(error, "Its fields are in events/%s/%s/format in tracefs.",
				    event->system, event->tracepoint);
	return address_filter_advise(error, event, counter->tid < 0, errnum);
}

// Whether the thread has exited or the CPU has gone offline since they were listed.
static bool thread_or_cpu_is_gone(int errnum, int cpu)
{
	if (errnum != ENODEV || cpu < 0)
		return errnum == ESRCH;
	struct cpus online = cpus_online();
	return !cpus_has(&online, cpu);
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
			close_from(counters, leader);
			return NULL;
		}
		counters->all.items[counters->all.count++] =
			(struct counter){fd, cpu, tid, place, .event = event};
		TRY(prepare(vector_last(&counters->all)));
	}
	return NULL;
}

// A process may map a file on any CPU, and then run it on one that is sampled.
static struct cpus cpus_of_group(const struct attempt *attempt)
{
	if (attempt->first->kind == EVENT_TRACKING)
		return cpus_online();
	struct cpus cpus = attempt->target->cpus;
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
	struct cpus cpus = cpus_of_group(attempt);
	attempt->refused = NULL;
	if (target->cpu_wide || attempt->first->drops_other_tasks)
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
		close_from(attempt->counters, before);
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

struct pdata_error *counters_open(struct counters *counters, struct event_list *list,
				  const struct target *target)
{
	descriptor_limit_raise();
	struct concessions concessions = {0};
	struct attempt attempt = {counters, list, target, .end = list->events.items};
	const struct capture_event *last = vector_last(&list->events);
	while (attempt.end <= last) {
		attempt.first = attempt.end;
		while (attempt.end <= last && attempt.end->leader == attempt.first->leader)
			attempt.end++;
		TRY(open_group(&attempt, &concessions));
	}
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
	close_from(counters, 0);
	vector_deinit(&counters->all);
}

struct pdata_error *counters_enable(const struct counters *counters, bool dummies)
{
	vector_for_each(counter, &counters->all) {
		const struct capture_event *event = counter->event;
		bool waits = (event->attr.flags & (ATTR_DISABLED | ATTR_ENABLE_ON_EXEC)) ==
			     ATTR_DISABLED;
		if (waits && event_is_dummy(event) == dummies &&
		    kernel_control_event(counter->fd, PERF_EVENT_IOC_ENABLE, 0))
			return error_system(errno, "cannot enable %s", event->name);
	}
	return NULL;
}

struct pdata_error *counters_set_sampling(const struct counters *counters,
					  struct capture_event *event, bool on)
{
	event->is_paused = !on;
	vector_for_each(counter, &counters->all)
		if (counter->event == event &&
		    kernel_control_event(counter->fd,
					 on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return error_system(errno, "cannot %s %s", on ? "enable" : "disable",
					    event->name);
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
