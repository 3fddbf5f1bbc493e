#include "tools/live/events/fallback.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/live/events/probe.h"
#include "tools/output/console.h"

static int paranoia(void)
{
	int64_t level = 2;
	host_number(&level, "/proc/sys/kernel/perf_event_paranoid");
	return (int)level;
}

static bool is_denial(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

static bool is_absence(int errnum)
{
	return errnum == ENOENT || errnum == ENODEV || errnum == ENXIO || errnum == EOPNOTSUPP;
}

static bool clear(uint64_t *word, uint64_t bits)
{
	bool was_set = *word & bits;
	*word &= ~bits;
	return was_set;
}

static bool withhold_flags(struct capture_event *event, uint64_t flags)
{
	event->withheld_flags |= event->attr.flags & flags;
	return clear(&event->attr.flags, flags);
}

static void restore_flags(struct capture_event *event, uint64_t flags)
{
	event->attr.flags |= event->withheld_flags & flags;
	event->withheld_flags &= ~flags;
}

// The newest fields go first.
static bool ask_older_kernel(struct capture_event *event)
{
	event->withheld_read_format |= event->attr.read_format & READ_LOST;
	return clear(&event->attr.read_format, READ_LOST) || withhold_flags(event, ATTR_BUILD_ID) ||
	       withhold_flags(event, ATTR_KSYMBOL | ATTR_BPF_EVENT);
}

// Some PMUs, such as AMD's IBS, cannot tell a guest or a hypervisor from the host.
static bool exclude_less(struct capture_event *event)
{
	return (!event->has_side && withhold_flags(event, ATTR_EXCLUDE_GUEST)) ||
	       withhold_flags(event, ATTR_EXCLUDE_HV);
}

// The kernel does not say what it objects to, so this tries each combination in turn. What did not
// help is put back before something dearer is given up, and precision is the dearest.
static bool ask_for_less(struct capture_event *event, int errnum)
{
	struct attr *attr = &event->attr;
	if (errnum == EINVAL && ask_older_kernel(event))
		return true;
	attr->read_format |= event->withheld_read_format;
	restore_flags(event, ATTR_BUILD_ID | ATTR_KSYMBOL | ATTR_BPF_EVENT);
	if (exclude_less(event))
		return true;
	restore_flags(event, ATTR_EXCLUDE_GUEST | ATTR_EXCLUDE_HV);
	if (!event->most_precise || !(attr->flags & ATTR_PRECISE_MASK))
		return false;
	attr->flags -= BIT(ATTR_PRECISE_SHIFT);
	return true;
}

// arm64 kernels before 6.6 take no PMU in a generic event, and choose it by the event's CPU.
static bool leave_pmu_unnamed(struct attr *attr)
{
	return (attr->type == ATTR_TYPE_HARDWARE || attr->type == ATTR_TYPE_HW_CACHE) &&
	       clear(&attr->config, ~(uint64_t)UINT32_MAX);
}

// Before Linux 6.12, an event whose samples hold counts cannot be inherited.
static bool stop_inheriting(struct event_list *list, const struct capture_event *event)
{
	if (!(event->attr.sample_type & SAMPLE_READ) || !(event->attr.flags & ATTR_INHERIT))
		return false;
	vector_for_each(member, &list->events)
		if (member->leader == event->leader)
			member->attr.flags &= ~ATTR_INHERIT;
	return true;
}

static bool can_leave_kernel(const struct capture_event *event, const struct target *target)
{
	return !target->cpu_wide && !event->drops_other_tasks && !event->has_privilege &&
	       event->kind != EVENT_TRACEPOINT && !(event->attr.flags & ATTR_EXCLUDE_KERNEL);
}

static struct pdata_error *leave_kernel(struct event_list *list, struct capture_event *event)
{
	event_exclude_kernel(event);
	event->attr.flags |= ATTR_EXCLUDE_HV;
	if (event->has_own_name)
		return NULL;
	return event_list_printf(list, &event->name, event->has_modifiers ? "%su" : "%s:u",
				 event->name);
}

static bool can_use_clock(const struct capture_event *event)
{
	const struct attr *attr = &event->attr;
	return attr->type == ATTR_TYPE_HARDWARE && attr->config == HARDWARE_CYCLES && !event->pmu &&
	       !attr->branch_sample_type;
}

static struct pdata_error *use_clock(struct event_list *list, struct capture_event *event)
{
	event->attr.type = ATTR_TYPE_SOFTWARE;
	event->attr.config = SOFTWARE_CPU_CLOCK;
	event->attr.flags &= ~ATTR_PRECISE_MASK;
	if (event->has_own_name)
		return NULL;
	return event_list_printf(list, &event->name, "cpu-clock%s",
				 event->name + strcspn(event->name, ":/"));
}

struct pdata_error *fallback_apply(struct event_list *list, struct capture_event *event,
				   const struct target *target, int errnum,
				   struct concessions *concessions, bool *changed)
{
	*changed = true;
	if (is_denial(errnum) && can_leave_kernel(event, target)) {
		concessions->user_only = true;
		return leave_kernel(list, event);
	}
	if (errnum == EINVAL && stop_inheriting(list, event)) {
		concessions->no_children = true;
		return NULL;
	}
	if ((errnum == EINVAL || errnum == EOPNOTSUPP) && ask_for_less(event, errnum))
		return NULL;
	if (errnum == ENOENT && event->pmu && leave_pmu_unnamed(&event->attr))
		return NULL;
	if (is_absence(errnum) && can_use_clock(event)) {
		concessions->no_cycles = true;
		return use_clock(list, event);
	}
	*changed = false;
	return NULL;
}

void concessions_report(const struct concessions *concessions)
{
	if (concessions->no_cycles)
		console_note("this machine cannot sample cycles; using cpu-clock");
	if (concessions->user_only)
		console_note("sampling user space only, since kernel.perf_event_paranoid is %d; "
			     "for the kernel too, run as root or set it to 1",
			     paranoia());
	if (concessions->no_children)
		console_warn("new threads and child processes are not sampled: with :S that "
			     "takes Linux 6.12");
}

static struct pdata_error *advise_on_denial(struct pdata_error *error,
					    const struct capture_event *event,
					    const struct target *target)
{
	int level = paranoia();
	const struct attr *attr = &event->attr;
	bool shows_kernel =
		!(attr->flags & ATTR_EXCLUDE_KERNEL) || attr->sample_type & SAMPLE_PHYS_ADDR ||
		attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV);
	int needed = shows_kernel ? 1 : 2;
	if (target->cpu_wide || event->drops_other_tasks)
		needed = 0;
	if (event->kind == EVENT_TRACEPOINT)
		needed = -1;

	if (geteuid() == 0)
		return error_remedy(error,
				    "A container needs CAP_PERFMON (for probes, CAP_SYS_ADMIN) "
				    "and a seccomp profile that allows perf_event_open; kernel "
				    "lockdown or a security module may also forbid this.");
	if (event->kind == EVENT_PROBE)
		return error_remedy(error, "Probes need root.");
	if (attr->flags & ATTR_NAMESPACES)
		return error_remedy(error, "--namespaces needs root, or CAP_PERFMON.");
	if (level > needed)
		return error_remedy(
			error,
			"Run as root, or allow it with `sysctl kernel.perf_event_paranoid=%d` "
			"(it is %d).",
			needed, level);
	return error_remedy(error,
			    "Run as root: the process is another user's, or a seccomp profile "
			    "forbids perf_event_open.");
}

// All but software events may fire in an NMI, where the kernel can read only these two clocks.
static bool has_unsafe_clock(const struct attr *attr)
{
	return attr->flags & ATTR_USE_CLOCKID && attr->type != ATTR_TYPE_SOFTWARE &&
	       attr->clockid != CLOCK_MONOTONIC && attr->clockid != CLOCK_MONOTONIC_RAW;
}

static struct pdata_error *advise_on_attr(struct pdata_error *error,
					  const struct capture_event *event)
{
	const struct attr *attr = &event->attr;
	if (event->kind == EVENT_BREAKPOINT)
		return error_remedy(
			error,
			"The address must be aligned to the length, and the "
			"processor may have only four breakpoints, or none for reads alone.");
	if (attr->branch_sample_type)
		return error_remedy(
			error, "-b, -j and --call-graph lbr need a hardware event on a "
			       "processor that records branches, which few virtual machines do.");
	if (attr->flags & ATTR_PRECISE_MASK && attr->type != ATTR_TYPE_SOFTWARE)
		return error_remedy(error, "The event may not be that precise here; try :P.");
	return error_remedy(error,
			    "This machine may not have the event, or may only count it; "
			    "`pdata list` shows its events, and cpu-clock works everywhere.");
}

// The kernel's errno, in the sense that it has here.
static struct pdata_error *refusal(const struct capture_event *event, int errnum)
{
	bool is_probe = event->kind == EVENT_PROBE;
	const char *cause = NULL;
	if (errnum == ENOENT)
		cause = is_probe ? "the kernel has no such function"
				 : "this machine has no such event";
	if (errnum == EILSEQ && is_probe)
		cause = "no instruction starts there";
	return cause ? error_new(ERROR_UNSUPPORTED, "cannot open %s: %s", event->name, cause)
		     : error_system(errnum, "cannot open %s", event->name);
}

struct pdata_error *refusal_explain(const struct capture_event *event, const struct target *target,
				    int errnum)
{
	bool is_everywhere =
		event->attr.type == ATTR_TYPE_SOFTWARE || event->kind == EVENT_TRACEPOINT;
	if (errnum == ENOENT && target->cgroup_fd >= 0 && is_everywhere)
		return error_remedy(
			error_new(ERROR_UNSUPPORTED, "the cgroup has no perf_event controller"),
			"It comes with any other: write +cpu to the root's cgroup.subtree_control.");
	struct pdata_error *error = refusal(event, errnum);
	struct rlimit files = {0};
	switch (errnum) {
	case EACCES:
	case EPERM:
		return advise_on_denial(error, event, target);
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &files);
		return error_remedy(error,
				    "Each event takes a descriptor for each CPU and thread; raise "
				    "`ulimit -n` from %llu, or sample fewer.",
				    (unsigned long long)files.rlim_cur);
	case ENOSYS:
		return error_remedy(error, "This kernel or sandbox has no perf_event_open.");
	case EOVERFLOW:
		return error_remedy(error,
				    "Ask for fewer frames, or raise kernel.perf_event_max_stack.");
	case EBUSY:
		return error_remedy(error, "Another program has this PMU to itself.");
	case EINVAL:
		if (has_unsafe_clock(&event->attr))
			return error_remedy(
				error,
				"This kind of event takes only -k monotonic or monotonic_raw.");
		break;
	case ENFILE:
	case ENOMEM:
	case ESRCH:
		return error;
	default:
		break;
	}
	return event->probe.kind ? error_remedy(error, "%s", probe_place_remedy(&event->probe))
				 : advise_on_attr(error, event);
}
