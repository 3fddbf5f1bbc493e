// pdata repair: all that is whole in a damaged recording, as a file that perf opens.
#include <inttypes.h>

#include "samples/rewrite/mend.h"
#include "tools/cli/rewriting.h"
#include "tools/output/console.h"

struct repair_settings {
	struct input_settings input;
	const char *output;
};

struct kept {
	uint64_t records, samples;
};

static struct pdata_error *count(void *context, const struct record **record)
{
	struct kept *kept = context;
	kept->records++;
	kept->samples += (*record)->type == RECORD_SAMPLE;
	return NULL;
}

static struct pdata_error *run(void *opaque, struct invocation *invocation)
{
	struct repair_settings *settings = opaque;
	TRY(input_from_operand(&settings->input, invocation));
	TRY(input_protect(&settings->input, settings->output));
	AUTO(input_deinit) struct input input = {0};
	TRY(input_open(&input, &settings->input, &(struct reader_options){.rewindable = true}));

	AUTO(recording_deinit) struct recording mended = {0};
	AUTO(warnings_deinit) struct warnings warnings = {0};
	TRY(rewrite_prepare(input.reader, console_progress, &mended));
	TRY(mend_features(&mended, &warnings));
	struct kept kept = {0};
	struct rewrite_options options = rewrite_options_like(input.reader, &mended);
	options.edit = count;
	options.context = &kept;
	options.warnings = &warnings;
	TRY(rewrite_to_path(input.reader, &mended, settings->output, options));

	bool was_damaged = input_warn_of_faults(&input);
	console_note("%s: kept %" PRIu64 " records, of which %" PRIu64 " are samples%s",
		     settings->output, kept.records, kept.samples,
		     was_damaged ? "" : "; the input was not damaged");
	return NULL;
}

static const struct option_spec options[] = {
	{"output", 'o', OPTION_PATH, offsetof(struct repair_settings, output), "FILE",
	 "Where to write the repaired recording"},
	{0},
};

const struct command repair_command = {
	.name = "repair",
	.summary = "Turn a damaged or unfinished recording into one that perf opens",
	.operands = "[FILE]",
	.description =
		"Keeps every whole record and feature of a recording whose recorder was killed, or "
		"that was cut or damaged, and rebuilds the features that perf needs. A tracepoint "
		"whose format is lost gets a marked stand-in.\n\n"
		"pdata's own commands need no repair: they read what is whole and exit with 3.",
	.groups = (const struct option_group[]){{"Output", options, 0},
						INPUT_GROUP(struct repair_settings),
						{0}},
	.examples = (const struct example[]){{"After perf record was killed",
					      "pdata repair perf.data -o whole.data"},
					     {0}},
	.settings_size = sizeof(struct repair_settings),
	.run = run,
};
