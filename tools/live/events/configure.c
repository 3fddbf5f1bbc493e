#include "tools/live/events/configure.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "tools/live/events/loads.h"
#include "tools/live/events/parse.h"
#include "tools/live/events/probe.h"
#include "tools/live/tracers/address_filter.h"
#include "tools/live/tracers/tracer.h"
#include "tools/output/console.h"

enum {
	DEFAULT_FREQUENCY = 4000,
	DEFAULT_STACK_SIZE = 8192,
	ARM64_LINK_REGISTER = 30,
};

static struct pdata_error *apply_filter(struct event_list *list, struct capture_event *event,
					const char *filter)
{
	event->filter = event->kernel_filter = filter;
	if (event->kind == EVENT_TRACEPOINT)
		return NULL;
	if (event->pmu && address_filter_limit(event->pmu))
		return address_filter_resolve(list, event);
	if (event->kind == EVENT_TRACER)
		return error_new(ERROR_USAGE, "this processor's %s takes no address filters",
				 event->pmu->name);
	if (event->kind == EVENT_PROBE)
		return error_remedy(error_new(ERROR_USAGE, "cannot filter %s: it has no arguments",
					      event->name),
				    "Give it some to filter on, as in -e '%s first=%%REGISTER'.",
				    event->name);
	return error_remedy(
		error_new(ERROR_USAGE,
			  "cannot filter %s: it is neither a tracepoint nor a hardware tracer",
			  event->name),
		"A --filter applies to the event just before it.");
}

static bool is_tracepoint(const struct capture_event *event)
{
	return event->kind == EVENT_TRACEPOINT;
}

// A filter is for the last event of its -e, and for the tracepoints next to that, as a glob gives.
static struct pdata_error *add_argument(struct event_list *list,
					const struct event_argument *argument)
{
	size_t first = list->events.count;
	TRY(events_parse(list, argument->text));
	for (size_t i = first; argument->every_time && i < list->events.count; i++)
		list->events.items[i].attr.sample_period = 1;
	if (!argument->filter)
		return NULL;
	if (list->events.count == first)
		return error_new(ERROR_USAGE, "cannot filter %s: it is a BPF object",
				 argument->text);
	struct capture_event *event = vector_last(&list->events);
	TRY(apply_filter(list, event, argument->filter));
	for (;
	     event > &list->events.items[first] && is_tracepoint(event) && is_tracepoint(event - 1);
	     event--)
		TRY(apply_filter(list, event - 1, argument->filter));
	return NULL;
}

static struct pdata_error *add_user_events(struct event_list *list,
					   const struct capture_settings *settings)
{
	vector_for_each(argument, &settings->events)
		TRY(add_argument(list, argument));
	if (!list->events.count) {
		TRY(events_parse(list, "cycles"));
		vector_for_each(event, &list->events)
			event->most_precise = true;
	}
	if (settings->data_addresses)
		TRY(loads_add_aux(list));
	const struct capture_event *tracer = event_list_find(list, EVENT_TRACER);
	vector_for_each(event, &list->events)
		if (event->kind == EVENT_TRACER && event != tracer)
			return error_new(ERROR_USAGE, "a capture can have only one hardware trace");
	if (tracer && settings->overwrite)
		return error_new(ERROR_USAGE, "--overwrite cannot hold a hardware trace");
	return NULL;
}

// A counter is sampled at a frequency. The rest report what happened, so each occurrence counts.
static void choose_rate(struct capture_event *event, const struct capture_settings *settings)
{
	struct attr *attr = &event->attr;
	if (attr->sample_period)
		return;
	if (event->kind == EVENT_TRACER && event->tracer->default_period) {
		attr->sample_period = settings->period ?: event->tracer->default_period(event->pmu);
	} else if (event->kind == EVENT_BPF_OUTPUT || event->kind == EVENT_TRACER) {
		attr->sample_period = 1;
	} else if (settings->period || event->kind != EVENT_COUNTER) {
		attr->sample_period = settings->period ?: 1;
	} else {
		attr->flags |= ATTR_FREQ;
		attr->sample_period = settings->frequency ?: DEFAULT_FREQUENCY;
	}
}

static void limit_frequencies(struct event_list *list)
{
	int64_t limit;
	if (!host_number(&limit, "/proc/sys/kernel/perf_event_max_sample_rate"))
		return;
	bool lowered = false;
	vector_for_each(event, &list->events) {
		struct attr *attr = &event->attr;
		if (attr->flags & ATTR_FREQ && attr->sample_period > (uint64_t)limit) {
			lowered |= attr->sample_period != UINT64_MAX;
			attr->sample_period = limit;
		}
	}
	if (lowered)
		console_warn("sampling at %" PRId64 " Hz, the most that "
			     "kernel.perf_event_max_sample_rate allows",
			     limit);
}

static void ask_for_stacks(struct capture_event *event, const struct call_graph_options *common)
{
	struct attr *attr = &event->attr;
	const struct call_graph_options *own = &event->call_graph;
	enum call_graph method = event->has_call_graph ? own->method : common->method;
	if (method == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= SAMPLE_CALLCHAIN;
	attr->sample_max_stack = own->max_frames ?: common->max_frames;
	if (method == CALL_GRAPH_DWARF) {
		attr->sample_type |= SAMPLE_REGS_USER | SAMPLE_STACK_USER;
		attr->sample_regs_user |= host_registers();
		attr->sample_stack_user = own->stack_size ?: common->stack_size ?: DEFAULT_STACK_SIZE;
		attr->flags |= ATTR_EXCLUDE_CALLCHAIN_USER;
	} else if (method == CALL_GRAPH_LBR) {
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	} else if (host_arch() == ARCH_ARM64) {
		// A leaf function saves no frame, so its caller is only in this register.
		attr->sample_type |= SAMPLE_REGS_USER;
		attr->sample_regs_user |= BIT(ARM64_LINK_REGISTER);
	}
}

static void ask_for_extras(struct attr *attr, const struct capture_settings *settings)
{
	attr->sample_regs_user = settings->user_registers;
	attr->sample_regs_intr = settings->interrupt_registers;
	attr->sample_type |= (settings->data_addresses ? SAMPLE_ADDR | SAMPLE_DATA_SRC : 0) |
			     (settings->physical_addresses ? SAMPLE_ADDR | SAMPLE_PHYS_ADDR : 0) |
			     (settings->data_page_sizes ? SAMPLE_ADDR | SAMPLE_DATA_PAGE_SIZE : 0) |
			     (settings->code_page_sizes ? SAMPLE_CODE_PAGE_SIZE : 0) |
			     (settings->weights ? SAMPLE_WEIGHT : 0) |
			     (settings->all_cgroups ? SAMPLE_CGROUP : 0) |
			     (settings->user_registers ? SAMPLE_REGS_USER : 0) |
			     (settings->interrupt_registers ? SAMPLE_REGS_INTR : 0);
}

static void choose_contents(struct capture_event *event, const struct capture_settings *settings)
{
	struct attr *attr = &event->attr;
	attr->sample_type |= SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME;
	attr->read_format = READ_ID | READ_LOST;
	if (event->kind == EVENT_TRACER) {
		attr->sample_type |= event->tracer->sample_type;
		if (settings->data_addresses && attr->sample_type & SAMPLE_DATA_SRC)
			attr->sample_type |= SAMPLE_ADDR;
		return;
	}
	// With a fixed period above 1, asking for it would make the kernel sample every occurrence.
	if (attr->flags & ATTR_FREQ || attr->sample_period == 1)
		attr->sample_type |= SAMPLE_PERIOD;
	if (event->kind == EVENT_TRACEPOINT || event->kind == EVENT_BPF_OUTPUT ||
	    settings->raw_samples)
		attr->sample_type |= SAMPLE_RAW | SAMPLE_CPU;
	if (event->kind == EVENT_PROBE)
		attr->sample_type |= SAMPLE_CPU;
	ask_for_extras(attr, settings);
	if (!attr->branch_sample_type && event->kind == EVENT_COUNTER)
		attr->branch_sample_type = settings->branches;
	ask_for_stacks(event, &settings->call_graph);
	if (attr->branch_sample_type)
		attr->sample_type |= SAMPLE_BRANCH_STACK;
}

static void choose_levels(struct capture_event *event, const struct capture_settings *settings)
{
	struct attr *attr = &event->attr;
	if (!event->has_privilege && (settings->all_user || settings->all_kernel)) {
		event->has_privilege = true;
		attr->flags |= settings->all_user ? ATTR_EXCLUDE_KERNEL : ATTR_EXCLUDE_USER;
		attr->flags |= ATTR_EXCLUDE_HV;
	}
	if (attr->flags & ATTR_EXCLUDE_KERNEL)
		event_exclude_kernel(event);
	if (event->kind == EVENT_COUNTER && !(attr->flags & ATTR_EXCLUDE_HOST))
		attr->flags |= ATTR_EXCLUDE_GUEST;
	if (event->most_precise && attr->type != ATTR_TYPE_SOFTWARE)
		attr->flags |= ATTR_PRECISE_MASK;
}

static bool wants_children(const struct capture_event *event,
			   const struct capture_settings *settings)
{
	return event->inherit ? event->inherit == CHOICE_YES : !settings->no_inherit;
}

// The kernel reads a probe's name from the process that inherits it, where the pointer is stale,
// and a BPF map can feed only one event on each CPU. So neither can follow a process's children.
static void choose_cpu_wide_events(struct event_list *list, const struct target *target)
{
	if (target->cpu_wide)
		return;
	vector_for_each(event, &list->events)
		if (event->kind == EVENT_PROBE || event->kind == EVENT_BPF_OUTPUT)
			list->events.items[event->leader].drops_other_tasks = true;
	vector_for_each(event, &list->events)
		event->drops_other_tasks = list->events.items[event->leader].drops_other_tasks;
}

// A member is scheduled with its leader, and must agree with it in most ways.
static void choose_scheduling(struct capture_event *event, const struct capture_event *leader,
			      const struct capture_settings *settings, const struct target *target)
{
	struct attr *attr = &event->attr;
	bool follows_tasks = !target->cpu_wide && !event->drops_other_tasks;
	attr->flags |= ATTR_SAMPLE_ID_ALL;
	// The kernel maps no buffer for an event that is inherited and has no CPU.
	if (follows_tasks && !target->per_thread && wants_children(leader, settings))
		attr->flags |= ATTR_INHERIT;
	if (event != leader)
		attr->flags &= ~(ATTR_PINNED | ATTR_EXCLUSIVE);
	else if (follows_tasks && target->starts_at_exec &&
		 (!settings->starts_late || event_is_dummy(event)))
		attr->flags |= ATTR_DISABLED | ATTR_ENABLE_ON_EXEC;
	else
		attr->flags |= ATTR_DISABLED;
	event->is_paused = settings->starts_late && event == leader && !event_is_dummy(event);
	if (settings->overwrite && !event_is_dummy(event))
		attr->flags |= ATTR_WRITE_BACKWARD;
	if (settings->has_clock) {
		attr->flags |= ATTR_USE_CLOCKID;
		attr->clockid = settings->clock;
	}
}

// With :S on a leader, only the leader samples, and each sample holds all the group's counts.
static void choose_reading(struct capture_event *event, const struct capture_event *leader)
{
	struct attr *attr = &event->attr;
	if (!event->reads_counters && !leader->reads_counters)
		return;
	attr->sample_type |= SAMPLE_READ;
	if (leader->group)
		attr->read_format |= READ_GROUP;
	const struct capture_event *sampler = leader + (leader->is_loads_aux && leader->group);
	if (event != sampler && leader->reads_counters) {
		attr->sample_period = 0;
		attr->flags &= ~ATTR_FREQ;
	}
}

static struct pdata_error *add_dummy(struct event_list *list, enum event_kind kind, uint64_t flags,
				     const struct capture_settings *settings,
				     const struct target *target)
{
	struct capture_event *event;
	TRY(event_list_add(list, kind, &event));
	event->name = kind == EVENT_TRACKING ? "the event that follows threads and maps"
					     : "the event that follows context switches";
	event->attr = (struct attr){
		.type = ATTR_TYPE_SOFTWARE,
		.config = SOFTWARE_DUMMY,
		.sample_period = 1,
		.sample_type = list->events.items[0].attr.sample_type &
			       (SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU | SAMPLE_IDENTIFIER),
		.flags = flags | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV,
	};
	vector_for_each(other, &list->events)
		if (other->attr.flags & ATTR_INHERIT)
			event->inherit = CHOICE_YES;
	choose_scheduling(event, event, settings, target);
	return NULL;
}

static struct pdata_error *add_dummies(struct event_list *list,
				       const struct capture_settings *settings,
				       const struct target *target)
{
	const struct capture_event *tracer = event_list_find(list, EVENT_TRACER);
	if (settings->switch_events || (tracer && tracer->tracer->needs_switches))
		TRY(add_dummy(list, EVENT_SWITCHES, ATTR_CONTEXT_SWITCH, settings, target));

	uint64_t flags = ATTR_MMAP | ATTR_MMAP2 | ATTR_BUILD_ID | ATTR_COMM | ATTR_COMM_EXEC |
			 ATTR_TASK | (settings->namespaces ? ATTR_NAMESPACES : 0) |
			 (settings->all_cgroups ? ATTR_CGROUP : 0);
	if (!settings->no_bpf && events_sample_kernel(list))
		flags |= ATTR_KSYMBOL | ATTR_BPF_EVENT;
	// perf finds a file's unwind tables through its data maps.
	vector_for_each(event, &list->events)
		if (event->attr.sample_type & (SAMPLE_ADDR | SAMPLE_STACK_USER))
			flags |= ATTR_MMAP_DATA;
	return add_dummy(list, EVENT_TRACKING, flags, settings, target);
}

struct pdata_error *events_configure(struct event_list *list,
				     const struct capture_settings *settings,
				     const struct target *target)
{
	if (settings->frequency && settings->period)
		return error_new(ERROR_USAGE, "-F and -c cannot be combined");
	if (settings->all_user && settings->all_kernel)
		return error_new(ERROR_USAGE, "--all-user and --all-kernel cannot be combined");
	TRY(pmus_load(&list->pmus));
	TRY(add_user_events(list, settings));
	choose_cpu_wide_events(list, target);

	// perf adds events to decode a trace, and must then be able to tell the records apart.
	bool is_traced = event_list_find(list, EVENT_TRACER);
	uint64_t common = list->events.count > 1 || is_traced ? SAMPLE_IDENTIFIER : 0;
	if (target->cpu_wide || settings->sample_cpu || settings->switch_events || is_traced)
		common |= SAMPLE_CPU;
	vector_for_each(event, &list->events) {
		const struct capture_event *leader = &list->events.items[event->leader];
		if (target->per_thread && event->inherit == CHOICE_YES)
			return error_new(ERROR_USAGE, "%s cannot be inherited with --per-thread",
					 event->name);
		event->attr.sample_type = common;
		choose_rate(event, settings);
		choose_contents(event, settings);
		choose_levels(event, settings);
		choose_reading(event, leader);
		choose_scheduling(event, leader, settings, target);
	}
	limit_frequencies(list);
	return add_dummies(list, settings, target);
}

bool events_sample_kernel(const struct event_list *list)
{
	vector_for_each(event, &list->events)
		if (!(event->attr.flags & ATTR_EXCLUDE_KERNEL) && !probe_is_user(&event->probe))
			return true;
	return false;
}
