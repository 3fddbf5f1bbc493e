// pdata c2c: the cache lines that CPUs fight over.
#include "format/text/text.h"
#include "format/text/words.h"
#include "tools/c2c/render.h"
#include "tools/cli/input.h"
#include "tools/live/capture/memory.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"

#define LEAST_SHARE 0.001 // Of a line that is shown, as in perf.

enum display {
	DISPLAY_UNSET = -1,
	DISPLAY_TOTAL,
	DISPLAY_LOCAL,
	DISPLAY_REMOTE,
	DISPLAY_PEER,
};

struct c2c_settings {
	struct input_settings input;
	struct sharing_options sharing;
	int display;
	bool show_all, stats, json, csv;
};

// Arm's caches tell only that a peer had the line, not that it was modified.
static uint64_t ranking_classes(enum display display, enum arch arch)
{
	static const uint64_t classes[] = {ACCESS_HITM, BIT(ACCESS_LOCAL_HITM),
					   BIT(ACCESS_REMOTE_HITM), ACCESS_PEER};
	if (display == DISPLAY_UNSET)
		display = arch == ARCH_ARM64 ? DISPLAY_PEER : DISPLAY_TOTAL;
	return classes[display];
}

static size_t count_shown(const struct c2c_settings *settings, const struct sharing *sharing)
{
	double least =
		LEAST_SHARE * (double)access_counts_sum(&sharing->all, settings->sharing.classes);
	size_t shown = 0;
	vector_for_each(line, &sharing->lines)
		shown += settings->show_all || (line->rank && (double)line->rank >= least);
	return settings->stats ? 0 : shown;
}

static struct pdata_error *write_json(const struct sharing_view *view, struct caveats *caveats)
{
	struct json json = {.out = console_output()};
	json_open_object(&json, NULL);
	TRY(sharing_write_json(view, &json));
	caveats_json(caveats, &json);
	json_close_object(&json);
	json_end_line(&json);
	return NULL;
}

static struct pdata_error *print_text(const struct c2c_settings *settings,
				      const struct sharing_view *view)
{
	console_start_pager();
	TRY(sharing_print_totals(view));
	TRY(sharing_print_lines(view));
	TRY(console_flush());
	size_t hidden = view->sharing->lines.count - view->shown;
	if (!view->sharing->lines.count)
		console_note("no sampled load found its line in another CPU's cache");
	else if (hidden && !settings->stats)
		console_note("--show-all shows %zu lighter line%s", hidden, plural(hidden));
	return NULL;
}

static struct pdata_error *run(void *context, struct invocation *invocation)
{
	struct c2c_settings *settings = context;
	if (settings->csv && (settings->json || settings->stats))
		return error_new(ERROR_USAGE, "--csv cannot be combined with --json or --stats");
	TRY(input_from_operand(&settings->input, invocation));
	AUTO(input_deinit) struct input input = {0};
	AUTO(sharing_deinit) struct sharing sharing = {0};
	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(input_open_replay(&input, &settings->input));
	settings->sharing.classes =
		ranking_classes(settings->display, recording_arch(input.recording));
	TRY(sharing_find(&sharing, input.replay, &settings->sharing, &caveats));
	struct sharing_view view = {&sharing, &settings->sharing, count_shown(settings, &sharing),
				    settings->show_all};
	TRY(settings->json  ? write_json(&view, &caveats)
	    : settings->csv ? sharing_print_csv(&view)
			    : print_text(settings, &view));
	TRY(caveats_warn(&caveats));
	return input_finish(&input, invocation);
}

static struct pdata_error *parse_coalesce(void *group, const char *value)
{
	struct sharing_options *options = &((struct c2c_settings *)group)->sharing;
	options->by_code = options->by_dso = options->by_pid = options->by_tid = false;
	for_each_word(word, value) {
		bool *chosen = span_is(word, "iaddr") ? &options->by_code
			       : span_is(word, "dso") ? &options->by_dso
			       : span_is(word, "pid") ? &options->by_pid
			       : span_is(word, "tid") ? &options->by_tid
						      : NULL;
		if (!chosen)
			return error_new(ERROR_USAGE, "expected iaddr, dso, pid or tid, not '%.*s'",
					 SPAN_ARGS(word));
		*chosen = true;
	}
	return NULL;
}

#define AT(member) offsetof(struct c2c_settings, member)

static const struct option_spec options[] = {
	{"display", 'd', OPTION_CHOICE, AT(display), "tot|lcl|rmt|peer",
	 "Rank by all HITMs, local or remote ones, or peer hits (the default on arm64)"},
	{"coalesce", 0, OPTION_CUSTOM, 0, "KEYS",
	 "Tell the accesses to an offset apart by iaddr (the default), dso, pid or tid",
	 parse_coalesce},
	{"double-cl", 0, OPTION_FLAG, AT(sharing.double_lines), NULL,
	 "Take each pair of lines as one, for CPUs that prefetch the neighbour"},
	{"show-all", 0, OPTION_FLAG, AT(show_all), NULL,
	 "Also show light lines, loads without a HITM, and totals that are 0"},
	{"stats", 0, OPTION_FLAG, AT(stats), NULL, "Show only the totals"},
	{"json", 0, OPTION_FLAG, AT(json), NULL, "Print JSON"},
	{"csv", 0, OPTION_FLAG, AT(csv), NULL, "Print the accesses to the lines as CSV"},
	{0},
};

static const struct command report_subcommand = {
	.name = "c2c report",
	.summary = "Show contended cache lines, and the code that shares them",
	.operands = "[FILE]",
	.description =
		"A load is a HITM when another CPU's cache had its line, modified. Lists the lines "
		"with the most, and for each the offsets that were loaded and stored, by what code and "
		"in which threads. Threads that write different offsets of one line share it falsely, "
		"and padding would part them.",
	.groups = (const struct option_group[]){INPUT_GROUP(struct c2c_settings),
						{"Output", options},
						SELECTION_GROUP(struct c2c_settings),
						LOOKUP_GROUP(struct c2c_settings),
						{0}},
	.examples =
		(const struct example[]){{"The contended lines", "pdata c2c report -i memory.data"},
					 {"Each thread apart",
					  "pdata c2c report -i memory.data --coalesce tid,iaddr"},
					 {0}},
	.settings_size = sizeof(struct c2c_settings),
	.defaults = &(const struct c2c_settings){.sharing.by_code = true, .display = DISPLAY_UNSET},
	.run = run,
};

const struct command c2c_command = {
	.name = "c2c",
	.summary = "Find cache lines that CPUs fight over",
	.description = "Record memory accesses, and then look for true and false sharing in them.",
	.subcommands =
		(const struct command *const[]){&c2c_record_command, &report_subcommand, NULL},
};
