#include "tools/live/capture/plan.h"

#include <zstd.h>

#include "tools/cli/options.h"
#include "tools/live/capture/off_cpu.h"

static struct pdata_error *set_level(void *group, const char *value)
{
	struct capture_plan *plan = group;
	uint64_t *level = &plan->recorder.level;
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
	struct capture_plan *plan = group;
	if (parse_time(value, &plan->duration_ns))
		return NULL;
	return error_new(ERROR_USAGE, "expected a time such as 10, 0.5s, 250ms or 5m, not '%s'",
			 value);
}

static struct pdata_error *set_delay(void *group, const char *value)
{
	struct capture_plan *plan = group;
	plan->delay_ms = 0;
	plan->starts_paused = strcmp(value, "-1") == 0;
	if (plan->starts_paused || parse_number(value, &plan->delay_ms))
		return NULL;
	return error_new(ERROR_USAGE, "-D takes milliseconds, or -1, not '%s'", value);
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
	struct capture_plan *plan = group;
	plan->switching.enabled = true;
	AUTO_FREE char *words = strdup(value);
	if (!words)
		return error_no_memory();
	for (char *rest = words, *word; (word = strsep(&rest, ","));)
		if (!parse_switch_point(word, &plan->switching))
			return error_new(
				ERROR_USAGE,
				"expected signal, a size such as 100M or a time such as 30s, not '%s'",
				word);
	return NULL;
}

static struct pdata_error *set_snapshots(void *group, const char *value)
{
	__auto_type snapshots = &((struct capture_plan *)group)->capture.snapshots;
	snapshots->enabled = true;
	snapshots->at_exit = *value == 'e';
	const char *size = value + snapshots->at_exit;
	snapshots->size = strtoull(size, NULL, 10);
	if (*size && (!snapshots->size || size[strspn(size, "0123456789")]))
		return error_new(ERROR_USAGE, "'%s' is not e, a number of bytes, or both", value);
	return NULL;
}

#define MEMBER(name) offsetof(struct capture_plan, name)

const struct option_spec capture_output_options[] = {
	{"output", 'o', OPTION_PATH, MEMBER(recorder.path), "FILE",
	 "Write here, or with - to a pipe (default: perf.data)"},
	{"compression-level", 'z', OPTION_CUSTOM, 0, "LEVEL", "Compress the records with zstd",
	 set_level, "1"},
	{"no-code", 0, OPTION_FLAG, MEMBER(recorder.no_code), NULL, "Embed names, but no code"},
	{"no-embed", 0, OPTION_FLAG, MEMBER(recorder.no_embed), NULL,
	 "Embed neither names nor code"},
	{"delay", 'D', OPTION_CUSTOM, 0, "MS",
	 "Start to sample after this many milliseconds; with -1, when --control says so",
	 set_delay},
	{"control", 0, OPTION_TEXT, MEMBER(control), "fifo:PATH[,ACK]|fd:N[,ACK]",
	 "Take the commands enable, disable, snapshot, stop, evlist and ping from here, and answer each on ACK"},
	{"duration", 0, OPTION_CUSTOM, 0, "TIME", "Stop after this long, such as 10 or 5m",
	 set_duration},
	{"max-size", 0, OPTION_SIZE, MEMBER(max_size), "SIZE",
	 "Stop once the records are this large"},
	{"switch-output", 0, OPTION_CUSTOM, 0, "WHEN",
	 "Start a new file on SIGUSR2, and at a size or time such as 1G or 30s", set_switching,
	 "signal"},
	{"switch-max-files", 0, OPTION_NUMBER, MEMBER(switching.most_files), "N",
	 "Keep only the newest N of those files"},
	{"overwrite", 0, OPTION_FLAG, MEMBER(capture.overwrite), NULL,
	 "Keep the newest samples in memory, and write them on SIGUSR2 and at the end"},
	{"snapshot", 'S', OPTION_CUSTOM, 0, "[e][BYTES]",
	 "Keep the newest hardware trace in memory, and write it on SIGUSR2; with e, also at the end",
	 set_snapshots, ""},
	{"buildid-mmap", 0, OPTION_IGNORED, 0, NULL, "Accepted: maps always have build ids"},
	{"no-buildid", 'B', OPTION_IGNORED, 0, NULL, "Accepted; see --no-embed"},
	{"no-buildid-cache", 'N', OPTION_IGNORED, 0, NULL, "Accepted: there is no such cache"},
	{0},
};

const struct option_spec capture_wait_options[] = {
	{"off-cpu", 0, OPTION_FLAG, MEMBER(off_cpu), NULL,
	 "Also record where and how long threads wait, for report --off-cpu and --wall; implies -g"},
	{0},
};

void capture_plan_release(void *settings)
{
	struct capture_plan *plan = settings;
	capture_settings_deinit(&plan->capture);
}

static struct pdata_error *insert_events(struct capture_settings *settings, size_t index,
					 const struct event_argument *events)
{
	for (; events && events->text; events++, index++) {
		TRY(vector_append(&settings->events, *events));
		struct event_argument *at = &settings->events.items[index];
		memmove(at + 1, at, (settings->events.count - 1 - index) * sizeof(*at));
		*at = *events;
	}
	return NULL;
}

struct pdata_error *capture_plan_complete(struct capture_plan *plan,
					  const struct event_argument *events)
{
	if (plan->switching.most_files && !plan->switching.enabled)
		return error_new(ERROR_USAGE, "--switch-max-files needs --switch-output");
	if (plan->starts_paused && !plan->control)
		return error_new(ERROR_USAGE,
				 "-D -1 needs --control, or sampling would never begin");
	struct capture_settings *settings = &plan->capture;
	const struct event_argument *waits = NULL;
	if (plan->off_cpu)
		TRY(off_cpu_choose_events(settings, &waits));
	if (waits != events)
		TRY(insert_events(settings, settings->events.count, waits));
	TRY(insert_events(settings, 0, events));
	plan->recorder.path = plan->recorder.path ?: "perf.data";
	settings->starts_late = plan->delay_ms || plan->starts_paused;
	settings->no_kernel_code = plan->recorder.no_code || plan->recorder.no_embed;
	settings->keeps_stdout = destination_is_stdout(plan->recorder.path);
	return NULL;
}
