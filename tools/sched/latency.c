// pdata sched latency
#include "format/text/words.h"
#include "tools/cli/view.h"
#include "tools/sched/sched.h"

#define MEASURES \
	"runtime=sum(on_cpu),switches=count(migrated),delays=count(delay),delay=sum(delay)," \
	"avg_delay=mean(delay),p50_delay=p50(delay),p90_delay=p90(delay),p99_delay=p99(delay)," \
	"max_delay=max(delay),max_delay_end=max_at(delay)"
#define TITLES \
	"Runtime", "Switches", "Delays", "Total", "Mean", "p50", "p90", "p99", "Max", "Max ended at"

struct settings {
	struct view_settings view;
	bool by_thread;
	const char *sort;
};

static struct pdata_error *put_order(const char *sort, struct buffer *keys)
{
	static const char *const orders[][2] = {{"runtime", "runtime"}, {"switch", "switches"},
						{"avg", "avg_delay"},	{"max", "max_delay"},
						{"p99", "p99_delay"},	{"total", "delay"}};
	for_each_word(word, sort) {
		size_t i = 0;
		while (i < ARRAY_SIZE(orders) && !span_is(word, orders[i][0]))
			i++;
		if (i == ARRAY_SIZE(orders))
			return error_new(
				ERROR_USAGE,
				"--sort takes runtime, switch, avg, max, p99 and total, not '%.*s'",
				SPAN_ARGS(word));
		buffer_printf(keys, "%s,", orders[i][1]);
	}
	buffer_put_string(keys, "comm");
	buffer_string(keys);
	return buffer_check(keys);
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	settings->view.input.stages.turns = TURNS_AND_DELAYS;
	AUTO(buffer_deinit) struct buffer keys = {0};
	TRY(put_order(settings->sort ?: "avg,max", &keys));
	const struct view_table by_name = {"tasks", buffer_string(&keys), "comm," MEASURES,
					   "tid != 0", (const char *const[]){"Task", TITLES}};
	const struct view_table by_thread = {"tasks", buffer_string(&keys),
					     "comm,tid=tid," MEASURES, "tid != 0",
					     (const char *const[]){"Task", "Tid", TITLES}};
	const struct view_table tables[] = {settings->by_thread ? by_thread : by_name, {0}};
	return view_print_tables(&settings->view, tables, "tid", invocation);
}

static const struct option_spec options[] = {
	{"pids", 'p', OPTION_FLAG, offsetof(struct settings, by_thread), NULL,
	 "Give each thread a line, and not each name"},
	{"sort", 's', OPTION_TEXT, offsetof(struct settings, sort), "KEYS",
	 "Sort by runtime, switch, avg, max, p99 or total (default: avg,max)"},
	{0},
};

const struct command sched_latency_command = {
	.name = "sched latency",
	.summary = "Tell how long threads waited for a CPU",
	.operands = "[FILE]",
	.description =
		"A delay lasts from when a thread is woken or preempted until it runs. Threads "
		"of one name share a line. Without sched:sched_waking or sched_wakeup in the "
		"recording, only the delays after a preemption are known.",
	.groups = (const struct option_group[]){{"Lines", options}, VIEW_GROUPS},
	.examples = (const struct example[]){{"Each thread, the worst delay first",
					      "pdata sched latency -p --sort max"},
					     {0}},
	.settings_size = sizeof(struct settings),
	.run = run,
};
