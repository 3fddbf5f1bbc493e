// pdata dump: the file as it is.
#include <strings.h>

#include "tools/cli/record_filter.h"
#include "tools/dump/dump.h"
#include "tools/dump/dumper.h"
#include "tools/output/console.h"

struct dump_settings {
	struct input_settings input;
	bool header, stats, json, aux;
	struct table types; // Those to show; empty for all.
};

struct dump {
	const struct dump_settings *settings;
	struct reader *reader;
	struct record_filter filter;
	struct dumper dumper;
	struct stats stats;
};

static void dump_deinit(struct dump *dump)
{
	record_filter_deinit(&dump->filter);
	dumper_deinit(&dump->dumper);
	stats_deinit(&dump->stats);
}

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

static struct pdata_error *visit(struct dump *dump, const struct record *record)
{
	const struct dump_settings *settings = dump->settings;
	if (unlikely(record->type == RECORD_AUXTRACE_INFO)) {
		struct cursor c = cursor_over(record_body(record), dump->dumper.recording->order);
		dump->dumper.has_intel_pt = cursor_u32(&c) == AUXTRACE_INTEL_PT;
	}
	if (settings->types.count && !table_find(&settings->types, record->type))
		return NULL;
	if (dump->filter.active) {
		bool taken;
		TRY(record_filter_takes(&dump->filter, record, &taken, &(uint64_t){0}));
		if (!taken)
			return NULL;
	}
	if (settings->stats)
		return stats_add(&dump->stats, record);
	TRY(dumper_spill(&dump->dumper));
	return dump_record(&dump->dumper, record);
}

static struct pdata_error *visit_all(struct dump *dump)
{
	for (;;) {
		const struct record *record;
		TRY(reader_next(dump->reader, &record));
		if (!record)
			return NULL;
		struct pdata_error *error = visit(dump, record);
		if (unlikely(error))
			TRY(reader_tolerate(dump->reader, record->offset, error));
	}
}

static struct pdata_error *dump_all(struct dump *dump)
{
	const struct dump_settings *settings = dump->settings;
	const struct container *container = reader_container(dump->reader);
	if (settings->header) {
		TRY(reader_complete(dump->reader));
		return dump_header(&dump->dumper, container);
	}
	TRY(record_filter_init(&dump->filter, dump->reader, &settings->input));
	bool takes_all = !settings->types.count && !dump->filter.active;
	if (takes_all && !settings->json && !settings->stats)
		TRY(dump_header(&dump->dumper, container));
	TRY(takes_all && settings->stats
		    ? stats_scan(&dump->stats, dump->reader, input_threads(&settings->input))
		    : visit_all(dump));
	if (settings->aux && !settings->stats && !dump->dumper.has_intel_pt)
		console_warn("%s has no Intel PT trace, the only kind that --aux decodes",
			     dump->dumper.recording->name);
	return settings->stats ? stats_print(&dump->stats, &dump->dumper) : NULL;
}

static struct pdata_error *run(void *opaque, struct invocation *invocation)
{
	struct dump_settings *settings = opaque;
	if (settings->header && settings->stats)
		return error_new(ERROR_USAGE, "--header and --stats cannot be combined");
	TRY(input_from_operand(&settings->input, invocation));
	AUTO(input_deinit) struct input input = {0};
	struct reader_options options = {record_filter_rewinds(&settings->input.selection)};
	TRY(input_open(&input, &settings->input, &options));

	console_start_pager();
	AUTO(dump_deinit)
	struct dump dump = {
		.settings = settings,
		.reader = input.reader,
		.dumper = {.listing = listing_to(console_output(), settings->json),
			   .recording = input.recording,
			   .verbose = console_is_verbose(),
			   .aux_packets = settings->aux},
		.stats = {input.recording},
	};
	TRY(dump_all(&dump));
	TRY(dumper_spill(&dump.dumper));
	return input_finish(&input, invocation);
}

struct pdata_error *dump_run(const struct input_settings *input, bool stats, bool json,
			     struct invocation *invocation)
{
	return run(&(struct dump_settings){*input, .stats = stats, .json = json}, invocation);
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
