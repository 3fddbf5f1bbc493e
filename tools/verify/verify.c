// pdata verify: is a recording whole, what can it explain unaided, and what does it disclose?
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/verify/checks.h"
#include "tools/cli/input.h"
#include "tools/output/console.h"
#include "tools/output/coverage.h"
#include "tools/output/warnings.h"
#include "tools/verify/disclosure.h"
#include "tools/verify/summary.h"

struct verify_settings {
	struct input_settings input;
	bool json, summary;
};

static const struct {
	const char *word, *sentence;
} coverages[] = {
	[CHECKSUMS_NONE] = {"none", "none; only the structure was checked"},
	[CHECKSUMS_SECTIONS] = {"sections", "only of pdata's sections"},
	[CHECKSUMS_ALL] = {"all", "of every byte"},
};

// What a recording can explain unaided, and what it gives away.
struct contents {
	struct profile profile;
	struct coverage coverage;
	struct caveats caveats;
	struct disclosure disclosure;
};

static void contents_deinit(struct contents *contents)
{
	disclosure_deinit(&contents->disclosure);
	coverage_deinit(&contents->coverage);
	caveats_deinit(&contents->caveats);
	profile_deinit(&contents->profile);
}

static struct pdata_error *contents_measure(struct contents *contents, struct input *input,
					    const struct input_settings *settings)
{
	TRY(disclosure_measure(&contents->disclosure, input->reader));

	struct replay_options options = input_replay_options(settings, input->reader);
	options.objects = (struct object_options){.file_only = true};
	TRY(reader_rewind(input->reader));
	TRY(replay_open(input->reader, &options, &input->replay));
	TRY(profile_build(&contents->profile, input->replay,
			  &(struct profile_options){.stacks = true, .merge_threads = true}));
	TRY(coverage_measure(&contents->coverage, &contents->profile, true));
	return caveats_add_profile(&contents->caveats, &contents->profile);
}

static const char *status_of(const struct reader *reader)
{
	if (reader_container(reader)->unfinished)
		return "unfinished";
	return reader_faults(reader)->total ? "damaged" : "whole";
}

static void print_faults(const struct faults *faults, struct buffer *out)
{
	buffer_put_string(out, "\nFaults\n");
	vector_for_each(fault, &faults->kept) {
		buffer_put_string(out, "  ");
		text_safe_string(out, fault->message);
		buffer_put_byte(out, '\n');
	}
	if (faults->total > faults->kept.count)
		buffer_printf(out, "  and %" PRIu64 " more\n", faults->total - faults->kept.count);
	buffer_put_string(out, "  `pdata repair -o FILE` keeps all that is whole.\n");
}

static void print_text(struct reader *reader, const struct findings *findings,
		       struct contents *contents, struct buffer *out)
{
	const struct faults *faults = reader_faults(reader);
	text_safe_string(out, reader_recording(reader)->name);
	buffer_put_string(out, " is ");
	console_style(out, faults->total ? STYLE_RED : STYLE_GREEN);
	buffer_put_string(out, status_of(reader));
	console_style(out, STYLE_PLAIN);
	buffer_printf(out, "\n  Records: %" PRIu64 ", of which %" PRIu64 " are samples\n",
		      findings->records, findings->samples);
	buffer_printf(out, "  Checksums: %s\n", coverages[findings->checksums].sentence);
	if (faults->total)
		print_faults(faults, out);
	buffer_put_byte(out, '\n');
	coverage_print(&contents->coverage, out);
	coverage_print_gaps(&contents->coverage, out);
	caveats_print(&contents->caveats, "\nWarnings, when it is read with nothing else:", out);
	buffer_put_byte(out, '\n');
	disclosure_print(&contents->disclosure, out);
}

static void print_json(struct reader *reader, const struct findings *findings,
		       struct contents *contents, struct buffer *out)
{
	const struct faults *faults = reader_faults(reader);
	struct json json = {.out = out};
	json_open_object(&json, NULL);
	json_string(&json, "file", reader_recording(reader)->name);
	json_string(&json, "status", status_of(reader));
	json_unsigned(&json, "records", findings->records);
	json_unsigned(&json, "samples", findings->samples);
	json_string(&json, "checksums", coverages[findings->checksums].word);
	json_unsigned(&json, "fault_count", faults->total);
	json_open_array(&json, "faults");
	vector_for_each(fault, &faults->kept) {
		json_open_object(&json, NULL);
		json_unsigned(&json, "offset", fault->offset);
		json_string(&json, "message", fault->message);
		json_close_object(&json);
	}
	json_close_array(&json);
	coverage_print_json(&contents->coverage, &json);
	caveats_json(&contents->caveats, &json);
	disclosure_print_json(&contents->disclosure, &json);
	json_close_object(&json);
	json_end_line(&json);
}

static struct pdata_error *run(void *opaque, struct invocation *invocation)
{
	struct verify_settings *settings = opaque;
	if (settings->json && settings->summary)
		return error_new(ERROR_USAGE, "--json and --summary cannot be combined");
	TRY(input_from_operand(&settings->input, invocation));
	AUTO(input_deinit) struct input input = {0};
	TRY(input_open(&input, &settings->input, &(struct reader_options){.rewindable = true}));

	struct findings findings;
	AUTO(contents_deinit) struct contents contents = {0};
	TRY(checks_run(input.reader, console_progress, &findings));
	TRY(contents_measure(&contents, &input, &settings->input));
	if (settings->summary) {
		TRY(summary_print(&contents.profile, &contents.coverage, status_of(input.reader),
				  console_output()));
		return input_finish(&input, invocation);
	}
	(settings->json ? print_json : print_text)(input.reader, &findings, &contents,
						   console_output());
	if (reader_faults(input.reader)->total)
		invocation->status = STATUS_DAMAGED;
	return NULL;
}

static const struct option_spec options[] = {
	{"json", 0, OPTION_FLAG, offsetof(struct verify_settings, json), NULL, "Write JSON"},
	{"summary", 0, OPTION_FLAG, offsetof(struct verify_settings, summary), NULL,
	 "Write a block of Markdown for a bug report"},
	{0},
};

const struct command verify_command = {
	.name = "verify",
	.summary = "Check a recording, and say what it explains unaided and what it discloses",
	.operands = "[FILE]",
	.description =
		"Decodes every record, feature and section, compares the checksums of a file that "
		"pdata wrote, and gives the offset and cause of each fault. The exit status is 3 if "
		"there is one. A file that perf inject rewrote is not damaged.\n\n"
		"Then it says how many samples have names and code in the file itself, and what a "
		"stranger could learn from it.",
	.groups = (const struct option_group[]){{"Output", options, 0},
						INPUT_GROUP(struct verify_settings),
						{0}},
	.examples = (const struct example[]){{"Before attaching a file", "pdata verify bug.data"},
					     {"Describe it for the report",
					      "pdata verify --summary bug.data"},
					     {0}},
	.settings_size = sizeof(struct verify_settings),
	.run = run,
};
