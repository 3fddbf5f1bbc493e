// pdata dump: the file as it is.
#include <strings.h>

#include "tools/cli/dumping.h"

static const char *without_prefix(const char *word, const char *prefix)
{
	return strncasecmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : word;
}

static bool parse_type(const char *word, uint32_t *ret)
{
	word = without_prefix(word, "PERF_RECORD_");
	for (*ret = 0; *ret < 2 * RECORD_FIRST_USER_TYPE; ++*ret) {
		const char *name = record_type_name(*ret);
		if (name && (strcasecmp(word, name) == 0 ||
			     strcasecmp(word, without_prefix(name, "HEADER_")) == 0))
			return true;
	}
	word = without_prefix(word, "TYPE_");
	char *end;
	unsigned long long number = strtoull(word, &end, 10);
	*ret = number;
	return end != word && !*end && number <= UINT32_MAX;
}

static struct pdata_error *parse_types(void *group, const char *value)
{
	struct dump_settings *settings = group;
	AUTO_FREE char *words = strdup(value);
	if (!words)
		return error_no_memory();
	for (char *rest = words, *word; (word = strsep(&rest, ","));) {
		uint32_t type;
		if (!parse_type(word, &type))
			return error_remedy(
				error_new(ERROR_USAGE, "'%s' is not a record type", word),
				"Give a name such as SAMPLE or MMAP2, or a number; "
				"`pdata dump --stats` lists those of a recording.");
		TRY(table_set(&settings->types, type, 1));
	}
	return NULL;
}

static void release(void *settings)
{
	table_deinit(&((struct dump_settings *)settings)->types);
}

static struct pdata_error *run(void *opaque, struct invocation *invocation)
{
	struct dump_settings *settings = opaque;
	if (settings->header && settings->stats)
		return error_new(ERROR_USAGE, "--header and --stats cannot be combined");
	TRY(input_from_operand(&settings->input, invocation));
	return dump_run(settings, invocation);
}

#define AT(member) offsetof(struct dump_settings, member)

static const struct option_spec options[] = {
	{"header", 0, OPTION_FLAG, AT(header), NULL,
	 "Only the container, events, features and sections"},
	{"header-only", 0, OPTION_FLAG, AT(header), NULL, "The same, as perf spells it"},
	{"stats", 0, OPTION_FLAG, AT(stats), NULL, "Count the records by type"},
	{"type", 0, OPTION_CUSTOM, 0, "TYPE,...", "Only records of these types", parse_types},
	{"aux", 0, OPTION_FLAG, AT(aux), NULL, "List the packets of Intel PT traces"},
	{"json", 0, OPTION_FLAG, AT(json), NULL, "Write JSON, one object per line"},
	{0},
};

const struct command dump_command = {
	.name = "dump",
	.summary = "Show a recording as it is, field by field",
	.operands = "[FILE]",
	.description =
		"Shows the header, the events, the features and then every record in file order, "
		"one to a line, after its offset. The records inside a compressed record follow it. "
		"What is unknown is shown as bytes. -v shows all bytes, BTF types, BPF lines, "
		"tracepoint formats and embedded objects.\n\n"
		"With --json, --type or a selection only records are shown.",
	.groups = (const struct option_group[]){{"Output", options, 0},
						INPUT_GROUP(struct dump_settings),
						SELECTION_GROUP(struct dump_settings),
						{0}},
	.examples =
		(const struct example[]){
			{"What was recorded, and where", "pdata dump --header"},
			{"What the file is made of", "pdata dump --stats"},
			{"The maps of one process", "pdata dump --type MMAP2 --pid 1234"},
			{"Every sampled address", "pdata dump --json --type SAMPLE | jq -r .ip"},
			{0}},
	.settings_size = sizeof(struct dump_settings),
	.release = release,
	.run = run,
};
