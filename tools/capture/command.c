// pdata capture
#include <zstd.h>

#include "tools/capture/capture.h"
#include "tools/capture/events/listing.h"
#include "tools/cli/options.h"

struct settings {
	struct capture_plan plan;
	bool list;
};

static struct pdata_error *set_level(void *group, const char *value)
{
	struct settings *settings = group;
	uint64_t *level = &settings->plan.recorder.level;
	if (!parse_number(value, level) || *level > (uint64_t)ZSTD_maxCLevel())
		return error_new(ERROR_USAGE, "a level is from 1 to %d, not '%s'", ZSTD_maxCLevel(),
				 value);
	return NULL;
}

// Seconds, or a number with a unit, to nanoseconds.
static bool parse_time(const char *text, uint64_t *ret)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
	char *unit;
	double number = strtod(text, &unit);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double nanoseconds = number * units[i].seconds * NSEC_PER_SEC;
		if (strcmp(unit, units[i].name) == 0 && nanoseconds >= 1 && nanoseconds < 0x1p63) {
			*ret = (uint64_t)nanoseconds;
			return true;
		}
	}
	return false;
}

static struct pdata_error *set_duration(void *group, const char *value)
{
	struct settings *settings = group;
	if (parse_time(value, &settings->plan.duration_ns))
		return NULL;
	return error_new(ERROR_USAGE, "expected a time such as 10, 0.5s, 250ms or 5m, not '%s'",
			 value);
}

// A number alone could be a time or a size.
static bool parse_switch_point(const char *word, struct switching *switching)
{
	uint64_t bare;
	return strcmp(word, "signal") == 0 ||
	       (!parse_number(word, &bare) &&
		(parse_time(word, &switching->interval_ns) || parse_size(word, &switching->size)));
}

static struct pdata_error *set_switching(void *group, const char *value)
{
	struct settings *settings = group;
	settings->plan.switching.enabled = true;
	AUTO_FREE char *words = strdup(value);
	if (!words)
		return error_no_memory();
	for (char *rest = words, *word; (word = strsep(&rest, ","));)
		if (!parse_switch_point(word, &settings->plan.switching))
			return error_new(
				ERROR_USAGE,
				"expected signal, a size such as 100M or a time such as 30s, not '%s'",
				word);
	return NULL;
}

#define MEMBER(name) offsetof(struct settings, name)

static const struct option_spec output_options[] = {
	{"output", 'o', OPTION_PATH, MEMBER(plan.recorder.path), "FILE",
	 "Write here, or with - to a pipe (default: perf.data)"},
	{"compression-level", 'z', OPTION_CUSTOM, 0, "LEVEL", "Compress the records with zstd",
	 set_level, "1"},
	{"no-code", 0, OPTION_FLAG, MEMBER(plan.recorder.no_code), NULL,
	 "Embed names, but no code"},
	{"no-embed", 0, OPTION_FLAG, MEMBER(plan.recorder.no_embed), NULL,
	 "Embed neither names nor code"},
	{"delay", 'D', OPTION_NUMBER, MEMBER(plan.delay_ms), "MS",
	 "Start to sample only after this many milliseconds"},
	{"duration", 0, OPTION_CUSTOM, 0, "TIME", "Stop after this long, such as 10 or 5m",
	 set_duration},
	{"max-size", 0, OPTION_SIZE, MEMBER(plan.max_size), "SIZE",
	 "Stop once the records are this large"},
	{"switch-output", 0, OPTION_CUSTOM, 0, "WHEN",
	 "Start a new file on SIGUSR2, and at a size or time such as 1G or 30s", set_switching,
	 "signal"},
	{"switch-max-files", 0, OPTION_NUMBER, MEMBER(plan.switching.most_files), "N",
	 "Keep only the newest N of those files"},
	{"overwrite", 0, OPTION_FLAG, MEMBER(plan.capture.overwrite), NULL,
	 "Keep the newest samples in memory, and write them on SIGUSR2 and at the end"},
	{"quiet", 'q', OPTION_FLAG, MEMBER(plan.recorder.quiet), NULL, "Do not print the summary"},
	{"list", 0, OPTION_FLAG, MEMBER(list), NULL,
	 "List this machine's events, or those that match the operands"},
	{"buildid-mmap", 0, OPTION_IGNORED, 0, NULL, "Accepted: maps always have build ids"},
	{"no-buildid", 'B', OPTION_IGNORED, 0, NULL, "Accepted; see --no-embed"},
	{"verbose", 'v', OPTION_IGNORED, 0, NULL, "Accepted: every fallback is reported anyway"},
	{"no-buildid-cache", 'N', OPTION_IGNORED, 0, NULL, "Accepted: there is no such cache"},
	{0},
};

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct settings *settings = context;
	struct capture_plan *plan = &settings->plan;
	if (settings->list)
		return events_print_listing(invocation->operands);
	if (plan->switching.most_files && !plan->switching.enabled)
		return error_new(ERROR_USAGE, "--switch-max-files needs --switch-output");
	plan->capture.starts_late = plan->delay_ms;
	plan->capture.no_kernel_code = plan->recorder.no_code || plan->recorder.no_embed;
	plan->capture.keeps_stdout = destination_is_stdout(plan->recorder.path);
	return capture_run(plan, invocation->operands, &invocation->status);
}

static void release(void *context)
{
	struct settings *settings = context;
	capture_settings_deinit(&settings->plan.capture);
}

const struct command capture_command = {
	.name = "capture",
	.summary = "Record a command, some processes or the whole system",
	.operands = "[-- COMMAND...]",
	.description =
		"Samples a command and all that it starts, until it exits or Ctrl-C is pressed. With "
		"-a, -C, -G, -p or -t, a command only sets how long the capture lasts. The exit "
		"status is the command's.\n\n"
		"The file is a perf.data that also holds the names and the code that its samples "
		"need, BPF programs and trampolines included, so it can be read on any machine. An "
		"existing file is kept as FILE.old.\n\n"
		"An event is a name such as cycles:u, a group such as {cycles,instructions}:S, "
		"PMU/TERM=VALUE/, SYSTEM:TRACEPOINT, kprobe:FUNCTION, kretprobe:FUNCTION, "
		"uprobe:PATH:SYMBOL, uretprobe:PATH:SYMBOL, mem:ADDRESS:rw, or bpf-output with the "
		"BPF object or the pinned map that feeds it.",
	.groups =
		(const struct option_group[]){
			CAPTURE_EVENT_GROUP(struct capture_plan),
			CAPTURE_TARGET_GROUP(struct capture_plan),
			{"Output", output_options},
			{0},
		},
	.examples =
		(const struct example[]){
			{"Profile a command, with call stacks", "pdata capture -g -- make"},
			{"Profile the whole system for ten seconds",
			 "pdata capture -a -g --duration 10"},
			{"Record some context switches",
			 "pdata capture -a -e sched:sched_switch --filter 'prev_pid != 0' -- sleep 1"},
			{"Record each call of a kernel function",
			 "pdata capture -g -e kprobe:vfs_write -- ./a.out"},
			{"Record what a BPF program emits",
			 "pdata capture -a -e 'bpf-output/name=evt,type=struct event/' "
			 "-e ./prog.o/map:channel.event=evt/"},
			{0},
		},
	.runs_command = true,
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){.plan.recorder.path = "perf.data"},
	.release = release,
	.run = run,
};
