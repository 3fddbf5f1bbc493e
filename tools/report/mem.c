// pdata mem: where loads and stores found their data, and how long that took.
#include "tools/live/capture/memory.h"
#include "tools/report/report.h"

const struct command mem_command = {
	.name = "mem",
	.summary = "Profile memory accesses",
	.description =
		"Record loads and stores, and then see which caches and variables they wait for.",
	.subcommands =
		(const struct command *const[]){&mem_record_command, &mem_report_command, NULL},
};
