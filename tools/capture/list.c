// pdata list
#include "tools/cli/command.h"
#include "tools/live/events/listing.h"

struct settings {
	bool json;
};

static const struct option_spec options[] = {
	{"json", 'j', OPTION_FLAG, offsetof(struct settings, json), NULL, "Print JSON"},
	{0},
};

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	const struct settings *settings = context;
	return events_print_listing(invocation->operands, settings->json);
}

const struct command list_command = {
	.name = "list",
	.summary = "List the events that this machine can capture",
	.operands = "[KIND | WORD | GLOB]...",
	.description =
		"Prints each event as `pdata capture -e` takes it, and its kind. Operands choose the "
		"events whose names hold a word or match a glob, or those of a kind: hardware (hw), "
		"software (sw), cache, pmu, tracer, breakpoint, probe or tracepoint.",
	.groups = (const struct option_group[]){{"Output", options}, {0}},
	.examples =
		(const struct example[]){
			{"List all the events", "pdata list"},
			{"List the software events and the scheduler's tracepoints",
			 "pdata list sw 'sched:*'"},
			{0},
		},
	.settings_size = sizeof(struct settings),
	.run = run,
};
