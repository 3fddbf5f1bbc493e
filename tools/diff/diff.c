// pdata diff: what changed between two recordings.

#include "format/sections/reduction.h"
#include "samples/diff/differential.h"
#include "samples/export/page.h"
#include "tools/cli/input.h"
#include "tools/diff/render.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"

enum diff_format {
	DIFF_UNSET = -1,
	DIFF_TEXT,
	DIFF_JSON,
	DIFF_SVG,
	DIFF_CSV,
	DIFF_HTML,
};

struct diff_settings {
	struct input_settings input;
	int format;
	bool json, csv, children, by_share, short_names;
	const char *output, *keys;
	double percent_limit, fail_above;
};

// The runs of one side.
struct runs {
	const char *const *paths;
	size_t count;
	struct buffer name;
	struct result result;
	double error; // The most that thinning has changed a share by, in any of them.
};

struct job {
	const char *pair[SIDES];
	struct runs sides[SIDES];
	struct caveats caveats;
	struct page page;
	struct buffer warnings; // For the page.
};

static void job_deinit(struct job *job)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		buffer_deinit(&job->sides[side].name);
		result_deinit(&job->sides[side].result);
	}
	caveats_deinit(&job->caveats);
	page_deinit(&job->page);
	buffer_deinit(&job->warnings);
}

static enum diff_format format_of(const struct diff_settings *settings)
{
	if (settings->json || settings->csv)
		return settings->json ? DIFF_JSON : DIFF_CSV;
	if (settings->format != DIFF_UNSET)
		return settings->format;
	if (has_extension(settings->output, ".svg"))
		return DIFF_SVG;
	if (has_extension(settings->output, ".html") || has_extension(settings->output, ".htm"))
		return DIFF_HTML;
	if (has_extension(settings->output, ".csv"))
		return DIFF_CSV;
	return has_extension(settings->output, ".json") ? DIFF_JSON : DIFF_TEXT;
}

static bool has_flame_graph(const struct diff_settings *settings)
{
	return format_of(settings) == DIFF_SVG || format_of(settings) == DIFF_HTML;
}

static struct pdata_error *check(const struct diff_settings *settings)
{
	if (settings->json && settings->csv)
		return error_new(ERROR_USAGE, "--json and --csv cannot be combined");
	if (settings->by_share && settings->fail_above >= 0)
		return error_new(ERROR_USAGE,
				 "--fail-above judges costs, so it cannot go with --shares");
	if (has_flame_graph(settings) && (settings->keys || settings->children))
		return error_new(ERROR_USAGE,
				 "--sort and --children are for tables, not flame graphs");
	return NULL;
}

// As in perf, the later one is perf.data unless it is named, and the earlier perf.data.old.
static struct pdata_error *choose_paths(const struct diff_settings *settings,
					const struct invocation *invocation, struct job *job)
{
	const char *const *operands = (const char *const *)invocation->operands;
	size_t count = invocation->operand_count;
	for (size_t i = 1; i + 1 < count && !settings->input.path; i++) {
		if (strcmp(operands[i], "vs") != 0)
			continue;
		job->sides[BEFORE] = (struct runs){operands, i};
		job->sides[AFTER] = (struct runs){operands + i + 1, count - i - 1};
		return NULL;
	}
	if (count > (settings->input.path ? 1 : SIDES))
		return error_remedy(
			error_new(ERROR_USAGE, "diff cannot tell which recordings came before"),
			"Put the word vs between the runs before and the runs after.");
	job->pair[BEFORE] = count ? operands[BEFORE] : "perf.data.old";
	job->pair[AFTER] = count > 1 ? operands[AFTER] : input_path(&settings->input);
	for (enum side side = BEFORE; side < SIDES; side++)
		job->sides[side] = (struct runs){&job->pair[side], 1};
	return NULL;
}

static struct pdata_error *read_side(const struct diff_settings *settings,
				     struct invocation *invocation, struct job *job,
				     struct runs *runs)
{
	bool stacks = settings->children || has_flame_graph(settings);
	bool is_page = format_of(settings) == DIFF_HTML;
	// Rows by address tell more of how the periods vary than rows by function do.
	runs->result.query = (struct query){settings->keys ?: "dso,symbol", .stacks = stacks,
					    .by_recording = true, .addresses = !stacks || is_page,
					    .short_names = settings->short_names};
	if (is_page)
		page_turn_to_side(&job->page, &runs->result);
	struct input_settings each = settings->input;
	each.counts_leaves = !runs->result.query.stacks;
	for (size_t i = 0; i < runs->count; i++) {
		AUTO(input_deinit) struct input input = {0};
		each.path = runs->paths[i];
		TRY(input_open_replay(&input, &each));
		TRY(is_page ? page_add(&job->page, input.replay, &job->caveats)
			    : result_add(&runs->result, input.replay, &job->caveats));
		struct reduction_section reduction = reduction_of(input.recording);
		uint32_t error = stacks ? MAX(reduction.self_error, reduction.children_error)
					: reduction.self_error;
		runs->error = MAX(runs->error, (double)error / REDUCTION_ERROR_UNIT);
		warnings_add_damage(&job->warnings, input.reader);
		TRY(input_finish(&input, invocation));
	}
	buffer_put_string(&runs->name, runs->paths[0]);
	if (runs->count > 1)
		buffer_printf(&runs->name, " and %zu more", runs->count - 1);
	buffer_string(&runs->name);
	return buffer_check(&runs->name);
}

static struct comparison comparison_of(struct job *job)
{
	struct runs *before = &job->sides[BEFORE], *after = &job->sides[AFTER];
	return (struct comparison){{buffer_string(&before->name), buffer_string(&after->name)},
				   {&before->result, &after->result},
				   .least_change = before->error + after->error};
}

// It is a line's own cost that counts, whatever the table shows.
static struct pdata_error *judge(struct job *job, double percent, struct invocation *invocation)
{
	AUTO(comparison_deinit) struct comparison comparison = comparison_of(job);
	AUTO(buffer_deinit) struct buffer name = {0};
	TRY(comparison_build(&comparison));
	TRY(console_flush());
	vector_for_each(event, &comparison.events) {
		if (event->by_share)
			return error_remedy(
				error_new(
					ERROR_FORMAT,
					"--fail-above cannot compare the costs of different events"),
				"Record both sides with the same -e.");
		const struct compared_row *row = compared_regression(event, percent / 100);
		if (!row)
			continue;
		name.size = 0;
		if (row != &event->whole)
			compared_row_name(&name, &comparison, row);
		console_note("%s: %s grew by %.1f%% of the total before, which is above %g%%",
			     event->name, name.size ? buffer_string(&name) : "the total",
			     100 * row->cost_change, percent);
		invocation->status = STATUS_REGRESSED;
	}
	return buffer_check(&name);
}

static struct pdata_error *write_page(const struct diff_settings *settings, struct job *job,
				      const struct comparison *comparison, struct outlet *outlet)
{
	AUTO(buffer_deinit) struct buffer title = {0};
	buffer_printf(&title, "From %s to %s", comparison->names[BEFORE], comparison->names[AFTER]);
	selection_describe(&settings->input.selection, &title);
	buffer_put_span(&job->warnings, buffer_span(&comparison->warnings));
	caveats_describe(&job->caveats, &job->warnings);
	struct export_source source = {.title = buffer_string(&title),
				       .warnings = buffer_span(&job->warnings)};
	TRY(buffer_check(&title));
	TRY(buffer_check(&job->warnings));
	TRY(page_compare(&job->page, comparison));
	return page_write(&job->page, &source, outlet);
}

static struct pdata_error *write_result(const struct diff_settings *settings,
					const struct comparison *comparison, struct job *job)
{
	enum diff_format format = format_of(settings);
	if (format == DIFF_TEXT && strcmp(settings->output, "-") == 0) {
		console_start_pager();
		comparison_text(console_output(), comparison, settings->percent_limit, true);
		return NULL;
	}
	AUTO(outlet_deinit) struct outlet outlet = {0};
	TRY(outlet_open(&outlet, settings->output, false));
	if (format == DIFF_SVG)
		TRY(comparison_svg(comparison, &outlet));
	else if (format == DIFF_HTML)
		TRY(write_page(settings, job, comparison, &outlet));
	else if (format == DIFF_JSON)
		comparison_json(&outlet.out, comparison, &job->caveats);
	else if (format == DIFF_CSV)
		comparison_csv(&outlet.out, comparison);
	else
		comparison_text(&outlet.out, comparison, settings->percent_limit, false);
	return outlet_commit(&outlet);
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	const struct diff_settings *settings = context;
	AUTO(job_deinit) struct job job = {0};
	TRY(check(settings));
	TRY(choose_paths(settings, invocation, &job));
	job.page.recordings_due = job.sides[BEFORE].count + job.sides[AFTER].count;
	for (enum side side = BEFORE; side < SIDES; side++)
		for (size_t i = 0; i < job.sides[side].count; i++)
			TRY(input_protect(
				&(struct input_settings){.path = job.sides[side].paths[i]},
				settings->output));
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(read_side(settings, invocation, &job, &job.sides[side]));
	TRY(caveats_warn(&job.caveats));

	AUTO(comparison_deinit) struct comparison comparison = comparison_of(&job);
	comparison.children = settings->children;
	comparison.by_share = settings->by_share;
	struct pdata_error *error = comparison_build(&comparison);
	for_each_warning(warning, buffer_span(&comparison.warnings))
		console_warn("%s", warning);
	TRY(error);
	TRY(write_result(settings, &comparison, &job));
	return settings->fail_above >= 0 ? judge(&job, settings->fail_above, invocation) : NULL;
}

#define SETTING(member) offsetof(struct diff_settings, member)

static const struct option_spec options[] = {
	{"output", 'o', OPTION_PATH, SETTING(output), "FILE",
	 "Write here instead of to standard output; .html, .svg, .json and .csv tell the format"},
	{"format", 0, OPTION_CHOICE, SETTING(format), "text|json|svg|csv|html",
	 "A table, JSON, a differential flame graph, CSV or a web page"},
	{"json", 0, OPTION_FLAG, SETTING(json), NULL, "The same as --format json"},
	{"csv", 0, OPTION_FLAG, SETTING(csv), NULL, "The same as --format csv"},
	{"percent-limit", 0, OPTION_REAL, SETTING(percent_limit), "PERCENT",
	 "Leave out of the table the noise in functions below this share"},
	{0},
};

static const struct option_spec comparing_options[] = {
	{"fail-above", 0, OPTION_REAL, SETTING(fail_above), "PERCENT",
	 "Exit with 4 if the total, or a line's own cost, grew by more than this much of the total before, beyond noise"},
	{"sort", 's', OPTION_TEXT, SETTING(keys), "KEYS", "Compare by these fields (dso,symbol)"},
	{"children", 0, OPTION_FLAG, SETTING(children), NULL,
	 "Also count each sample for its callers"},
	{"no-children", 0, OPTION_NEGATION, SETTING(children), NULL,
	 "Count each sample only where it was taken (the default)"},
	{"shares", 0, OPTION_FLAG, SETTING(by_share), NULL,
	 "Compare shares, not costs: for recordings of different amounts of work"},
	{"short-names", 0, OPTION_FLAG, SETTING(short_names), NULL,
	 "Collapse template arguments in C++ and Rust names"},
	{0},
};

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what changed between two recordings",
	.operands = "[BEFORE [AFTER] | BEFORE... vs AFTER...]",
	.description =
		"Compares what each function costs in each event, in perf.data.old and "
		"perf.data unless others are named. Functions match across builds, load addresses "
		"and BPF tags. With several runs on a side it compares their means, and allows for "
		"how much they differ among themselves.\n\n"
		"Changes that sampling alone would explain are marked as noise and come last. The "
		"test allows for the number of functions, so it raises a false alarm in at most one "
		"comparison in a thousand.",
	.groups =
		(const struct option_group[]){
			{"Comparing", comparing_options},
			{"Output", options},
			INPUT_GROUP(struct diff_settings),
			SELECTION_GROUP(struct diff_settings),
			WAIT_GROUP(struct diff_settings),
			TRACE_GROUP(struct diff_settings),
			LOOKUP_GROUP(struct diff_settings),
			{0},
		},
	.examples =
		(const struct example[]){
			{"What got slower", "pdata diff good.data bad.data"},
			{"A gate for CI", "pdata diff --fail-above 5 old/*.data vs new/*.data"},
			{"A differential flame graph", "pdata diff good.data bad.data -o diff.svg"},
			{"A page with a graph, a table and code",
			 "pdata diff good.data bad.data -o diff.html"},
			{0},
		},
	.settings_size = sizeof(struct diff_settings),
	.defaults = &(const struct diff_settings){.input.stages.itrace.usual = ITRACE_PROFILE,
						  .format = DIFF_UNSET,
						  .output = "-",
						  .fail_above = -1},
	.lists_fields = true,
	.run = run,
};
