#include "format/text/text.h"
#include "tools/cli/protection.h"
#include "tools/extract/extract.h"
#include "tools/output/console.h"

struct extract_settings {
	struct input_settings input;
	const char *output;
};

static const struct option_spec output_options[] = {
	{"output", 'o', OPTION_PATH, offsetof(struct extract_settings, output), "DIR",
	 "Put the files in this folder, which is made if need be"},
	{0},
};

const char *extraction_name(struct extraction *extraction, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	extraction->name.size = 0;
	buffer_vprintf(&extraction->name, format, arguments);
	va_end(arguments);
	return buffer_string(&extraction->name);
}

struct pdata_error *extraction_skip(struct pdata_error *error)
{
	if (!error || (error->code != ERROR_FORMAT && error->code != ERROR_LIMIT))
		return error;
	console_warn("skipped a file: %s", error->message);
	error_destroy(error);
	return NULL;
}

static void extraction_deinit(struct extraction *extraction)
{
	buffer_deinit(&extraction->name);
	folder_deinit(&extraction->folder);
	input_deinit(&extraction->input);
}

static void tell_use(struct extraction *extraction, const char *input)
{
	const char *folder = extraction->folder.path;
	size_t files = extraction->folder.written.keys.count;
	if (!files) {
		console_note("%s embeds nothing to extract; `pdata archive` adds names and code",
			     input);
		return;
	}
	console_note("wrote %zu file%s to %s", files, plural(files), folder);
	const char *kallsyms =
		extraction->has_kallsyms
			? extraction_name(extraction, " --kallsyms %s/kallsyms", folder)
			: "";
	if (extraction->has_elf || extraction->has_kallsyms)
		console_note("stock perf reads them with: perf report -i %s --symfs %s%s", input,
			     folder, kallsyms);
	if (extraction->has_jit_maps)
		console_note("perf looks for JIT names only in /tmp; copy %s/tmp/perf-*.map there",
			     folder);
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct extract_settings *settings = context;
	TRY(input_from_operand(&settings->input, invocation));
	if (!settings->output || !strcmp(settings->output, "-")) {
		return error_remedy(error_new(ERROR_USAGE, "extract needs a folder"),
				    "Name one with -o DIR.");
	}
	settings->input.objects.file_only = true;

	protection_expect_replacement();
	AUTO(extraction_deinit) struct extraction extraction = {.folder.fd = -1};
	TRY(input_open_replay(&extraction.input, &settings->input));
	TRY(folder_open(&extraction.folder, settings->output));
	TRY(extract_objects(&extraction));
	TRY(extract_blobs(&extraction));
	TRY(buffer_check(&extraction.name));
	tell_use(&extraction, input_path(&settings->input));
	return input_finish(&extraction.input, invocation);
}

const struct command extract_command = {
	.name = "extract",
	.summary = "Write what a recording embeds as ordinary files",
	.operands = "[FILE]",
	.description =
		"Writes each embedded object as an ELF file under its recorded path, with the "
		"kernel's names in kallsyms, so that stock perf names the samples too. BPF code goes "
		"to bpf/, BTF to btf/, hardware traces to aux/, and kernel and JIT code to code/."
		"\n\n"
		"Nothing is written outside the folder, whatever names the recording holds.",
	.groups = (const struct option_group[]){{"Output", output_options},
						INPUT_GROUP(struct extract_settings),
						{0}},
	.examples = (const struct example[]){{"Give stock perf the names in an archive",
					      "pdata extract report.data -o objects"},
					     {0}},
	.settings_size = sizeof(struct extract_settings),
	.run = run,
};
