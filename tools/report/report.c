// pdata report: where the time went.
#include "tools/report/report.h"

#include <inttypes.h>

#include "samples/memory/access.h"
#include "tools/browser/recordings.h"
#include "tools/browser/terminal.h"
#include "tools/cli/dumping.h"
#include "tools/cli/preamble.h"
#include "tools/cli/profiles.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"
#include "tools/report/render.h"

#define BLOCK_KEYS "block,block_lines,dso"
#define HISTORY_KEYS "srcline,symbol,dso"
#define MEMORY_KEYS \
	"local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat"

struct report_settings {
	struct input_settings input;
	struct query query; // Its keys and columns are as the user typed them.
	struct grouping grouping;
	struct graph_settings graph;
	double percent_limit;
	const char *separator;
	bool json, csv, hierarchy, with_samples, with_periods, no_inlines, stats, dump;
	bool excludes_other;
	struct arena words; // Lists that were made of others.
};

static void report_deinit(struct report *report)
{
	call_trees_deinit(&report->trees);
	hierarchy_deinit(&report->hierarchy);
	groups_deinit(&report->flat);
}

static struct pdata_error *report_init(struct report *report,
				       const struct report_settings *settings,
				       const struct result *result)
{
	*report = (struct report){
		.result = result,
		.groups = &report->flat,
		.percent_limit = settings->percent_limit,
		.style.separator =
			settings->separator && *settings->separator ? settings->separator : NULL,
		.style.width = console_width(),
		.style.without_titles = console_is_quiet(),
	};
	if (settings->hierarchy) {
		TRY(hierarchy_init(&report->hierarchy, result, &settings->grouping));
		report->groups = vector_last(&report->hierarchy.levels);
	} else {
		TRY(groups_init(&report->flat, result, &settings->grouping));
	}
	return settings->graph.type == GRAPH_NONE
		       ? NULL
		       : call_trees_init(&report->trees, report->groups, &settings->graph);
}

static struct pdata_error *turn_to_event(struct report *report, const struct named_event *event)
{
	struct groups *groups = report->groups;
	report->with_graphs = event->has_stacks && report->trees.groups;
	TRY(groups == &report->flat ? groups_build(groups, event)
				    : hierarchy_build(&report->hierarchy, event));
	report->shown = groups_move_light_last(groups, report->percent_limit);
	return report->with_graphs && report->shown
		       ? call_trees_gather(&report->trees, report->shown)
		       : NULL;
}

static struct pdata_error *write_event(struct report *report,
				       const struct report_settings *settings, struct json *json,
				       bool is_first)
{
	if (settings->json)
		return report_write_json(report, json);
	if (settings->csv)
		return table_print_csv(report->groups, report->shown,
				       (is_first || settings->grouping.joins_events) &&
					       !console_is_quiet(),
				       !groups_key(report->groups, "event"));
	return report_print(report);
}

// An event that has been in another's table gets none of its own.
static struct pdata_error *write_events(const struct report_settings *settings,
					const struct result *result, struct json *json)
{
	AUTO(report_deinit) struct report report = {0};
	AUTO(vector_deinit) VECTOR(bool) is_done = {0};
	TRY(report_init(&report, settings, result));
	TRY(vector_resize(&is_done, result->events.count));
	size_t tables = 0, lines = 0;
	vector_for_each(event, &result->events) {
		if (is_done.items[event - result->events.items] ||
		    (!event->samples &&
		     (!settings->json || event->is_derived != result_has_derived_events(result))))
			continue;
		TRY(turn_to_event(&report, event));
		TRY(write_event(&report, settings, json, !tables++));
		lines += report.groups->list.count;
		vector_for_each(joined, &report.groups->joined)
			is_done.items[joined->event - result->events.items] = true;
	}
	if (tables && !lines && !settings->json)
		console_warn("no sample is in the functions and objects that were asked for");
	return NULL;
}

static struct pdata_error *write_json(const struct report_settings *settings,
				      const struct result *result, struct caveats *caveats)
{
	struct json json = {.out = console_output()};
	json_open_object(&json, NULL);
	json_open_array(&json, "events");
	TRY(write_events(settings, result, &json));
	json_close_array(&json);
	caveats_json(caveats, &json);
	json_close_object(&json);
	json_end_line(&json);
	return NULL;
}

static struct pdata_error *print_text(const struct report_settings *settings,
				      const struct result *result, const struct caveats *caveats)
{
	if (!caveats->recorded_samples && !caveats->samples)
		console_warn("there are no samples");
	if (!caveats->samples)
		return NULL;
	console_start_pager();
	if (!console_is_quiet() && !settings->csv) {
		struct buffer *out = console_output();
		console_style(out, STYLE_DIM);
		buffer_printf(out, "# Total Lost Samples: %" PRIu64 "\n#\n",
			      MAX(caveats->losses.lost_records, caveats->losses.lost_samples));
	}
	return write_events(settings, result, NULL);
}

static const char *default_keys(const struct report_settings *settings)
{
	const struct stage_options *stages = &settings->input.stages;
	if (stages->branches)
		return stages->by_cycles ? BLOCK_KEYS : USUAL_BRANCH_KEYS;
	if (stages->branch_history)
		return HISTORY_KEYS;
	return stages->accesses ? MEMORY_KEYS : USUAL_KEYS;
}

// A list that starts with + adds to the usual one.
static const char *extend(struct arena *arena, const char *usual, const char *given)
{
	if (given && *given != '+')
		return given;
	return arena_printf(arena, "%s%s%s", usual, given && *usual ? "," : "",
			    given ? given + 1 : "");
}

// As in perf, -F alone says what the keys are, and --parent adds its key.
static struct pdata_error *choose_columns(const struct report_settings *settings,
					  struct arena *arena, struct query *query)
{
	const char *measures = settings->json || settings->csv ? "samples,period" : USUAL_COLUMNS;
	const char *given = query->columns;
	bool replaces = given && *given != '+';
	query->keys = extend(arena, replaces ? "" : default_keys(settings), query->keys);
	if (query->keys && settings->input.selection.parent)
		query->keys = extend(arena, query->keys, "+parent");
	if (settings->csv && settings->grouping.children)
		measures = "overhead_children,overhead,samples,period";
	else if (settings->csv)
		measures = "overhead,samples,period";
	query->columns = extend(arena, replaces ? given : measures,
				settings->with_samples ? "+samples" : NULL);
	if (query->columns && settings->with_periods)
		query->columns = extend(arena, query->columns, "+period");
	if (query->columns && settings->input.stages.by_cycles && !replaces)
		query->columns = extend(arena, query->columns, "+period,samples,mean(cycles)");
	if (query->columns && given && !replaces)
		query->columns = extend(arena, query->columns, given);
	return query->keys && query->columns ? NULL : error_no_memory();
}

static struct pdata_error *check(const struct report_settings *settings)
{
	if (settings->json && settings->csv)
		return error_new(ERROR_USAGE, "--json and --csv cannot be combined");
	if ((settings->json || settings->csv) &&
	    (settings->input.header || settings->input.header_only))
		return error_remedy(error_new(ERROR_USAGE, "--json and --csv have no header"),
				    "Use `pdata dump --header --json`.");
	if (settings->csv && (settings->hierarchy ||
			      (settings->graph.was_given && settings->graph.type != GRAPH_NONE)))
		return error_remedy(error_new(ERROR_USAGE, "--csv has no trees"),
				    "Use --json, or make the stack a key with --sort +stack.");
	if (settings->excludes_other && !settings->input.selection.parent)
		return error_new(ERROR_USAGE, "--exclude-other needs --parent");
	return NULL;
}

// A branch has no stack, and a history runs back from its sample.
static struct pdata_error *plan_mode(struct report_settings *settings)
{
	struct stage_options *stages = &settings->input.stages;
	struct graph_settings *graph = &settings->graph;
	stages->branches |= stages->by_cycles;
	if (stages->branches + stages->branch_history + stages->accesses > 1)
		return error_new(ERROR_USAGE,
				 "give only one of -b, --branch-history and --mem-mode");
	if (stages->branches && graph->was_given && graph->type != GRAPH_NONE)
		return error_remedy(error_new(ERROR_USAGE, "a branch has no call graph"),
				    "Use --branch-history in place of -b.");
	if (stages->branches)
		graph->type = GRAPH_NONE;
	if (stages->branch_history && !graph->was_given)
		graph->label = LABEL_SRCLINE;
	if (stages->branches || stages->branch_history)
		settings->grouping.children = false;
	return NULL;
}

static struct pdata_error *plan(struct report_settings *settings, struct query *query)
{
	struct graph_settings *graph = &settings->graph;
	settings->grouping.children &= !settings->hierarchy;
	settings->grouping.keeps_columns = settings->csv && settings->grouping.children;
	if (settings->csv || (settings->json && !graph->was_given))
		graph->type = GRAPH_NONE;
	if (graph->order == ORDER_UNSET)
		graph->order = settings->grouping.children ? ORDER_CALLER : ORDER_CALLEE;
	if (settings->excludes_other)
		settings->grouping.where = "parent != \"[other]\"";

	*query = settings->query;
	query->stacks = settings->grouping.children || graph->type != GRAPH_NONE;
	query->addresses = graph->type != GRAPH_NONE && graph->label == LABEL_ADDRESS;
	query->lines = graph->type != GRAPH_NONE && graph->label == LABEL_SRCLINE;
	query->inlines &= !settings->no_inlines;
	query->unwound_inlines = query->stacks && !settings->no_inlines;
	return choose_columns(settings, &settings->words, query);
}

// These ask for a form that only text has.
static bool needs_text(const struct report_settings *settings)
{
	const struct graph_settings *graph = &settings->graph;
	const struct stage_options *stages = &settings->input.stages;
	return settings->json || settings->csv || settings->hierarchy || settings->separator ||
	       settings->input.header || settings->input.header_only || stages->by_cycles ||
	       stages->branch_history || stages->accesses || graph->value != VALUE_PERCENT ||
	       (graph->type != GRAPH_ABSOLUTE && graph->type != GRAPH_NONE);
}

static struct pdata_error *browse(const struct report_settings *settings, const struct query *query,
				  struct invocation *invocation)
{
	struct view view = {settings->input,	invocation->operands, *query,
			    settings->grouping, settings->graph,      settings->percent_limit};
	if (!view.input.path && invocation->operand_count)
		view.input.path = *view.more_paths++;
	view.graph.folds_recursion = true;
	return browse_recordings(&view, NULL, invocation);
}

static struct pdata_error *run_report(void *context, struct invocation *invocation)
{
	struct report_settings *settings = context;
	if (settings->stats || settings->dump) {
		TRY(input_from_operand(&settings->input, invocation));
		return dump_run(&(struct dump_settings){settings->input, .stats = settings->stats,
							.json = settings->json},
				invocation);
	}
	TRY(check(settings));
	AUTO(result_deinit) struct result result = {0};
	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(plan_mode(settings));
	TRY(plan(settings, &result.query));
	if (!needs_text(settings) && terminal_is_usable())
		return browse(settings, &result.query, invocation);
	TRY(profiles_gather(&settings->input, invocation, &result, &caveats));
	if (settings->input.stages.by_cycles && caveats.recorded_samples && !caveats.samples)
		console_warn("no selected branch tells its cycles, as Intel's do from Skylake on");
	if (settings->input.header_only)
		return NULL;
	TRY(settings->json ? write_json(settings, &result, &caveats)
			   : print_text(settings, &result, &caveats));
	return caveats_warn(&caveats);
}

// "+KEY" adds to what an earlier --sort gave.
static struct pdata_error *parse_sort(void *group, const char *value)
{
	struct report_settings *settings = group;
	const char *earlier = settings->query.keys;
	settings->query.keys = earlier ? extend(&settings->words, earlier, value) : value;
	if (!*value)
		return error_new(ERROR_USAGE, "no key is named");
	return settings->query.keys ? NULL : error_no_memory();
}

static struct pdata_error *parse_quantum(void *group, const char *value)
{
	struct query *query = &((struct report_settings *)group)->query;
	if (duration_parse(span_of_string(value), NSEC_PER_SEC, &query->time_quantum) &&
	    query->time_quantum)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is no length of time, as 100ms or 2s is", value);
}

static void release(void *settings)
{
	arena_deinit(&((struct report_settings *)settings)->words);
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
	 "Group by these fields (" USUAL_KEYS "); +KEY adds to them", parse_sort},
	{"fields", 'F', OPTION_TEXT, AT(query.columns), "COLUMNS",
	 "Show these fields and measures; +COLUMN adds to the usual ones"},
	{"hierarchy", 0, OPTION_FLAG, AT(hierarchy), NULL,
	 "Nest the lines, with a level for each key"},
	{"group", 0, OPTION_FLAG, AT(grouping.joins_events), NULL,
	 "Show the events of a group side by side"},
	{"no-group", 0, OPTION_NEGATION, AT(grouping.joins_events), NULL,
	 "Give each event a table of its own (the default)"},
	{"time-quantum", 0, OPTION_CUSTOM, 0, "TIME", "The steps of the key time (100ms)",
	 parse_quantum},
	{"parent", 'p', OPTION_TEXT, AT(input.selection.parent), "REGEX",
	 "Also group by the innermost function on the stack that matches"},
	{"exclude-other", 'x', OPTION_FLAG, AT(excludes_other), NULL,
	 "Count only the samples that have such a parent"},
	{"short-names", 0, OPTION_FLAG, AT(query.short_names), NULL,
	 "Collapse template arguments in C++ and Rust names"},
	{"children", 0, OPTION_FLAG, AT(grouping.children), NULL,
	 "Also count each sample for its callers (the default)"},
	{"no-children", 0, OPTION_NEGATION, AT(grouping.children), NULL,
	 "Count each sample only where it was taken"},
	{"percent-limit", 0, OPTION_REAL, AT(percent_limit), "PERCENT", "Leave lighter lines out"},
	{"symbols", 'S', OPTION_TEXT, AT(grouping.symbols), "NAMES",
	 "Only the lines of these functions; * and ? match anything"},
	{"dsos", 'd', OPTION_TEXT, AT(grouping.dsos), "NAMES", "Only the lines of these objects"},
	{"symbol-filter", 0, OPTION_TEXT, AT(grouping.search), "TEXT",
	 "Only the lines with this in their function or object"},
	{"hide-unresolved", 'U', OPTION_FLAG, AT(grouping.only_known), NULL,
	 "Only known functions"},
	{"show-nr-samples", 'n', OPTION_FLAG, AT(with_samples), NULL, "Add a column of samples"},
	{"show-total-period", 0, OPTION_FLAG, AT(with_periods), NULL, "Add a column of periods"},
	{"field-separator", 't', OPTION_TEXT, AT(separator), "TEXT",
	 "Put this between columns, in place of padding"},
	{"tui", 0, OPTION_IGNORED,
	 .help = "Accepted, as in perf; a terminal gets the browser anyway"},
	{"json", 0, OPTION_FLAG, AT(json), NULL, "Print the report as JSON"},
	{"csv", 0, OPTION_FLAG, AT(csv), NULL, "Print the report as CSV"},
	{"stats", 0, OPTION_FLAG, AT(stats), NULL, "Run pdata dump --stats instead"},
	{"dump-raw-trace", 'D', OPTION_FLAG, AT(dump), NULL, "Run pdata dump instead"},
	{0},
};

static const struct option_spec graph_options[] = {
	{"call-graph", 'g', OPTION_CUSTOM, 0, "FORM",
	 "How to draw call graphs (graph,0.5,caller,function,percent), or none", parse_graph,
	 .implied = "", .may_be_apart = true},
	{"inverted", 'G', OPTION_CUSTOM, 0, NULL, "The same as -g caller", parse_inverted},
	{"fold-recursion", 0, OPTION_FLAG, AT(graph.folds_recursion), NULL,
	 "Show a function that calls itself, even by way of others, only once"},
	{"max-stack", 0, OPTION_NUMBER, AT(input.max_stack), "N", "Keep the innermost N frames"},
	{"inline", 0, OPTION_FLAG, AT(query.inlines), NULL,
	 "Show inlined calls in every stack, and give them their own samples"},
	{"no-inline", 0, OPTION_FLAG, AT(no_inlines), NULL, "Show no inlined calls"},
	{0},
};

static const struct option_spec mode_options[] = {
	{"branch-stack", 'b', OPTION_FLAG, AT(input.stages.branches), NULL,
	 "Count each branch of the branch stacks, by its two ends"},
	{"no-branch-stack", 0, OPTION_NEGATION, AT(input.stages.branches), NULL,
	 "Count the samples themselves (the default)"},
	{"branch-history", 0, OPTION_FLAG, AT(input.stages.branch_history), NULL,
	 "Draw the branches that led to each sample, in place of its callers"},
	{"total-cycles", 0, OPTION_FLAG, AT(input.stages.by_cycles), NULL,
	 "Rank the blocks between branches by their cycles"},
	{"mem-mode", 0, OPTION_FLAG, AT(input.stages.accesses), NULL,
	 "Rank memory accesses by their latencies"},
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
		"On a terminal this opens a browser, in which ? lists the keys. With --stdio, or into a "
		"pipe or a file, it prints text.\n\n"
		"A column is a field or a measure: samples, period, overhead, overhead_children, "
		"ratio(EVENT,EVENT), or count, sum, min, max, max_at, mean or a percentile such as p99 of a "
		"field, as in sum(bytes). A measure among the keys of --sort orders the lines.\n\n"
		"The FORM of -g joins with commas any of: graph, fractal, flat, folded or none; the "
		"least percentage to show, then the most branches; caller (from callers down) or "
		"callee (from callees up, the default with --no-children); function, address or "
		"srcline; percent, period or count.",
	.groups = (const struct option_group[]){INPUT_GROUP(struct report_settings),
						{"The table", table_options},
						{"Call graphs", graph_options},
						{"Branches and memory", mode_options},
						SELECTION_GROUP(struct report_settings),
						WAIT_GROUP(struct report_settings),
						TRACE_GROUP(struct report_settings),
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
			{"The branches that are mispredicted most",
			 "pdata report -i branches.data -b --where mispredict==1 --sort srcline_from"},
			{0}},
	.settings_size = sizeof(struct report_settings),
	.defaults =
		&(const struct report_settings){
			.input.stages.itrace.usual = ITRACE_PROFILE,
			.grouping = {.children = true},
			.graph = {.threshold = 0.5},
		},
	.lists_fields = true,
	.release = release,
	.run = run_report,
};

static const struct option_spec access_options[] = {
	{"type", 0, OPTION_CHOICE, AT(input.stages.access_type), ACCESS_TYPE_WORDS,
	 "Which accesses to count (default: both)"},
	{0},
};

const struct command mem_report_command = {
	.name = "mem report",
	.summary = "Show where memory accesses waited",
	.operands = "[FILE...]",
	.description = "This is `pdata report --mem-mode -n`. Each access weighs its latency, so a "
		       "line's overhead is its share of the cycles spent waiting for memory.",
	.groups = (const struct option_group[]){INPUT_GROUP(struct report_settings),
						{"Accesses", access_options},
						{"The table", table_options},
						{"Call graphs", graph_options},
						SELECTION_GROUP(struct report_settings),
						LOOKUP_GROUP(struct report_settings),
						PREAMBLE_GROUP(struct report_settings),
						{0}},
	.examples =
		(const struct example[]){
			{"By the cache that had the data",
			 "pdata mem report -i memory.data --sort mem"},
			{"The slowest variables",
			 "pdata mem report -i memory.data --sort data_symbol -F '+mean(weight),p99(weight)'"},
			{0}},
	.settings_size = sizeof(struct report_settings),
	.defaults =
		&(const struct report_settings){
			.input.stages.accesses = true,
			.grouping = {.children = true},
			.graph = {.threshold = 0.5},
			.with_samples = true,
		},
	.lists_fields = true,
	.release = release,
	.run = run_report,
};
