// pdata sched, and pdata sched record
#include "tools/sched/sched.h"

#include "tools/live/capture/off_cpu.h"
#include "tools/live/capture/run.h"

static struct pdata_error *record(void *settings, struct invocation *invocation)
{
	struct capture_plan *plan = settings;
	struct capture_settings *capture = &plan->capture;
	capture->all_cpus |=
		!capture->pids && !capture->tids && !capture->user && !capture->per_thread;
	TRY(off_cpu_follow_switches(capture));
	return capture_run(plan, scheduler_events, invocation);
}

static const struct command record_command = {
	.name = "sched record",
	.summary = "Record each switch and wakeup",
	.operands = "[-- COMMAND...]",
	.description =
		"Does what `pdata capture` does, with the scheduler's tracepoints. As in perf, "
		"it records the whole system unless -p, -t or -u names some threads, and a "
		"command only sets how long that lasts. It needs root.",
	.groups = (const struct option_group[]){CAPTURE_PLAN_GROUPS, {0}},
	.examples = (const struct example[]){{"Five seconds", "pdata sched record --duration 5"},
					     {"With the stack of each switch",
					      "pdata sched record -g -- make"},
					     {0}},
	.runs_command = true,
	.settings_size = sizeof(struct capture_plan),
	.release = capture_plan_release,
	.run = record,
};

const struct command sched_command = {
	.name = "sched",
	.summary = "Tell how long threads ran, slept and waited for a CPU",
	.description =
		"These read any recording of sched:sched_switch or of switch records. For the "
		"code in which threads wait, see `pdata report --off-cpu`.",
	.subcommands = (const struct command *const[]){&record_command, &sched_latency_command,
						       &sched_timehist_command, NULL},
};
