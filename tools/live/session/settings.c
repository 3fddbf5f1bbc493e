#include "tools/live/session/settings.h"

#include <linux/perf_event.h>

#include "format/attr.h"
#include "format/limits.h"
#include "tools/cli/options.h"
#include "tools/live/host/files.h"

enum {
	LIMIT_USER_STACK_SIZE = 65528, // What a record's size field allows.
	LIMIT_BUFFER_PAGES = 1 << 20,
};

void capture_settings_deinit(struct capture_settings *settings)
{
	vector_deinit(&settings->events);
}

struct pdata_error *stack_size_parse(const char *text, uint32_t *ret)
{
	uint64_t size;
	if (!parse_number(text, &size) || !size || size > LIMIT_USER_STACK_SIZE)
		return error_new(ERROR_USAGE, "a stack size is from 1 to %d bytes, not '%s'",
				 LIMIT_USER_STACK_SIZE, text);
	*ret = ALIGN_UP(size, 8);
	return NULL;
}

struct pdata_error *call_graph_parse(const char *text, struct call_graph_options *options)
{
	static const char *const methods[] = {"no", "fp", "dwarf", "lbr"};
	struct span word = span_of(text, strcspn(text, ","));
	const char *size = text[word.size] ? text + word.size + 1 : NULL;
	enum call_graph method = CALL_GRAPH_NONE;
	while (method < ARRAY_SIZE(methods) && !span_is(word, methods[method]))
		method++;
	options->method = method;

	uint64_t frames;
	if (method < ARRAY_SIZE(methods) && !size)
		return NULL;
	if (method == CALL_GRAPH_DWARF)
		return stack_size_parse(size, &options->stack_size);
	if (method == CALL_GRAPH_FRAME_POINTER && parse_number(size, &frames) &&
	    frames <= UINT16_MAX) {
		options->max_frames = frames;
		return NULL;
	}
	return error_new(ERROR_USAGE, "a call graph is fp[,FRAMES], dwarf[,BYTES] or lbr, not '%s'",
			 text);
}

struct pdata_error *branch_filter_parse(const char *text, uint64_t *ret)
{
	// By their bit in attr.branch_sample_type.
	static const char *const names[] = {
		"u",	    "k",	 "hv",	      "any",	  "any_call", "any_ret", "ind_call",
		"abort_tx", "in_tx",	 "no_tx",     "cond",	  "stack",    "ind_jmp", "call",
		"no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter",
	};
	*ret = 0;
	do {
		struct span word = span_of(text, strcspn(text, ","));
		size_t bit = 0;
		while (bit < ARRAY_SIZE(names) && !span_is(word, names[bit]))
			bit++;
		if (bit == ARRAY_SIZE(names))
			return error_remedy(
				error_new(ERROR_USAGE, "unknown kind of branch '%.*s'",
					  SPAN_ARGS(word)),
				"The usual kinds are any, any_call, any_ret, ind_call and "
				"cond, with u or k for the privilege level.");
		*ret |= BIT(bit);
		text += word.size;
	} while (*text++);
	if (!(*ret & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*ret |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

static struct pdata_error *add_event(void *group, const char *value)
{
	struct capture_settings *settings = group;
	return vector_append(&settings->events, (struct event_argument){.text = value});
}

static struct pdata_error *add_filter(void *group, const char *value)
{
	struct capture_settings *settings = group;
	if (!settings->events.count)
		return error_new(ERROR_USAGE,
				 "a filter applies to the -e before it, and there is none");
	struct event_argument *event = vector_last(&settings->events);
	if (event->filter)
		return error_remedy(
			error_new(ERROR_USAGE, "%s has a filter already", event->text),
			"Join tracepoint filters with &&, and address filters with commas.");
	event->filter = value;
	return NULL;
}

static struct pdata_error *parse_positive(const char *text, uint64_t *ret)
{
	if (!parse_number(text, ret) || !*ret || *ret > INT64_MAX)
		return error_new(ERROR_USAGE, "expected a number above 0, not '%s'", text);
	return NULL;
}

static struct pdata_error *set_frequency(void *group, const char *value)
{
	struct capture_settings *settings = group;
	settings->frequency = UINT64_MAX;
	return strcmp(value, "max") == 0 ? NULL : parse_positive(value, &settings->frequency);
}

static struct pdata_error *set_period(void *group, const char *value)
{
	struct capture_settings *settings = group;
	return parse_positive(value, &settings->period);
}

static struct pdata_error *enable_call_graph(void *group, const char *value)
{
	struct capture_settings *settings = group;
	if (settings->call_graph.method == CALL_GRAPH_NONE)
		settings->call_graph.method = CALL_GRAPH_FRAME_POINTER;
	return NULL;
}

static struct pdata_error *set_call_graph(void *group, const char *value)
{
	struct capture_settings *settings = group;
	return call_graph_parse(value, &settings->call_graph);
}

static struct pdata_error *set_branches(void *group, const char *value)
{
	struct capture_settings *settings = group;
	return branch_filter_parse(value ?: "any", &settings->branches);
}

static uint64_t registers_called(struct span word)
{
	uint64_t all = host_registers();
	for (unsigned bit = 0; bit < 64; bit++) {
		struct span name = arch_register_name(host_arch(), bit);
		if (all & BIT(bit) && name.size && name.size == word.size &&
		    strncasecmp((const char *)name.data, (const char *)word.data, word.size) == 0)
			return BIT(bit);
	}
	return span_is(word, "all") ? all : 0;
}

static struct pdata_error *parse_registers(const char *text, uint64_t *ret)
{
	do {
		struct span word = span_of(text, strcspn(text, ","));
		uint64_t bits = registers_called(word);
		if (!bits)
			return error_new(ERROR_USAGE, "unknown register '%.*s'", SPAN_ARGS(word));
		*ret |= bits;
		text += word.size;
	} while (*text++);
	return NULL;
}

static struct pdata_error *set_user_registers(void *group, const char *value)
{
	struct capture_settings *settings = group;
	return parse_registers(value, &settings->user_registers);
}

static struct pdata_error *set_interrupt_registers(void *group, const char *value)
{
	struct capture_settings *settings = group;
	return parse_registers(value, &settings->interrupt_registers);
}

static struct pdata_error *set_clock(void *group, const char *value)
{
	static const struct {
		const char *name;
		clockid_t id;
	} clocks[] = {
		{"monotonic", CLOCK_MONOTONIC},
		{"mono", CLOCK_MONOTONIC},
		{"monotonic_raw", CLOCK_MONOTONIC_RAW},
		{"raw", CLOCK_MONOTONIC_RAW},
		{"realtime", CLOCK_REALTIME},
		{"real", CLOCK_REALTIME},
		{"boottime", CLOCK_BOOTTIME},
		{"boot", CLOCK_BOOTTIME},
		{"tai", CLOCK_TAI},
	};
	struct capture_settings *settings = group;
	const char *name = strncasecmp(value, "CLOCK_", 6) == 0 ? value + 6 : value;
	uint64_t number;
	bool is_number = parse_number(value, &number);
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (is_number ? number == (uint64_t)clocks[i].id
			      : strcasecmp(name, clocks[i].name) == 0) {
			settings->has_clock = true;
			settings->clock = clocks[i].id;
			return NULL;
		}
	}
	return error_remedy(error_new(ERROR_USAGE, "unknown clock '%s'", value),
			    "The clocks are monotonic, monotonic_raw, realtime, boottime and tai.");
}

// Pages or a size, rounded up to the power of two that the kernel needs.
static struct pdata_error *parse_pages(const char *text, uint64_t *ret)
{
	if (!*text)
		return NULL;
	uint64_t pages = 0, size;
	if (!parse_number(text, &pages))
		pages = parse_size(text, &size)
				? ALIGN_UP(size, host_page_size()) / host_page_size()
				: 0;
	if (!pages || pages > LIMIT_BUFFER_PAGES)
		return error_new(ERROR_USAGE,
				 "a buffer is from 1 to %d pages, or a size such as 4M, not '%s'",
				 LIMIT_BUFFER_PAGES, text);
	for (*ret = 1; *ret < pages;)
		*ret *= 2;
	return NULL;
}

static struct pdata_error *set_pages(void *group, const char *value)
{
	struct capture_settings *settings = group;
	size_t length = strcspn(value, ",");
	AUTO_FREE char *data = strndup(value, length);
	if (!data)
		return error_no_memory();
	TRY(parse_pages(data, &settings->data_pages));
	if (!value[length])
		return NULL;
	TRY(parse_pages(value + length + 1, &settings->aux_pages));
	// A full buffer goes into one record.
	if (settings->aux_pages > LIMIT_PAYLOAD_SIZE / host_page_size())
		return error_new(ERROR_USAGE, "a trace buffer of '%s' is past the limit of %zu MiB",
				 value + length + 1, LIMIT_PAYLOAD_SIZE / MIB(1));
	return NULL;
}

#define MEMBER(name) offsetof(struct capture_settings, name)

const struct option_spec capture_event_options[] = {
	{"event", 'e', OPTION_CUSTOM, 0, "EVENT,...", "Sample these events (default: cycles)",
	 add_event},
	{"filter", 0, OPTION_CUSTOM, 0, "FILTER",
	 "Filter the tracepoints or the hardware trace of the -e before", add_filter},
	{"freq", 'F', OPTION_CUSTOM, 0, "HZ", "Samples a second, or max (default: 4000)",
	 set_frequency},
	{"count", 'c', OPTION_CUSTOM, 0, "N", "Take a sample every N events", set_period},
	{NULL, 'g', OPTION_CUSTOM, 0, NULL, "Record call stacks, by frame pointers",
	 enable_call_graph},
	{"call-graph", 0, OPTION_CUSTOM, 0, "METHOD",
	 "Record call stacks by fp[,FRAMES], dwarf[,BYTES] or lbr", set_call_graph},
	{"branch-any", 'b', OPTION_CUSTOM, 0, NULL, "Record the last branches taken", set_branches},
	{"branch-filter", 'j', OPTION_CUSTOM, 0, "KIND,...",
	 "Record the last branches of these kinds, such as any_call,u", set_branches},
	{"data", 'd', OPTION_FLAG, MEMBER(data_addresses), NULL, "Record data addresses"},
	{"phys-data", 0, OPTION_FLAG, MEMBER(physical_addresses), NULL,
	 "Record the data's physical addresses"},
	{"data-page-size", 0, OPTION_FLAG, MEMBER(data_page_sizes), NULL,
	 "Record the size of the data's page"},
	{"code-page-size", 0, OPTION_FLAG, MEMBER(code_page_sizes), NULL,
	 "Record the size of the code's page"},
	{"user-regs", 0, OPTION_CUSTOM, 0, "NAME,...", "Record the registers of user space",
	 set_user_registers, "all"},
	{"intr-regs", 'I', OPTION_CUSTOM, 0, "NAME,...", "Record the registers at the interrupt",
	 set_interrupt_registers, "all"},
	{"all-cgroups", 0, OPTION_FLAG, MEMBER(all_cgroups), NULL, "Record each sample's cgroup"},
	{"weight", 'W', OPTION_FLAG, MEMBER(weights), NULL, "Record weights, such as latencies"},
	{"raw-samples", 'R', OPTION_FLAG, MEMBER(raw_samples), NULL,
	 "Record each sample's raw data"},
	{"sample-cpu", 0, OPTION_FLAG, MEMBER(sample_cpu), NULL, "Record each sample's CPU"},
	{"switch-events", 0, OPTION_FLAG, MEMBER(switch_events), NULL, "Record context switches"},
	{"namespaces", 0, OPTION_FLAG, MEMBER(namespaces), NULL, "Record new tasks' namespaces"},
	{"all-user", 0, OPTION_FLAG, MEMBER(all_user), NULL, "Sample only user space"},
	{"all-kernel", 0, OPTION_FLAG, MEMBER(all_kernel), NULL, "Sample only the kernel"},
	{"no-bpf-event", 0, OPTION_FLAG, MEMBER(no_bpf), NULL, "Do not follow BPF programs"},
	{"clockid", 'k', OPTION_CUSTOM, 0, "CLOCK", "Take times from a clock, such as monotonic",
	 set_clock},
	{"mmap-pages", 'm', OPTION_CUSTOM, 0, "SIZE[,AUX]",
	 "Each CPU's buffers, in pages or with K, M or G", set_pages},
	{"period", 'P', OPTION_IGNORED, 0, NULL, "Accepted: a sample's period is always known"},
	{"timestamp", 'T', OPTION_IGNORED, 0, NULL, "Accepted: samples always have times"},
	{0},
};

const struct option_spec capture_target_options[] = {
	{"all-cpus", 'a', OPTION_FLAG, MEMBER(all_cpus), NULL,
	 "The whole system (the default without a command)"},
	{"cpu", 'C', OPTION_TEXT, MEMBER(cpus), "LIST", "These CPUs, such as 0-3,8"},
	{"pid", 'p', OPTION_TEXT, MEMBER(pids), "PID,...", "These processes"},
	{"tid", 't', OPTION_TEXT, MEMBER(tids), "TID,...", "These threads"},
	{"uid", 'u', OPTION_TEXT, MEMBER(user), "USER",
	 "The processes of this user, by name or id"},
	{"cgroup", 'G', OPTION_TEXT, MEMBER(cgroup), "NAME", "This cgroup, and those below it"},
	{"no-inherit", 'i', OPTION_FLAG, MEMBER(no_inherit), NULL,
	 "Leave out new threads and child processes"},
	{"per-thread", 0, OPTION_FLAG, MEMBER(per_thread), NULL,
	 "Give each thread its own buffers, and not each CPU; implies -i"},
	{0},
};
