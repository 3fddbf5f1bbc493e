// pdata sched timehist
#include "format/text/text.h"
#include "samples/waits/wait.h"
#include "tools/cli/view.h"
#include "tools/output/console.h"
#include "tools/output/table.h"
#include "tools/sched/sched.h"

enum {
	TASK_WIDTH = 30,
	TIME_WIDTH = 9,
	DEFAULT_MAX_STACK = 5,
};

struct settings {
	struct view_settings view;
	bool summary, with_summary, wakeups, state, no_stacks;
	uint64_t max_stack;
};

// Like the sum of no delays, the greatest is 0, so that every task has that member.
static struct pdata_error *write_tasks(struct json *json, struct groups *groups)
{
	json_open_array(json, "tasks");
	for (size_t rank = 0; rank < groups->list.count; rank++) {
		const struct group *group = groups_ranked(groups, rank);
		json_open_object(json, NULL);
		vector_for_each(column, &groups->columns) {
			if (strcmp(column->spec.name, "max_delay") == 0)
				json_id(json, "max_delay",
					groups_cell(groups, group, column).number);
			else
				table_write_member(json, groups, group, column);
		}
		json_close_object(json);
		TRY(console_spill());
	}
	json_close_array(json);
	return NULL;
}

static const struct view_table summary[] = {
	{"tasks", "tid,comm,switches",
	 "comm,tid=tid,pid=pid,switches=count(migrated),migrations=sum(migrated),"
	 "runtime=sum(runtime),avg_run=mean(runtime),max_run=max(runtime),"
	 "exit_runtime=sum(exit_runtime),blocked=sum(blocked),delay=sum(delay),"
	 "avg_delay=mean(delay),p99_delay=p99(delay),max_delay=max(delay),"
	 "unaccounted=sum(unaccounted)",
	 "tid != 0",
	 (const char *const[]){"Task", "Tid", "Pid", "Switches", "Moved", "Run time", "Mean run",
			       "Max run", "Exit run", "Blocked", "Delay", "Mean delay", "p99 delay",
			       "Max delay", "Unaccounted"},
	 .write_json = write_tasks},
	{"idle", "cpu,idle", "cpu=idle_cpu,idle=sum(runtime)", "tid == 0",
	 (const char *const[]){"CPU", "Idle"}},
	{0},
};

// Gives how many columns it took.
static size_t put_task(struct buffer *out, const struct thread *thread)
{
	size_t width = text_safe_string(out, thread->tid ? thread->comm : "<idle>");
	size_t start = out->size;
	if (thread->tid) {
		buffer_put_byte(out, '[');
		text_signed(out, thread->tid);
		if (thread->pid != thread->tid) {
			buffer_put_byte(out, '/');
			text_signed(out, thread->pid);
		}
		buffer_put_byte(out, ']');
	}
	return width + out->size - start;
}

static void put_time(struct buffer *out, bool is_known, uint64_t nanoseconds)
{
	buffer_put_string(out, is_known ? "  " : "          -");
	if (is_known)
		put_milliseconds(out, nanoseconds, TIME_WIDTH);
}

// Every stack begins with these.
static bool is_scheduler(const char *function)
{
	return strcmp(function, "schedule") == 0 || strcmp(function, "__schedule") == 0 ||
	       strcmp(function, "preempt_schedule") == 0 || strstr(function, "trace_sched_switch");
}

static void put_stack(struct buffer *out, struct field_reader *reader,
		      const struct replayed_sample *sample, uint64_t most)
{
	for (size_t i = 0, shown = 0; i < sample->depth && shown < most; i++) {
		const char *function = field_reader_name(reader, &sample->frames[i])->function;
		if (!shown && function && is_scheduler(function))
			continue;
		buffer_put_string(out, shown++ ? " <- " : "  ");
		text_safe_string(out, function ?: "[unknown]");
	}
}

static void print_line(void *context, struct field_reader *reader,
		       const struct replayed_sample *sample, struct buffer *out)
{
	const struct settings *settings = context;
	const struct wait *wait = sample->wait;
	const struct turn *turn = &wait->turn;
	uint64_t time = sample->fields->time;
	text_unsigned_padded(out, time / NSEC_PER_SEC, 8, ' ');
	buffer_put_byte(out, '.');
	text_unsigned_padded(out, time % NSEC_PER_SEC / 1000, 6, '0');
	buffer_put_string(out, sample->fields->cpu < 0 ? " [   ?" : " [");
	if (sample->fields->cpu >= 0)
		text_unsigned_padded(out, sample->fields->cpu, 4, '0');
	buffer_put_string(out, "]  ");
	size_t used = put_task(out, sample->thread);
	buffer_fill(out, ' ', TASK_WIDTH - MIN(used, TASK_WIDTH));
	if (wait->kind == WAIT_WAKEUP) {
		buffer_fill(out, ' ', 3 * (2 + TIME_WIDTH) + (settings->state ? 7 : 0));
		buffer_put_string(out, "  awakened: ");
		put_task(out, wait->woken);
		buffer_put_string(out, wait->waker.tid < 0 ? ", from an interrupt\n" : "\n");
		return;
	}
	put_time(out, (turn->has_blocked || turn->has_delay) && !turn->unaccounted,
		 turn->blocked + turn->delay);
	put_time(out, turn->has_delay, turn->delay);
	put_time(out, turn->has_runtime, turn->runtime);
	if (settings->state)
		buffer_printf(out, "%7s", wait->state ?: "-");
	if (sample->thread->tid)
		put_stack(out, reader, sample, settings->max_stack);
	buffer_put_byte(out, '\n');
}

#define HEADING(state, rule) \
	"           time    cpu  task name                       wait time  sch delay   run time" state \
	"\n" \
	"                        [tid/pid]                          (msec)     (msec)     (msec)\n" \
	"--------------- ------  ------------------------------  ---------  ---------  ---------" rule \
	"\n"

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	struct stage_options *stages = &settings->view.input.stages;
	if (settings->summary && (settings->with_summary || settings->wakeups || settings->state))
		return error_new(ERROR_USAGE, "-s has no lines for -S, -w or --state to change");
	if (!settings->summary) {
		stages->turns = settings->wakeups ? TURNS_AND_WAKEUPS : TURNS_ALONE;
		const struct view_listing listing = {
			settings->wakeups
				? "time,cpu,comm,tid,pid,blocked,delay,on_cpu,state,waker,waker_tid,woken,woken_tid"
				: "time,cpu,comm,tid,pid,blocked,delay,on_cpu,state,waker,waker_tid",
			settings->state ? HEADING("  state", "  -----") : HEADING("", ""),
			!settings->no_stacks && !settings->view.json && !settings->view.csv,
			settings->with_summary,
			settings,
			print_line};
		TRY(view_print_listing(&settings->view, &listing, invocation));
	}
	if (!settings->summary && !settings->with_summary)
		return NULL;
	stages->turns = TURNS_ALONE;
	return view_print_tables(&settings->view, summary, "idle_cpu", invocation);
}

#define AT(member) offsetof(struct settings, member)

static const struct option_spec options[] = {
	{"summary", 's', OPTION_FLAG, AT(summary), NULL, "Print only a line for each thread"},
	{"with-summary", 'S', OPTION_FLAG, AT(with_summary), NULL, "Print those after the rest"},
	{"wakeups", 'w', OPTION_FLAG, AT(wakeups), NULL, "Show each wakeup too"},
	{"state", 0, OPTION_FLAG, AT(state), NULL,
	 "Show the state in which a thread leaves the CPU"},
	{"call-graph", 'g', OPTION_NEGATION, AT(no_stacks), NULL,
	 "Show where it does, if the recording has stacks (the default)"},
	{"no-call-graph", 0, OPTION_FLAG, AT(no_stacks), NULL, "Leave stacks out"},
	{"max-stack", 0, OPTION_NUMBER, AT(max_stack), "N", "Show N frames (default: 5)"},
	{NULL, 'p', OPTION_TEXT, AT(view.input.selection.pids), "PID,...", "The same as --pid"},
	{NULL, 't', OPTION_TEXT, AT(view.input.selection.tids), "TID,...", "The same as --tid"},
	{0},
};

const struct command sched_timehist_command = {
	.name = "sched timehist",
	.summary = "List each turn on a CPU, or sum them up by thread",
	.operands = "[FILE]",
	.description =
		"Prints a line each time that a thread leaves a CPU: how long it had been off "
		"the CPU, how much of that it had waited for one, and how long it ran. What "
		"the recording does not tell is a dash.\n\n"
		"In the summary, a thread's run time, exit run, blocked time, delay and "
		"unaccounted time add up to its life in the recording.",
	.groups = (const struct option_group[]){{"Lines", options}, VIEW_GROUPS},
	.examples =
		(const struct example[]){
			{"Each thread's totals", "pdata sched timehist -s"},
			{"The turns that came 10 ms late",
			 "pdata sched timehist --state --where 'delay > 10000000'"},
			{0}},
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){.max_stack = DEFAULT_MAX_STACK},
	.run = run,
};
