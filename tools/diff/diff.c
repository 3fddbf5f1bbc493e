// pdata diff: what changed between two recordings.

#include "tools/cli/profiles.h"
#include "tools/diff/render.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"

enum diff_format {
	DIFF_UNSET = -1,
	DIFF_TEXT,
	DIFF_JSON,
	DIFF_SVG,
};

struct diff_settings {
	struct input_settings input;
	int format;
	bool json;
	const char *output;
	double percent_limit;
};

static enum diff_format format_of(const struct diff_settings *settings)
{
	if (settings->json)
		return DIFF_JSON;
	if (settings->format != DIFF_UNSET)
		return settings->format;
	if (has_extension(settings->output, ".svg"))
		return DIFF_SVG;
	return has_extension(settings->output, ".json") ? DIFF_JSON : DIFF_TEXT;
}

// As in perf, the later one is perf.data unless it is named, and the earlier perf.data.old.
static struct pdata_error *choose_paths(const struct diff_settings *settings,
					const struct invocation *invocation, const char **paths)
{
	int most = settings->input.path ? 1 : SIDES;
	if (invocation->operand_count > most)
		return error_new(ERROR_USAGE, "diff compares two recordings, and no more");
	paths[BEFORE] = "perf.data.old";
	paths[AFTER] = input_path(&settings->input);
	for (int i = 0; i < invocation->operand_count; i++)
		paths[i] = invocation->operands[i];
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(input_protect(&(struct input_settings){.path = paths[side]}, settings->output));
	return NULL;
}

static struct pdata_error *read_side(const struct diff_settings *settings,
				     struct invocation *invocation, enum side side,
				     struct comparison *comparison, struct caveats *caveats)
{
	struct input_settings each = settings->input;
	each.path = comparison->paths[side];
	struct query *query = &comparison->profiles[side].query;
	query->stacks = format_of(settings) == DIFF_SVG;
	// Rows by address tell more of how the periods vary than rows by function do.
	query->addresses = !query->stacks;

	AUTO(input_deinit) struct input input = {0};
	TRY(input_open_replay(&input, &each));
	TRY(result_add(&comparison->profiles[side], input.replay, caveats));
	return input_finish(&input, invocation);
}

static struct pdata_error *write_result(const struct diff_settings *settings,
					const struct comparison *comparison,
					struct caveats *caveats)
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
	else if (format == DIFF_JSON)
		comparison_json(&outlet.out, comparison, caveats);
	else
		comparison_text(&outlet.out, comparison, settings->percent_limit, false);
	return outlet_commit(&outlet);
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	const struct diff_settings *settings = context;
	AUTO(comparison_deinit) struct comparison comparison = {0};
	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(choose_paths(settings, invocation, comparison.paths));
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(read_side(settings, invocation, side, &comparison, &caveats));
	TRY(caveats_warn(&caveats));
	TRY(comparison_build(&comparison));
	return write_result(settings, &comparison, &caveats);
}

#define SETTING(member) offsetof(struct diff_settings, member)

static const struct option_spec options[] = {
	{"output", 'o', OPTION_PATH, SETTING(output), "FILE",
	 "Write here instead of to standard output; .svg and .json tell the format"},
	{"format", 0, OPTION_CHOICE, SETTING(format), "text|json|svg",
	 "A table, JSON or a differential flame graph"},
	{"json", 0, OPTION_FLAG, SETTING(json), NULL, "The same as --format json"},
	{"percent-limit", 0, OPTION_REAL, SETTING(percent_limit), "PERCENT",
	 "Leave out of the table the noise in functions below this share"},
	{0},
};

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what changed between two recordings",
	.operands = "[BEFORE [AFTER]]",
	.description =
		"Compares each function's share of each event's period, in perf.data.old and "
		"perf.data unless others are named. Functions match across builds, load addresses "
		"and BPF tags.\n\n"
		"Changes that sampling alone would explain are marked as noise and come last. The "
		"test allows for the number of functions, so it raises a false alarm in at most one "
		"comparison in a thousand.",
	.groups =
		(const struct option_group[]){
			{"Output", options},
			INPUT_GROUP(struct diff_settings),
			SELECTION_GROUP(struct diff_settings),
			WAIT_GROUP(struct diff_settings),
			LOOKUP_GROUP(struct diff_settings),
			{0},
		},
	.examples =
		(const struct example[]){
			{"What got slower", "pdata diff good.data bad.data"},
			{"A differential flame graph", "pdata diff good.data bad.data -o diff.svg"},
			{0},
		},
	.settings_size = sizeof(struct diff_settings),
	.defaults = &(const struct diff_settings){.format = DIFF_UNSET, .output = "-"},
	.run = run,
};
