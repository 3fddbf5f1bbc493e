#include "tools/live/capture/memory.h"

#include <inttypes.h>

#include "format/base/arena.h"
#include "samples/memory/access.h"
#include "tools/live/capture/run.h"
#include "tools/live/events/pmu.h"

enum {
	USUAL_LATENCY = 30, // As in perf.
};

struct record_settings {
	struct capture_plan plan;
	int type;
	uint64_t least_latency;
};

// They end with {0}.
struct memory_events {
	VECTOR(struct event_argument) list;
	struct arena arena;
};

static void memory_events_deinit(struct memory_events *events)
{
	vector_deinit(&events->list);
	arena_deinit(&events->arena);
}

static struct pdata_error *add_event(struct memory_events *events, const char *text)
{
	return text ? vector_append(&events->list, (struct event_argument){text})
		    : error_no_memory();
}

static bool has_alias(const struct pmu *pmu, const char *name)
{
	struct host_text terms;
	return pmu_find_alias(pmu, span_of_string(name), &terms);
}

// Intel and POWER have an event for loads and one for stores, on each kind of core.
static struct pdata_error *add_core_events(struct memory_events *events, const struct pmu *pmu,
					   const struct record_settings *settings)
{
	struct arena *arena = &events->arena;
	if (settings->type != TYPE_STORE && has_alias(pmu, "mem-loads"))
		TRY(add_event(events,
			      pmu_term_bits(pmu, "ldlat")
				      ? arena_printf(arena, "%s/mem-loads,ldlat=%" PRIu64 "/P",
						     pmu->name, settings->least_latency)
				      : arena_printf(arena, "%s/mem-loads/", pmu->name)));
	if (settings->type != TYPE_LOAD && has_alias(pmu, "mem-stores"))
		TRY(add_event(events, arena_printf(arena, "%s/mem-stores/P", pmu->name)));
	return NULL;
}

static struct pdata_error *add_spe_event(struct memory_events *events, const struct pmu *pmu,
					 const struct record_settings *settings)
{
	return add_event(events,
			 arena_printf(&events->arena,
				      "%s/load_filter=%d,store_filter=%d,min_latency=%" PRIu64 "/",
				      pmu->name, settings->type != TYPE_STORE,
				      settings->type != TYPE_LOAD,
				      settings->type == TYPE_STORE ? 0 : settings->least_latency));
}

static struct pdata_error *choose_events(struct memory_events *events,
					 const struct record_settings *settings)
{
	AUTO(pmus_deinit) struct pmus pmus = {0};
	TRY(pmus_load(&pmus));
	vector_for_each(pmu, &pmus.all)
		TRY(span_starts_with(span_of_string(pmu->name), span_of_string("arm_spe"))
			    ? add_spe_event(events, pmu, settings)
			    : add_core_events(events, pmu, settings));
	if (events->list.count)
		return NULL;
	if (!pmus_find(&pmus, span_of_string("ibs_op")))
		return error_remedy(
			error_new(
				ERROR_UNSUPPORTED,
				"this machine has no event that samples memory accesses: no mem-loads, ibs_op or arm_spe"),
			"Most virtual machines hide them. Name another event with -e; page-faults "
			"shows the data that is touched for the first time.");
	if (settings->type != TYPE_BOTH)
		return error_remedy(error_new(ERROR_UNSUPPORTED,
					      "AMD's IBS cannot sample only loads or only stores"),
				    "Leave out --type, and give it to `pdata mem report`.");
	return add_event(events, "ibs_op//");
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct record_settings *settings = context;
	struct capture_settings *capture = &settings->plan.capture;
	capture->data_addresses = capture->weights = capture->sample_cpu = true;
	AUTO(memory_events_deinit) struct memory_events events = {0};
	if (!capture->events.count)
		TRY(choose_events(&events, settings));
	else if (settings->type != TYPE_BOTH || settings->least_latency != USUAL_LATENCY)
		return error_new(ERROR_USAGE, "--type and --ldlat choose events, and so does -e");
	TRY(vector_append(&events.list, (struct event_argument){0}));
	return capture_run(&settings->plan, events.list.items, invocation);
}

static const struct option_spec options[] = {
	{"type", 0, OPTION_CHOICE, offsetof(struct record_settings, type), ACCESS_TYPE_WORDS,
	 "Which accesses to sample (default: both)"},
	{"ldlat", 0, OPTION_NUMBER, offsetof(struct record_settings, least_latency), "CYCLES",
	 "On Intel and Arm, sample only loads that take longer than this (default: 30)"},
	{0},
};

static const struct option_group groups[] = {
	{"Memory accesses", options}, CAPTURE_PLAN_GROUPS, {0}};
static const struct record_settings defaults = {.least_latency = USUAL_LATENCY};

#define RECORD_COMMAND(parent) \
	{ \
		.name = parent " record", \
		.summary = "Sample loads and stores, with their addresses and latencies", \
		.operands = "[-- COMMAND...]", \
		.description = \
			"This is `pdata capture -d -W --sample-cpu` with the events that this " \
			"CPU has for memory accesses, unless -e names others.", \
		.groups = groups, \
		.examples = \
			(const struct example[]){ \
				{"One program", "pdata " parent " record -- ./a.out"}, {0}}, \
		.runs_command = true, .settings_size = sizeof(struct record_settings), \
		.defaults = &defaults, .release = capture_plan_release, .run = run, \
	}

const struct command mem_record_command = RECORD_COMMAND("mem");
const struct command c2c_record_command = RECORD_COMMAND("c2c");
