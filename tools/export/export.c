// pdata export: recordings as files for viewers.

#include "samples/export/page.h"
#include "samples/traces/trace_stage.h"
#include "tools/cli/input.h"
#include "tools/export/compilers.h"
#include "tools/output/warnings.h"

enum format_choice {
	FORMAT_UNSET = -1,
	FORMAT_HTML,
	FORMAT_SVG,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_FIREFOX,
	FORMAT_SPEEDSCOPE,
	FORMAT_AUTOFDO,
	FORMAT_LLVM_SAMPLE,
	FORMAT_BOLT,
};

#define FORMAT_NAMES "html|svg|folded|pprof|firefox|speedscope|autofdo|llvm-sample|bolt"

static const struct format {
	const char *extensions[3];
	format_writer *write; // NULL for the page, which needs more than a named profile.
	bool compress;
	binary_profile_writer *write_branches; // For compilers, in place of all else here.
	bool has_timeline;
	struct query query; // What it tells apart.
} formats[] = {
	[FORMAT_HTML] = {{".html", ".htm"}, .query = {.by_thread = true}},
	[FORMAT_SVG] = {{".svg"}, svg_write},
	[FORMAT_FOLDED] = {{".folded", ".collapsed"}, folded_write},
	[FORMAT_PPROF] = {{".pprof", ".pb"},
			  pprof_write,
			  .compress = true,
			  .query = {"cpu", .by_thread = true, .addresses = true, .lines = true,
				    .inlines = true}},
	[FORMAT_FIREFOX] = {{".firefox.json", ".gecko.json"},
			    firefox_write,
			    .has_timeline = true,
			    .query = {.by_thread = true, .slices = FIREFOX_SLICES}},
	[FORMAT_SPEEDSCOPE] = {{".speedscope.json", ".speedscope"},
			       speedscope_write,
			       .has_timeline = true},
	[FORMAT_AUTOFDO] = {.write_branches = autofdo_write},
	[FORMAT_LLVM_SAMPLE] = {.write_branches = llvm_sample_write},
	[FORMAT_BOLT] = {{".fdata"}, .write_branches = bolt_write},
};

struct export_settings {
	struct input_settings input;
	int format;
	const char *output, *title;
	bool inlines, no_inlines, short_names;
	const char *binary;
};

struct job {
	const struct format *format;
	VECTOR(const char *) paths;
	struct result named;
	struct page page;
	struct caveats caveats;
	struct buffer warnings, title, selection;
	uint64_t start, first_time;
	struct outlet outlet;
};

static void job_deinit(struct job *job)
{
	vector_deinit(&job->paths);
	page_deinit(&job->page);
	result_deinit(&job->named);
	caveats_deinit(&job->caveats);
	buffer_deinit(&job->warnings);
	buffer_deinit(&job->title);
	buffer_deinit(&job->selection);
	outlet_deinit(&job->outlet);
}

static const struct format *format_from_name(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		for (const char *const *extension = formats[i].extensions; *extension;
		     extension++) {
			if (has_extension(path, *extension))
				return &formats[i];
		}
	}
	return NULL;
}

static struct pdata_error *list_inputs(struct job *job, const struct export_settings *settings,
				       const struct invocation *invocation)
{
	if (settings->input.path || !invocation->operand_count)
		TRY(vector_append(&job->paths, input_path(&settings->input)));
	for (int i = 0; i < invocation->operand_count; i++)
		TRY(vector_append(&job->paths, invocation->operands[i]));
	vector_for_each(path, &job->paths)
		TRY(input_protect(&(struct input_settings){.path = *path}, settings->output));
	return NULL;
}

// Times and thread ids mean nothing across recordings, and would make memory grow with each.
static void plan(struct job *job, const struct export_settings *settings,
		 const struct invocation *invocation)
{
	const struct format *format = job->format;
	bool is_merge = job->paths.count > 1;
	struct query *query = &job->named.query;
	*query = format->query;
	query->stacks = true;
	query->slices = is_merge ? 0 : query->slices;
	query->by_thread &= !is_merge;
	query->inlines = (query->inlines || settings->inlines) && !settings->no_inlines;
	query->unwound_inlines = !settings->no_inlines;
	query->short_names = settings->short_names;
	job->page = (struct page){.named = &job->named, .recordings_due = job->paths.count};

	if (settings->title)
		buffer_put_string(&job->title, settings->title);
	else if (is_merge)
		buffer_printf(&job->title, "%zu recordings", job->paths.count);
	else
		buffer_put_string(&job->title, basename(invocation->operand_count
								? invocation->operands[0]
								: input_path(&settings->input)));
	selection_describe(&settings->input.selection, &job->selection);
	if (!settings->title)
		buffer_put_span(&job->title, buffer_span(&job->selection));
}

static void note_start(uint64_t *earliest, const struct input *input)
{
	struct clock_data_feature clock;
	if (!feature_decode(input->recording, FEATURE_CLOCK_DATA, &clock))
		return;
	uint64_t first, last;
	replay_time_range(input->replay, &first, &last);
	uint64_t start = clock.wall_ns + (first ? first - clock.clock_ns : 0);
	*earliest = *earliest ? MIN(*earliest, start) : start;
}

static struct pdata_error *add_recording(struct job *job, const struct input_settings *settings,
					 struct invocation *invocation)
{
	AUTO(input_deinit) struct input input = {0};
	TRY(input_open_replay(&input, settings));
	replay_time_range(input.replay, &job->first_time, &(uint64_t){0});
	if (job->named.query.slices == FIREFOX_SLICES && input.recording->derived_events)
		job->named.query.keys = FIREFOX_TIMELINE_KEYS;
	if (job->format->has_timeline && job->paths.count == 1 &&
	    recording_has_calls(input.recording)) {
		job->named.query.keys = FIREFOX_TIMELINE_KEYS;
		job->named.query.by_thread = true;
	}
	TRY(job->format->write ? result_add(&job->named, input.replay, &job->caveats)
			       : page_add(&job->page, input.replay, &job->caveats));
	warnings_add_damage(&job->warnings, input.reader);
	note_start(&job->start, &input);
	return input_finish(&input, invocation);
}

static struct pdata_error *write_result(struct job *job)
{
	caveats_describe(&job->caveats, &job->warnings);
	struct export_source source = {&job->named,
				       buffer_string(&job->title),
				       buffer_string(&job->selection),
				       buffer_span(&job->warnings),
				       job->start,
				       job->first_time};
	TRY(buffer_check(&job->warnings));
	TRY(buffer_check(&job->title));
	TRY(buffer_check(&job->selection));
	if (job->format->write)
		TRY(job->format->write(&source, &job->outlet));
	else
		TRY(page_write(&job->page, &source, &job->outlet));
	return outlet_commit(&job->outlet);
}

static struct pdata_error *export_for_compiler(struct job *job,
					       const struct export_settings *settings,
					       struct invocation *invocation)
{
	if (settings->title || settings->inlines || settings->no_inlines || settings->short_names)
		return error_new(
			ERROR_USAGE,
			"--title, --short-names, --inline and --no-inline are for viewers");
	if (settings->binary)
		TRY(input_protect(&(struct input_settings){.path = settings->binary},
				  settings->output));
	TRY(outlet_open(&job->outlet, settings->output, false));
	struct compiler_export export = {job->format->write_branches,
					 settings->input.selection.dsos, settings->binary,
					 job->paths.items, job->paths.count};
	return compiler_export_run(&export, &settings->input, invocation, &job->outlet);
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	const struct export_settings *settings = context;
	AUTO(job_deinit) struct job job = {0};
	job.format = settings->format == FORMAT_UNSET ? format_from_name(settings->output)
						      : &formats[settings->format];
	if (!job.format)
		return error_remedy(
			error_new(ERROR_USAGE, "the output's name does not tell its format"),
			"Give a name such as -o profile.html, or --format " FORMAT_NAMES ".");
	TRY(list_inputs(&job, settings, invocation));
	if (job.format->write_branches)
		return export_for_compiler(&job, settings, invocation);
	if (settings->binary)
		return error_new(ERROR_USAGE, "--binary is for the compilers' formats");
	plan(&job, settings, invocation);
	TRY(outlet_open(&job.outlet, settings->output, job.format->compress));

	struct input_settings each = settings->input;
	each.stages.itrace.usual = job.format->has_timeline ? ITRACE_TIMELINE : ITRACE_STACKS;
	vector_for_each(path, &job.paths) {
		each.path = *path;
		TRY(add_recording(&job, &each, invocation));
	}
	TRY(caveats_warn(&job.caveats));
	return write_result(&job);
}

#define SETTING(member) offsetof(struct export_settings, member)

static const struct option_spec options[] = {
	{"output", 'o', OPTION_PATH, SETTING(output), "FILE",
	 "Write here instead of to standard output; a name that ends in .gz is compressed"},
	{"format", 0, OPTION_CHOICE, SETTING(format), FORMAT_NAMES,
	 "The format, if the output's name does not tell it"},
	{"title", 0, OPTION_TEXT, SETTING(title), "TEXT", "What viewers call the profile"},
	{"inline", 0, OPTION_FLAG, SETTING(inlines), NULL,
	 "Show inlined calls in every stack, not only in DWARF ones and for pprof"},
	{"no-inline", 0, OPTION_FLAG, SETTING(no_inlines), NULL, "Show no inlined calls"},
	{"short-names", 0, OPTION_FLAG, SETTING(short_names), NULL,
	 "Collapse template arguments in C++ and Rust names"},
	{0},
};

static const struct option_spec compiler_options[] = {
	{"dsos", 'd', OPTION_TEXT, SETTING(input.selection.dsos), "NAME",
	 "The binary to profile (default: the program with the most branches); for a viewer, only samples in these objects"},
	{"binary", 0, OPTION_PATH, SETTING(binary), "FILE",
	 "A copy of that binary, with its symbols and debug information"},
	{0},
};

const struct command export_command = {
	.name = "export",
	.summary = "Write a web page, a flame graph, or a file for a viewer or a compiler",
	.operands = "[FILE]...",
	.description =
		"The format follows from the output's name: .html is one page with a flame graph, "
		"a timeline and annotated code, which needs no network; .svg a flame graph; "
		".folded the stacks that flamegraph.pl reads; .pb.gz or .pprof a pprof profile; "
		".firefox.json a Firefox Profiler file; .speedscope.json a speedscope file.\n\n"
		"Samples are weighted by period, except for the Firefox Profiler, and events are "
		"kept apart. Several recordings are merged by symbol.\n\n"
		"The formats autofdo, llvm-sample and bolt (.fdata) hold the branch stacks of one "
		"binary, for create_gcov, clang -fprofile-sample-use and llvm-bolt.",
	.groups =
		(const struct option_group[]){
			{"Output", options},
			{"For compilers", compiler_options},
			INPUT_GROUP(struct export_settings),
			SELECTION_GROUP(struct export_settings),
			WAIT_GROUP(struct export_settings),
			TRACE_GROUP(struct export_settings),
			LOOKUP_GROUP(struct export_settings),
			{0},
		},
	.examples =
		(const struct example[]){
			{"A page to attach to a bug report", "pdata export -o profile.html"},
			{"A flame graph of one program", "pdata export --comm nginx -o nginx.svg"},
			{"A whole fleet, for pprof", "pdata export -o fleet.pb.gz hosts/*.data"},
			{"A profile for clang",
			 "pdata export --format llvm-sample --binary ./server -o server.prof"},
			{0},
		},
	.settings_size = sizeof(struct export_settings),
	.defaults = &(const struct export_settings){.format = FORMAT_UNSET, .output = "-"},
	.run = run,
};
