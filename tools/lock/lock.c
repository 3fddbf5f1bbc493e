// pdata lock
#include "tools/cli/view.h"
#include "tools/live/capture/run.h"

#define MEASURES \
	"contended=samples,total_wait=sum(duration),max_wait=max(duration),avg_wait=mean(duration)," \
	"min_wait=min(duration),p50_wait=p50(duration),p99_wait=p99(duration)"
#define TITLES "Contended", "Total wait", "Max wait", "Mean wait", "Min wait", "p50", "p99"

struct settings {
	struct view_settings view;
	bool by_thread, by_lock, by_stack;
	int order;
	uint64_t entries;
};

static struct pdata_error *run_contention(void *context, struct invocation *invocation)
{
	static const char *const orders[] = {"total_wait", "contended", "max_wait", "min_wait",
					     "avg_wait"};
	static const struct {
		const char *columns, *titles[10];
	} layouts[] = {
		{MEASURES ",type,taker,caller", {TITLES, "Type", "Taken in", "Caller"}},
		{MEASURES ",tid=tid,comm", {TITLES, "Tid", "Task"}},
		{MEASURES ",lock,type", {TITLES, "Lock", "Type"}},
		{MEASURES ",type,stack", {TITLES, "Type", "Stack"}},
	};
	struct settings *settings = context;
	if (settings->by_thread + settings->by_lock + settings->by_stack > 1)
		return error_new(ERROR_USAGE, "choose one of -t, -l and -g");
	size_t layout = settings->by_thread + 2 * settings->by_lock + 3 * settings->by_stack;
	const struct view_table tables[] = {{"rows", orders[settings->order],
					     layouts[layout].columns, NULL, layouts[layout].titles,
					     settings->entries},
					    {0}};
	settings->view.input.stages.locks = true;
	return view_print_tables(&settings->view, tables, NULL, invocation);
}

#define AT(member) offsetof(struct settings, member)

static const struct option_spec options[] = {
	{"by-thread", 't', OPTION_FLAG, AT(by_thread), NULL, "A line for each thread"},
	{"lock-addr", 'l', OPTION_FLAG, AT(by_lock), NULL, "A line for each lock"},
	{"by-stack", 'g', OPTION_FLAG, AT(by_stack), NULL, "A line for each stack"},
	{"key", 'k', OPTION_CHOICE, AT(order), "wait_total|contended|wait_max|wait_min|avg_wait",
	 "Sort by this (default: wait_total)"},
	{"entries", 'E', OPTION_NUMBER, AT(entries), "N", "Print only the first N lines"},
	{0},
};

static const struct command contention_command = {
	.name = "lock contention",
	.summary = "Tell how long threads waited for kernel locks",
	.operands = "[FILE]",
	.description =
		"Prints a line for each kind of lock and place where it is taken. The caller "
		"is the frame that perf shows, which is often one further out.",
	.groups = (const struct option_group[]){{"Lines", options}, VIEW_GROUPS},
	.examples =
		(const struct example[]){
			{"Who waits", "pdata lock contention -t"},
			{"The five worst spinlocks",
			 "pdata lock contention -l -E 5 --where 'type == spinlock'"},
			{0}},
	.settings_size = sizeof(struct settings),
	.run = run_contention,
};

static struct pdata_error *run_record(void *settings, struct invocation *invocation)
{
	static const struct event_argument events[] = {
		{"lock:contention_begin", .every_time = true},
		{"lock:contention_end/call-graph=no,name=lock:contention_end/", .every_time = true},
		{0},
	};
	struct capture_plan *plan = settings;
	plan->capture.call_graph.method =
		plan->capture.call_graph.method ?: CALL_GRAPH_FRAME_POINTER;
	return capture_run(plan, events, invocation);
}

static const struct command record_command = {
	.name = "lock record",
	.summary = "Record each wait for a kernel lock",
	.operands = "[-- COMMAND...]",
	.description = "Does what `pdata capture -g` does, with lock:contention_begin and "
		       "lock:contention_end. It needs root, and Linux 5.19 or later.",
	.groups = (const struct option_group[]){CAPTURE_PLAN_GROUPS, {0}},
	.examples =
		(const struct example[]){{"A command", "pdata lock record -- make -j8"},
					 {"The whole system", "pdata lock record -a --duration 5"},
					 {0}},
	.runs_command = true,
	.settings_size = sizeof(struct capture_plan),
	.release = capture_plan_release,
	.run = run_record,
};

const struct command lock_command = {
	.name = "lock",
	.summary = "Tell which kernel locks were contended",
	.description =
		"These are about the kernel's own locks. A program that waits for a mutex of "
		"its own sleeps in futex(), which `pdata report --off-cpu` shows.",
	.subcommands = (const struct command *const[]){&record_command, &contention_command, NULL},
};
