// pdata trace, and pdata trace record
#include <stdio.h>
#include <unistd.h>

#include "format/text/words.h"
#include "tools/cli/view.h"
#include "tools/live/capture/run.h"
#include "tools/output/console.h"
#include "tools/output/table.h"
#include "tools/trace/line.h"

#define THREAD_COLUMNS "comm,tid=tid,"
#define MEASURES \
	"calls=samples,errors=sum(failed),total=sum(duration),min=min(duration),avg=mean(duration)," \
	"p50=p50(duration),p99=p99(duration),max=max(duration)"
#define TITLES "Calls", "Errors", "Total", "Min", "Mean", "p50", "p99", "Max"

struct settings {
	struct view_settings view;
	struct line_style style;
	bool summary, with_summary, by_errno, only_failures;
	const char *calls;
	double least_ms;
};

static bool is_of_one_thread(struct groups *groups, size_t rank, size_t other)
{
	return groups_ranked(groups, rank)->thread == groups_ranked(groups, other)->thread;
}

// The first two columns are the thread's, and its lines follow one another.
static struct pdata_error *write_threads(struct json *json, struct groups *groups)
{
	const struct group_column *columns = groups->columns.items;
	json_open_array(json, "threads");
	for (size_t first = 0, rank = 0; first < groups->list.count; first = rank) {
		json_open_object(json, NULL);
		for (size_t i = 0; i < 2; i++)
			table_write_member(json, groups, groups_ranked(groups, first), &columns[i]);
		json_open_array(json, "syscalls");
		for (; rank < groups->list.count && is_of_one_thread(groups, rank, first); rank++) {
			json_open_object(json, NULL);
			for (size_t i = 2; i < groups->columns.count; i++)
				table_write_member(json, groups, groups_ranked(groups, rank),
						   &columns[i]);
			json_close_object(json);
		}
		json_close_array(json);
		json_close_object(json);
		TRY(console_spill());
	}
	json_close_array(json);
	return NULL;
}

static const struct view_table by_call[] = {
	{"threads", "tid,comm,total", THREAD_COLUMNS "name=syscall," MEASURES, NULL,
	 (const char *const[]){"Task", "Tid", "Syscall", TITLES}, .write_json = write_threads},
	{0},
};

static const struct view_table by_errno[] = {
	{"threads", "tid,comm,total", THREAD_COLUMNS "name=syscall,errno," MEASURES, NULL,
	 (const char *const[]){"Task", "Tid", "Syscall", "Error", TITLES},
	 .write_json = write_threads},
	{0},
};

// perf's options for choosing calls are short ways of saying --where.
static struct pdata_error *put_condition(const struct settings *settings, struct buffer *out)
{
	const char *where = settings->view.input.selection.where, *calls = settings->calls;
	if (where)
		buffer_printf(out, "(%s) && ", where);
	if (settings->only_failures)
		buffer_put_string(out, "failed == 1 && ");
	if (settings->least_ms)
		buffer_printf(out, "duration > %.0f && ", settings->least_ms * 1e6);
	if (calls) {
		const char *before = *calls == '!' ? "!(" : "(";
		for_each_word(word, calls + (*calls == '!')) {
			if (memchr(word.data, '"', word.size) || memchr(word.data, ':', word.size))
				return error_new(ERROR_USAGE, "-e takes system calls, not '%.*s'",
						 SPAN_ARGS(word));
			buffer_printf(out, "%ssyscall ~ \"%.*s\"", before, SPAN_ARGS(word));
			before = " || ";
		}
		buffer_put_string(out, ") && ");
	}
	out->size -= MIN(out->size, strlen(" && "));
	buffer_string(out);
	return buffer_check(out);
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	struct view_settings *view = &settings->view;
	AUTO(buffer_deinit) struct buffer where = {0};
	TRY(put_condition(settings, &where));
	view->input.selection.where = where.size ? buffer_string(&where) : NULL;
	view->input.stages.syscalls = true;
	if (settings->with_summary || (!settings->summary && !settings->by_errno)) {
		const struct view_listing listing = {
			"time,duration,comm,tid,pid,syscall,arg0,arg1,arg2,arg3,arg4,arg5,result,errno",
			NULL,
			!view->json && !view->csv,
			settings->with_summary,
			&settings->style,
			trace_print_line};
		TRY(view_print_listing(view, &listing, invocation));
		if (!settings->with_summary)
			return NULL;
	}
	return view_print_tables(view, settings->by_errno ? by_errno : by_call, NULL, invocation);
}

#define AT(member) offsetof(struct settings, member)

static const struct option_spec options[] = {
	{"summary", 's', OPTION_FLAG, AT(summary), NULL,
	 "Print only a line for each thread and system call"},
	{"with-summary", 'S', OPTION_FLAG, AT(with_summary), NULL, "Print those after the calls"},
	{"errno-summary", 0, OPTION_FLAG, AT(by_errno), NULL,
	 "Like -s, with a line for each error"},
	{"expr", 'e', OPTION_TEXT, AT(calls), "NAME,...",
	 "Only these calls, or after ! all others; * matches anything"},
	{"failure", 0, OPTION_FLAG, AT(only_failures), NULL, "Only calls that failed"},
	{"duration", 0, OPTION_REAL, AT(least_ms), "MS", "Only calls that took longer than this"},
	{"full-time", 'T', OPTION_FLAG, AT(style.has_full_times), NULL,
	 "Show times as they were recorded, and not from the first call"},
	{"max-stack", 0, OPTION_NUMBER, AT(view.input.max_stack), "N",
	 "Keep the innermost N frames"},
	{NULL, 'p', OPTION_TEXT, AT(view.input.selection.pids), "PID,...", "The same as --pid"},
	{NULL, 't', OPTION_TEXT, AT(view.input.selection.tids), "TID,...", "The same as --tid"},
	{0},
};

static struct pdata_error *run_record(void *settings, struct invocation *invocation)
{
	// pdata's own writes would make more to write, without end.
	char filter[32];
	snprintf(filter, sizeof(filter), "common_pid != %d", (int)getpid());
	const struct event_argument events[] = {
		{"raw_syscalls:sys_enter", filter, .every_time = true},
		{"raw_syscalls:sys_exit/call-graph=no,name=raw_syscalls:sys_exit/", filter,
		 .every_time = true},
		{0},
	};
	return capture_run(settings, events, invocation);
}

static const struct command record_command = {
	.name = "trace record",
	.summary = "Record each system call",
	.operands = "[-- COMMAND...]",
	.description = "Does what `pdata capture` does, with raw_syscalls:sys_enter and "
		       "raw_syscalls:sys_exit. It needs root, or the right to read tracefs.",
	.groups = (const struct option_group[]){CAPTURE_PLAN_GROUPS, {0}},
	.examples = (const struct example[]){{"A command's calls", "pdata trace record -- ls"},
					     {"With the stack of each",
					      "pdata trace record --call-graph dwarf -- ls"},
					     {0}},
	.runs_command = true,
	.settings_size = sizeof(struct capture_plan),
	.release = capture_plan_release,
	.run = run_record,
};

const struct command trace_command = {
	.name = "trace",
	.summary = "List the system calls of a recording, or sum them up",
	.operands = "[FILE]",
	.description =
		"Prints each call as it ends: when it began, how long it took, its arguments and "
		"its result. The names of calls and errors are those of the machine that was "
		"recorded. A recording holds the registers, and not the strings or structures "
		"that they point to.\n\n"
		"Unlike perf's, this command does not trace a running program. `pdata trace "
		"record` makes the file that it reads.",
	.groups = (const struct option_group[]){{"Lines", options}, VIEW_GROUPS},
	.examples = (const struct example[]){{"Where each thread's time went", "pdata trace -s"},
					     {"The opens that failed",
					      "pdata trace -e 'open*' --failure"},
					     {0}},
	.subcommands = (const struct command *const[]){&record_command, NULL},
	.settings_size = sizeof(struct settings),
	.run = run,
};
