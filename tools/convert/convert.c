// pdata convert: the same recording in another container.
#include <unistd.h>

#include "format/sections/redaction.h"
#include "samples/rewrite/downgrade.h"
#include "samples/rewrite/mend.h"
#include "samples/rewrite/swap.h"
#include "tools/cli/rewriting.h"
#include "tools/output/console.h"

enum {
	ORDER_UNCHANGED = -1,
	HIGHEST_LEVEL = 22,
};

#define LEVEL_UNCHANGED UINT64_MAX

struct convert_settings {
	struct input_settings input;
	const char *output, *for_perf;
	bool pipe, no_compress;
	uint64_t level; // 0 for none.
	int order;	// An enum byte_order, or ORDER_UNCHANGED.
};

// Each step that is asked for makes a recording of its own from the one before.
struct conversion {
	struct record_filter filter;
	struct cut cut;
	struct warnings warnings;
	struct downgrader downgrader;
	struct swapper swapper;
	struct recording copy, older, swapped;
};

static void conversion_deinit(struct conversion *conversion)
{
	record_filter_deinit(&conversion->filter);
	warnings_deinit(&conversion->warnings);
	downgrader_deinit(&conversion->downgrader);
	swapper_deinit(&conversion->swapper);
	recording_deinit(&conversion->copy);
	recording_deinit(&conversion->older);
	recording_deinit(&conversion->swapped);
}

static struct pdata_error *edit(void *context, const struct record **record)
{
	struct conversion *conversion = context;
	if (conversion->downgrader.from)
		TRY(downgrade_record(&conversion->downgrader, record));
	if (*record && conversion->swapper.from)
		TRY(swap_record(&conversion->swapper, record));
	return NULL;
}

static struct pdata_error *plan(struct conversion *conversion, struct reader *reader,
				const struct convert_settings *settings, struct recording **ret)
{
	conversion->downgrader.warnings = conversion->swapper.warnings = &conversion->warnings;
	TRY(rewrite_prepare(reader, console_progress, &conversion->copy));
	*ret = &conversion->copy;
	if (settings->for_perf || redaction_removed(*ret))
		TRY(mend_bare_tracepoints(*ret, &conversion->warnings));
	TRY(record_filter_init(&conversion->filter, reader, &settings->input));
	conversion->cut = cut_of_filter(&conversion->filter);
	bool has_samples = true;
	if (conversion->filter.active)
		TRY(cut_measure(&conversion->cut, reader, *ret, &has_samples));
	if (!has_samples)
		console_warn("no sample matches the selection");
	if (settings->for_perf) {
		conversion->downgrader.from = *ret;
		*ret = &conversion->older;
		TRY(downgrade_recording(&conversion->downgrader, reader, *ret));
	}
	if (settings->order != ORDER_UNCHANGED && settings->order != (int)(*ret)->order) {
		conversion->swapper.from = *ret;
		*ret = &conversion->swapped;
		TRY(swap_recording(&conversion->swapper, *ret));
		TRY(mend_host_name(*ret));
	}
	return NULL;
}

static struct rewrite_options choose_options(struct conversion *conversion, struct reader *reader,
					     const struct convert_settings *settings)
{
	struct rewrite_options options = rewrite_options_like(reader, &conversion->copy);
	options.writer.pipe = settings->pipe;
	if (settings->for_perf)
		options.writer.pipe_attr_size =
			perf_release_attr_size(conversion->downgrader.release);
	options.writer.threads = input_threads(&settings->input);
	options.cut = conversion->cut;
	options.warnings = &conversion->warnings;
	if (conversion->downgrader.from || conversion->swapper.from) {
		options.edit = edit;
		options.context = conversion;
	}
	if (settings->level != LEVEL_UNCHANGED)
		options.writer.level = (int)settings->level;
	else if (settings->no_compress || settings->for_perf) // Many a perf is built without zstd.
		options.writer.level = 0;
	else if (!options.edit && !options.cut.takes)
		options.verbatim = true;
	return options;
}

static struct pdata_error *check(const struct convert_settings *settings)
{
	uint64_t level = settings->level == LEVEL_UNCHANGED ? 0 : settings->level;
	if (level && settings->no_compress)
		return error_new(ERROR_USAGE, "-z and --no-compress cannot be combined");
	if (level > HIGHEST_LEVEL)
		return error_new(ERROR_USAGE, "the compression level goes up to %d", HIGHEST_LEVEL);
	return input_protect(&settings->input, settings->output);
}

static void warn_of_kcore(const char *folder)
{
	AUTO(buffer_deinit) struct buffer path = {0};
	buffer_printf(&path, "%s/kcore_dir", folder ? folder : "");
	if (folder && access(buffer_string(&path), F_OK) == 0)
		console_warn(
			"%s is left behind; `pdata archive` embeds what the samples need of it",
			buffer_string(&path));
}

static struct pdata_error *run(void *opaque, struct invocation *invocation)
{
	struct convert_settings *settings = opaque;
	AUTO(input_deinit) struct input input = {0};
	AUTO(conversion_deinit) struct conversion conversion = {0};
	TRY(input_from_operand(&settings->input, invocation));
	TRY(check(settings));
	if (settings->for_perf)
		TRY(perf_release_parse(settings->for_perf, &conversion.downgrader.release));
	TRY(input_open(&input, &settings->input, &(struct reader_options){.rewindable = true}));

	struct recording *recording;
	TRY(plan(&conversion, input.reader, settings, &recording));
	struct rewrite_options options = choose_options(&conversion, input.reader, settings);
	TRY(rewrite_to_path(input.reader, recording, settings->output, options));
	warn_of_kcore(reader_container(input.reader)->folder);
	return input_finish(&input, invocation);
}

#define AT(member) offsetof(struct convert_settings, member)

static const struct option_spec options[] = {
	{"output", 'o', OPTION_PATH, AT(output), "FILE", "Where to write; - is standard output"},
	{"pipe", 0, OPTION_FLAG, AT(pipe), NULL, "Write the form that perf uses in pipes"},
	{"compression-level", 'z', OPTION_NUMBER, AT(level), "N",
	 "Compress the records with zstd, at level 3 or N; 0 is none", .implied = "3"},
	{"no-compress", 0, OPTION_FLAG, AT(no_compress), NULL, "Write the records uncompressed"},
	{"endian", 0, OPTION_CHOICE, AT(order), "little|big", "The byte order to write"},
	{"for-perf", 0, OPTION_TEXT, AT(for_perf), "VERSION",
	 "Make it open in this version of perf, and list what had to go"},
	{0},
};

const struct command convert_command = {
	.name = "convert",
	.summary = "Rewrite a recording in another form, or cut a part out of it",
	.operands = "[FILE]",
	.description =
		"Writes one file with the same records, features and sections, unknown ones "
		"included. Compression and byte order stay as they are unless an option changes "
		"them. Standard output always gets the pipe form.\n\n"
		"A selection keeps the chosen samples and all the records that describe processes "
		"and code.",
	.groups = (const struct option_group[]){{"Output", options, 0},
						INPUT_GROUP(struct convert_settings),
						SELECTION_GROUP(struct convert_settings),
						{0}},
	.examples =
		(const struct example[]){
			{"Open a new recording in an older perf",
			 "pdata convert --for-perf 6.1 -o old.data"},
			{"Compress", "pdata convert -z -o small.data"},
			{"Keep the last tenth", "pdata convert --time 90%-100% -o end.data"},
			{"Save a pipe as a file",
			 "perf record -o - ./app | pdata convert -i - -o app.data"},
			{0}},
	.settings_size = sizeof(struct convert_settings),
	.defaults = &(const struct convert_settings){.level = LEVEL_UNCHANGED,
						     .order = ORDER_UNCHANGED},
	.run = run,
};
