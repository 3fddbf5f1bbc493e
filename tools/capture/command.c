// pdata capture, and its other name, pdata record
#include "tools/live/capture/run.h"
#include "tools/live/events/listing.h"

struct settings {
	struct capture_plan plan;
	bool list;
};

static const struct option_spec list_options[] = {
	{"list", 0, OPTION_FLAG, offsetof(struct settings, list), NULL,
	 "Do what `pdata list` does"},
	{0},
};

static const struct option_group groups[] = {CAPTURE_PLAN_GROUPS, {"Events", list_options}, {0}};

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	return settings->list ? events_print_listing(invocation->operands, false)
			      : capture_run(&settings->plan, NULL, invocation);
}

const struct command capture_command = {
	.name = "capture",
	.summary = "Record a command, some processes or the whole system",
	.operands = "[-- COMMAND...]",
	.description =
		"Samples a command and all that it starts, until it exits or Ctrl-C is pressed. With "
		"-a, -C, -G, -p, -t or -u, a command only sets how long the capture lasts. The exit "
		"status is the command's.\n\n"
		"The file is a perf.data that also holds the names and the code that its samples "
		"need, BPF programs and trampolines included, so it can be read on any machine. An "
		"existing file is kept as FILE.old.\n\n"
		"An event is a name such as cycles:u, a group such as {cycles,instructions}:S, "
		"PMU/TERM=VALUE/, SYSTEM:TRACEPOINT, kprobe:FUNCTION, kretprobe:FUNCTION, "
		"uprobe:PATH:SYMBOL, uretprobe:PATH:SYMBOL, mem:ADDRESS:rw, or bpf-output with the "
		"BPF object or the pinned map that feeds it. A probe may be followed by arguments, as `perf probe` spells them.",
	.groups = groups,
	.examples =
		(const struct example[]){
			{"Profile a command, with call stacks", "pdata capture -g -- make"},
			{"Profile the whole system for ten seconds",
			 "pdata capture -a -g --duration 10"},
			{"Record some context switches",
			 "pdata capture -a -e sched:sched_switch --filter 'prev_pid != 0' -- sleep 1"},
			{"Record each call of a kernel function",
			 "pdata capture -g -e kprobe:vfs_write -- ./a.out"},
			{"Record which files are opened, and with what result",
			 "pdata capture -a -e 'kprobe:do_sys_openat2 path=+0($arg2):ustring' "
			 "-e 'kprobe:do_sys_openat2%return fd=$retval:s32'"},
			{"Record what a BPF program emits",
			 "pdata capture -a -e 'bpf-output/name=evt,type=struct event/' "
			 "-e ./prog.o/map:channel.event=evt/"},
			{"Keep the last moments in memory, and write a file of them on each SIGUSR2",
			 "pdata capture -a -g --overwrite --switch-output"},
			{0},
		},
	.runs_command = true,
	.settings_size = sizeof(struct settings),
	.release = capture_plan_release,
	.run = run,
};

const struct command record_command = {
	.name = "record",
	.summary = "The same as capture, under perf's name",
	.operands = "[-- COMMAND...]",
	.description = "Does what `pdata capture` does, with the same options.",
	.groups = groups,
	.examples =
		(const struct example[]){
			{"Profile a command, with call stacks", "pdata record -g -- make"},
			{0},
		},
	.runs_command = true,
	.settings_size = sizeof(struct settings),
	.release = capture_plan_release,
	.run = run,
};
