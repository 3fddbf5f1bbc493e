// pdata report: where the time went.
#include <inttypes.h>

#include "tools/cli/dumping.h"
#include "tools/cli/preamble.h"
#include "tools/cli/profiles.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"
#include "tools/report/render.h"

struct report_settings {
	struct input_settings input;
	struct grouping grouping;
	struct graph_settings graph;
	double percent_limit;
	const char *separator;
	bool json, with_samples, with_periods, inlines, no_inlines, stats, dump;
};

static void report_deinit(struct report *report)
{
	call_trees_deinit(&report->trees);
	entries_deinit(&report->entries);
}

static struct pdata_error *report_init(struct report *report,
				       const struct report_settings *settings,
				       const struct result *profile)
{
	*report = (struct report){
		.profile = profile,
		.with_samples = settings->with_samples,
		.with_periods = settings->with_periods,
		.quiet = console_is_quiet(),
		.width = console_width(),
		.separator =
			settings->separator && *settings->separator ? settings->separator : NULL,
	};
	TRY(entries_init(&report->entries, profile, &settings->grouping));
	return settings->graph.type == GRAPH_NONE
		       ? NULL
		       : call_trees_init(&report->trees, &report->entries, &settings->graph);
}

static struct pdata_error *turn_to_event(struct report *report,
					 const struct report_settings *settings,
					 const struct named_event *event)
{
	report->event = event;
	report->with_children = event->has_stacks && settings->grouping.children;
	report->with_graphs = event->has_stacks && settings->graph.type != GRAPH_NONE;
	TRY(entries_build(&report->entries, event));
	report->shown = 0;
	vector_for_each(entry, &report->entries.list)
		report->shown +=
			percent_of(entry->total.period, event->period) >= settings->percent_limit;
	return report->with_graphs && report->shown
		       ? call_trees_gather(&report->trees, report->shown)
		       : NULL;
}

static struct pdata_error *write_json(const struct report_settings *settings,
				      const struct result *profile, struct caveats *caveats)
{
	AUTO(report_deinit) struct report report = {0};
	TRY(report_init(&report, settings, profile));
	struct json json = {.out = console_output()};
	json_open_object(&json, NULL);
	json_open_array(&json, "events");
	vector_for_each(event, &profile->events) {
		TRY(turn_to_event(&report, settings, event));
		TRY(report_write_json(&report, &json));
	}
	json_close_array(&json);
	caveats_json(caveats, &json);
	json_close_object(&json);
	json_end_line(&json);
	return NULL;
}

static struct pdata_error *print_text(const struct report_settings *settings,
				      const struct result *profile, const struct caveats *caveats)
{
	if (!caveats->recorded_samples)
		console_warn("there are no samples");
	if (!caveats->samples)
		return NULL;
	AUTO(report_deinit) struct report report = {0};
	TRY(report_init(&report, settings, profile));
	console_start_pager();
	if (!console_is_quiet()) {
		struct buffer *out = console_output();
		console_style(out, STYLE_DIM);
		buffer_printf(out, "# Total Lost Samples: %" PRIu64 "\n#\n",
			      MAX(caveats->losses.lost_records, caveats->losses.lost_samples));
	}
	bool has_lines = false;
	vector_for_each(event, &profile->events) {
		if (!event->samples)
			continue;
		TRY(turn_to_event(&report, settings, event));
		TRY(report_print(&report));
		has_lines |= report.entries.list.count;
	}
	if (!has_lines)
		console_warn("no sample is in the functions and objects that were asked for");
	return NULL;
}

static struct naming_options choose_naming(const struct report_settings *settings, bool stacks)
{
	const struct sort_keys *keys = &settings->grouping.keys;
	bool with_graphs = settings->graph.type != GRAPH_NONE;
	return (struct naming_options){
		.by_thread = sort_keys_have(keys, KEY_PID) || sort_keys_have(keys, KEY_TID),
		.addresses = with_graphs && settings->graph.label == LABEL_ADDRESS,
		.lines = sort_keys_have(keys, KEY_SRCLINE) || sort_keys_have(keys, KEY_SRCFILE) ||
			 (with_graphs && settings->graph.label == LABEL_SRCLINE),
		.inlines = stacks && settings->inlines && !settings->no_inlines,
		.unwound_inlines = stacks && !settings->no_inlines,
	};
}

static struct pdata_error *run_report(void *context, struct invocation *invocation)
{
	struct report_settings *settings = context;
	if (settings->stats || settings->dump)
		return dump_run(&(struct dump_settings){settings->input, .stats = settings->stats,
							.json = settings->json},
				invocation);
	if (settings->json && (settings->input.header || settings->input.header_only))
		return error_remedy(error_new(ERROR_USAGE, "--json has no header"),
				    "Use `pdata dump --header --json`.");
	if (settings->json && !settings->graph.was_given)
		settings->graph.type = GRAPH_NONE;
	if (settings->graph.order == ORDER_UNSET)
		settings->graph.order = settings->grouping.children ? ORDER_CALLER : ORDER_CALLEE;
	struct profile_options options = {
		.stacks = settings->grouping.children || settings->graph.type != GRAPH_NONE,
		.by_cpu = sort_keys_have(&settings->grouping.keys, KEY_CPU),
	};

	AUTO(result_deinit)
	struct result profile = {choose_naming(settings, options.stacks)};
	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(profiles_gather(&settings->input, invocation, &options, &profile, &caveats));
	if (settings->input.header_only)
		return NULL;
	TRY(settings->json ? write_json(settings, &profile, &caveats)
			   : print_text(settings, &profile, &caveats));
	return caveats_warn(&caveats);
}

static struct pdata_error *parse_sort(void *group, const char *value)
{
	struct report_settings *settings = group;
	return sort_keys_parse(&settings->grouping.keys, value);
}

static struct pdata_error *parse_graph(void *group, const char *value)
{
	struct report_settings *settings = group;
	return graph_settings_parse(&settings->graph, value);
}

static struct pdata_error *parse_inverted(void *group, const char *value)
{
	return parse_graph(group, "caller");
}

#define AT(member) offsetof(struct report_settings, member)

static const struct option_spec table_options[] = {
	{"sort", 's', OPTION_CUSTOM, 0, "KEYS",
	 "Group by comm, pid, tid, cpu, dso, symbol, srcline or srcfile (comm,dso,symbol)",
	 parse_sort},
	{"children", 0, OPTION_FLAG, AT(grouping.children), NULL,
	 "Also count each sample for its callers (the default)"},
	{"no-children", 0, OPTION_NEGATION, AT(grouping.children), NULL,
	 "Count each sample only where it was taken"},
	{"percent-limit", 0, OPTION_REAL, AT(percent_limit), "PERCENT", "Leave lighter lines out"},
	{"symbols", 'S', OPTION_TEXT, AT(grouping.symbols), "NAMES", "Only these functions"},
	{"dsos", 'd', OPTION_TEXT, AT(grouping.dsos), "NAMES", "Only these objects"},
	{"hide-unresolved", 'U', OPTION_FLAG, AT(grouping.only_known), NULL,
	 "Only known functions"},
	{"show-nr-samples", 'n', OPTION_FLAG, AT(with_samples), NULL, "Add a column of samples"},
	{"show-total-period", 0, OPTION_FLAG, AT(with_periods), NULL, "Add a column of periods"},
	{"field-separator", 't', OPTION_TEXT, AT(separator), "TEXT",
	 "Put this between columns, in place of padding"},
	{"json", 0, OPTION_FLAG, AT(json), NULL, "Print the report as JSON"},
	{"stats", 0, OPTION_FLAG, AT(stats), NULL, "Run pdata dump --stats instead"},
	{"dump-raw-trace", 'D', OPTION_FLAG, AT(dump), NULL, "Run pdata dump instead"},
	{0},
};

static const struct option_spec graph_options[] = {
	{"call-graph", 'g', OPTION_CUSTOM, 0, "FORM",
	 "How to draw call graphs (graph,0.5,caller,function,percent), or none", parse_graph,
	 .implied = "", .may_be_apart = true},
	{"inverted", 'G', OPTION_CUSTOM, 0, NULL, "The same as -g caller", parse_inverted},
	{"max-stack", 0, OPTION_NUMBER, AT(input.max_stack), "N", "Keep the innermost N frames"},
	{"inline", 0, OPTION_FLAG, AT(inlines), NULL,
	 "Show inlined calls in every stack, not only in DWARF ones"},
	{"no-inline", 0, OPTION_FLAG, AT(no_inlines), NULL, "Show no inlined calls"},
	{0},
};

const struct command report_command = {
	.name = "report",
	.summary = "Show where the time went",
	.operands = "[FILE...]",
	.description =
		"Groups samples, weighted by their periods, and lists the groups heaviest first with "
		"their call graphs. Several recordings are merged by symbol. Whatever was lost, "
		"throttled, truncated or left without a name is told at the end.\n\n"
		"The FORM of -g joins with commas any of: graph, fractal, flat, folded or none; the "
		"least percentage to show, then the most branches; caller (from callers down) or "
		"callee (from callees up, the default with --no-children); function, address or "
		"srcline; percent, period or count.",
	.groups = (const struct option_group[]){INPUT_GROUP(struct report_settings),
						{"The table", table_options},
						{"Call graphs", graph_options},
						SELECTION_GROUP(struct report_settings),
						WAIT_GROUP(struct report_settings),
						LOOKUP_GROUP(struct report_settings),
						PREAMBLE_GROUP(struct report_settings),
						{0}},
	.examples =
		(const struct example[]){
			{"The hottest functions", "pdata report --no-children -g none"},
			{"Who calls memcpy", "pdata report -S memcpy -g callee"},
			{"The hottest source lines",
			 "pdata report --no-children -g none --sort srcline"},
			{"A fleet of hosts as one", "pdata report hosts/*.data"},
			{0}},
	.settings_size = sizeof(struct report_settings),
	.defaults =
		&(const struct report_settings){
			.grouping = {.keys = {{KEY_COMM, KEY_DSO, KEY_SYMBOL}, 3},
				     .children = true},
			.graph = {.threshold = 0.5},
		},
	.run = run_report,
};
