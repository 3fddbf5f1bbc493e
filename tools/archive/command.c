#include <strings.h>

#include "samples/query/condition.h"
#include "tools/archive/archive.h"

enum {
	HIGHEST_LEVEL = 19,
};

#define AT(member) offsetof(struct archive_settings, member)

static const struct option_spec output_options[] = {
	{"output", 'o', OPTION_PATH, AT(output), "FILE", "Write the archive here"},
	{"with-source", 0, OPTION_FLAG, AT(with_source), NULL,
	 "Add the source lines that annotate shows"},
	{"unwind", 0, OPTION_FLAG, AT(unwind), NULL, "Replace saved stacks by call chains"},
	{"no-code", 0, OPTION_FLAG, AT(no_code), NULL,
	 "Add no machine code; with --redact, also remove what there is"},
	{"note", 0, OPTION_TEXT, AT(note), "TEXT", "Keep a description in the file"},
	{"compression-level", 'z', OPTION_NUMBER, AT(level), "N",
	 "The zstd level of the records, from 0 (none) to 19; 6 by default", .implied = "6"},
	{0},
};

// Trackers state their limits in powers of ten, which are also the safer guess.
static struct pdata_error *parse_max_size(void *group, const char *value)
{
	static const struct {
		const char *name;
		double bytes;
	} units[] = {{"", 1},	      {"B", 1},	   {"K", 1e3},	   {"KB", 1e3},
		     {"KiB", 0x1p10}, {"M", 1e6},  {"MB", 1e6},	   {"MiB", 0x1p20},
		     {"G", 1e9},      {"GB", 1e9}, {"GiB", 0x1p30}};
	char *unit;
	double number = strtod(value, &unit);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double bytes = number * units[i].bytes;
		if (strcasecmp(unit, units[i].name) == 0 && bytes >= 1 && bytes < 0x1p63) {
			((struct archive_settings *)group)->max_size = (uint64_t)bytes;
			return NULL;
		}
	}
	return error_new(ERROR_USAGE, "'%s' is no size, as 25M or 100K is", value);
}

static struct pdata_error *parse_quantum(void *group, const char *value)
{
	uint64_t *quantum = &((struct archive_settings *)group)->time_quantum;
	if (duration_parse(span_of_string(value), NSEC_PER_SEC, quantum) && *quantum)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is no length of time, as 100ms or 2s is", value);
}

static const struct option_spec size_options[] = {
	{"merge", 0, OPTION_FLAG, AT(merge), NULL,
	 "Make one of the samples that differ only in time and period"},
	{"time-quantum", 0, OPTION_CUSTOM, 0, "TIME",
	 "Merge, but only within slices this long, so that a timeline is left", parse_quantum},
	{"max-size", 0, OPTION_CUSTOM, 0, "SIZE",
	 "Give up as little as will fit this size, such as 25M (25,000,000 bytes) or 100K",
	 parse_max_size},
	{0},
};

static const struct option_spec redaction_options[] = {
	{"redact", 0, OPTION_FLAG, AT(redact), NULL, "Remove what a stranger should not get"},
	{"no-process-names", 0, OPTION_FLAG, AT(no_process_names), NULL,
	 "Redact, and replace the names of processes by numbers"},
	{"no-symbol-names", 0, OPTION_FLAG, AT(no_symbol_names), NULL,
	 "Redact, and replace the names of functions and files by numbers"},
	{0},
};

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct archive_settings *settings = context;
	TRY(input_from_operand(&settings->input, invocation));
	settings->redact |= settings->no_process_names || settings->no_symbol_names;
	settings->merge |= settings->time_quantum != 0;
	if (settings->level != LEVEL_UNSET && settings->level > HIGHEST_LEVEL)
		return error_new(ERROR_USAGE, "the compression level goes up to %d", HIGHEST_LEVEL);
	if (settings->redact && settings->with_source) {
		return error_remedy(error_new(ERROR_USAGE,
					      "redaction removes the text that --with-source adds"),
				    "Leave out one of the two.");
	}
	TRY(input_protect(&settings->input, settings->output));
	return archive_make(settings, invocation);
}

const struct command archive_command = {
	.name = "archive",
	.summary = "Make a recording self-contained and small, for a bug report",
	.operands = "[FILE]",
	.description =
		"Writes one compressed, checksummed perf.data that needs nothing else: it holds the "
		"names of every frame, the code of every sampled function, lines, inline frames and "
		"unwind rows. Binaries that were replaced or are in a container are found while a "
		"process still maps them. The running kernel is read only if it is the boot that "
		"was recorded. Archiving an archive adds what was missing and removes nothing. A selection keeps only its samples, as in convert.\n\n"
		"--redact keeps only what is known to be safe. The host name, command lines, "
		"folders in paths, registers, stack bytes, the free text and pointers in payloads, cgroups, namespaces, source "
		"text and the real address layout all go. The profile stays the same.\n\n"
		"--merge keeps the profile by period exact, and the counts of samples. --max-size gives up, in this order and only as far as it must: saved stacks for call chains, fine time, the code and lines of cold functions, and samples, evenly and with the totals kept. It says what went and how far a share may be off, and the file records that.",
	.groups = (const struct option_group[]){{"Output", output_options},
						{"Size", size_options},
						{"Redaction", redaction_options},
						INPUT_GROUP(struct archive_settings),
						SELECTION_GROUP(struct archive_settings),
						LOOKUP_GROUP(struct archive_settings),
						{0}},
	.examples = (const struct example[]){{"Make perf.data explain itself anywhere",
					      "pdata archive -o report.data"},
					     {"Make a file fit for a public bug tracker",
					      "pdata archive --redact --note 'slow since 2.4' -o "
					      "report.data"},
					     {"Fit a limit on attachments",
					      "pdata archive --max-size 5M -o report.data"},
					     {0}},
	.settings_size = sizeof(struct archive_settings),
	.defaults = &(const struct archive_settings){.level = LEVEL_UNSET},
	.run = run,
};
