#include <unistd.h>

#include "format/text/text.h"
#include "samples/annotate/gaps.h"
#include "samples/annotate/lookup.h"
#include "tools/annotate/json.h"
#include "tools/browser/recordings.h"
#include "tools/browser/terminal.h"
#include "tools/cli/input.h"
#include "tools/output/console.h"
#include "tools/output/listing/listing.h"
#include "tools/output/warnings.h"

#define UNSET_TOP UINT64_MAX
#define USUAL_TOP 10

struct annotate_settings {
	struct input_settings input;
	struct wanted query;
	uint64_t top;
	double percent_limit;
	bool json, stdio2;
	struct annotation_options annotation;
	struct listing_options listing;
};

struct annotate {
	const struct annotate_settings *settings;
	struct input input;
	struct profile profile;
	struct functions sampled;
	struct branch_counts branches;
	struct matches matches;
	struct caveats caveats;
	struct gaps gaps;
};

static void annotate_deinit(struct annotate *annotate)
{
	gaps_deinit(&annotate->gaps);
	branch_counts_deinit(&annotate->branches);
	caveats_deinit(&annotate->caveats);
	vector_deinit(&annotate->matches.all);
	functions_deinit(&annotate->sampled);
	profile_deinit(&annotate->profile);
	input_deinit(&annotate->input);
}

static struct pdata_error *count_samples(struct annotate *annotate, const struct wanted *query)
{
	functions_deinit(&annotate->sampled);
	profile_deinit(&annotate->profile);
	TRY(wanted_profile(query, annotate->input.replay, &annotate->profile));
	return functions_gather(&annotate->sampled, &annotate->profile, NULL);
}

static struct pdata_error *choose_hottest(struct annotate *annotate)
{
	const struct annotate_settings *settings = annotate->settings;
	vector_for_each(function, &annotate->sampled.all) {
		if (100 * function->share < settings->percent_limit ||
		    (settings->top && annotate->matches.all.count == settings->top))
			break;
		TRY(vector_append(&annotate->matches.all, *function));
	}
	return NULL;
}

// A function without samples of its own may have run as a part of others.
static struct pdata_error *choose_by_name(struct annotate *annotate)
{
	const struct wanted *query = &annotate->settings->query;
	struct replay *replay = annotate->input.replay;
	struct matches *matches = &annotate->matches;
	TRY(wanted_find(query, replay, &annotate->sampled, matches));
	if (matches->all.count && (matches->all.items->hits.count ||
				   object_is_kernel_generated(matches->all.items->object)))
		return NULL;
	matches->all.count = 0;
	functions_deinit(&annotate->sampled);
	profile_deinit(&annotate->profile);
	TRY(profile_build(&annotate->profile, replay,
			  &(struct profile_options){.stacks = true, .merge_threads = true}));
	TRY(functions_gather(&annotate->sampled, &annotate->profile, NULL));
	TRY(wanted_find_inlined(query, &annotate->profile, &annotate->sampled, matches));
	if (!matches->all.count)
		return wanted_find(query, replay, &annotate->sampled, matches);
	console_note("%s was inlined, so this shows the function%s that it is part of", query->name,
		     plural(matches->all.count));
	return NULL;
}

// What other objects lack matters only if the answer is about all of them, or there is none.
static struct pdata_error *choose_functions(struct annotate *annotate)
{
	const struct wanted *query = &annotate->settings->query;
	struct replay *replay = annotate->input.replay;
	bool is_narrow = query->name || query->dsos;
	TRY(count_samples(annotate, query));
	TRY(query->name ? choose_by_name(annotate) : choose_hottest(annotate));
	if (is_narrow && annotate->matches.all.count) {
		uint64_t samples = 0;
		vector_for_each(total, &annotate->sampled.totals)
			samples += total->samples;
		return caveats_add_replay(&annotate->caveats, replay, samples);
	}
	if (is_narrow && !query->name)
		TRY(count_samples(annotate, &(struct wanted){0}));
	return caveats_add_profile(&annotate->caveats, &annotate->profile);
}

// A line for each function to come.
static void put_contents(struct buffer *out, const struct matches *matches)
{
	console_style(out, STYLE_DIM);
	buffer_put_string(out, "Overhead  Function");
	console_style(out, STYLE_PLAIN);
	buffer_put_byte(out, '\n');
	vector_for_each(function, &matches->all) {
		buffer_printf(out, "%7.2f%%  ", 100 * function->share);
		const char *name = symbol_display_name(function->object, function->symbol);
		text_safe_string(out, name);
		console_style(out, STYLE_DIM);
		if (strcmp(name, function->object->name) != 0) {
			buffer_put_string(out, " in ");
			text_safe_string(out, function->object->name);
		}
		object_put_interval(out, function->object, ", live");
		console_style(out, STYLE_PLAIN);
		buffer_put_byte(out, '\n');
	}
}

static struct pdata_error *build(struct annotate *annotate, const struct function *function,
				 struct annotation *annotation)
{
	struct annotation_options options = annotate->settings->annotation;
	options.totals = annotate->sampled.totals.items;
	options.branches = &annotate->branches;
	TRY(annotation_build(annotation, annotate->input.replay, function, &options));
	return gaps_note(&annotate->gaps, annotation, &options);
}

static struct pdata_error *print_json(struct annotate *annotate)
{
	struct json json = {.out = console_output()};
	json_open_object(&json, NULL);
	json_open_array(&json, "symbols");
	vector_for_each(function, &annotate->matches.all) {
		AUTO(annotation_deinit) struct annotation annotation = {0};
		TRY(build(annotate, function, &annotation));
		annotation_json(&json, &annotation);
		TRY(console_spill());
	}
	json_close_array(&json);
	caveats_json(&annotate->caveats, &json);
	json_close_object(&json);
	json_end_line(&json);
	return NULL;
}

static struct pdata_error *print_text(struct annotate *annotate)
{
	struct buffer *out = console_output();
	struct listing_options options = annotate->settings->listing;
	options.ascii = !console_takes_utf8();
	bool several = annotate->matches.all.count > 1;
	if (several)
		put_contents(out, &annotate->matches);
	size_t sampled = annotate->sampled.all.count, shown = annotate->matches.all.count;
	if (several && !annotate->settings->query.name && shown < sampled)
		buffer_printf(out, "%10sand %zu more; see --top\n", "", sampled - shown);
	vector_for_each(function, &annotate->matches.all) {
		AUTO(annotation_deinit) struct annotation annotation = {0};
		TRY(build(annotate, function, &annotation));
		if (several)
			buffer_put_byte(out, '\n');
		TRY(annotation_listing(out, &annotation, &options, NULL));
		TRY(console_spill());
	}
	return NULL;
}

// Asking for a function by name fails if nothing of that name has any code to show.
static struct pdata_error *check_for_code(struct annotate *annotate)
{
	if (!annotate->matches.all.count)
		return wanted_not_found(&annotate->settings->query, annotate->input.replay,
					&annotate->sampled);
	vector_for_each(function, &annotate->matches.all) {
		const struct symbol *symbol = function->symbol;
		if (object_code(function->object, symbol->address, symbol->size).size)
			return NULL;
	}
	AUTO(annotation_deinit) struct annotation annotation = {0};
	TRY(build(annotate, annotate->matches.all.items, &annotation));
	if (annotation.bytecode.count)
		return NULL;
	struct pdata_error *error =
		error_new(ERROR_NOT_FOUND, "%s: no code for %s: %s", annotation.recording->name,
			  annotation.name, annotation.no_code.cause);
	const char *remedy = annotation.no_code.remedy;
	return remedy ? error_remedy(error, "%s", remedy) : error;
}

static struct pdata_error *take_operand(struct annotate_settings *settings,
					const struct invocation *invocation)
{
	if (invocation->operand_count + !!settings->query.name > 1)
		return error_remedy(error_new(ERROR_USAGE, "annotate takes one symbol"),
				    "Name the recording with -i FILE. A pattern such as 'bpf_*' "
				    "matches several symbols.");
	if (!invocation->operand_count)
		return NULL;
	const char *operand = settings->query.name = invocation->operands[0];
	if (!settings->input.path && strstr(operand, ".data") && access(operand, F_OK) == 0)
		return error_remedy(error_new(ERROR_USAGE, "annotate takes a symbol, not a file"),
				    "Name the recording with -i %s.", operand);
	return NULL;
}

// Behind the code lies a table of the functions.
static struct pdata_error *browse(const struct annotate_settings *settings,
				  struct invocation *invocation)
{
	struct view view = {
		.input = settings->input,
		.query = {"dso,symbol", USUAL_COLUMNS},
		.grouping = {.dsos = settings->query.dsos},
		.graph = {.threshold = 0.5, .folds_recursion = true},
		.percent_limit = settings->percent_limit,
		.annotation = settings->annotation,
		.listing = settings->listing,
	};
	return browse_recordings(&view, settings->query.name ?: "", invocation);
}

static struct pdata_error *run(void *raw_settings, struct invocation *invocation)
{
	struct annotate_settings *settings = raw_settings;
	TRY(take_operand(settings, invocation));
	settings->input.counts_leaves = true;
	if (!settings->json && !settings->stdio2 && settings->top == UNSET_TOP &&
	    terminal_is_usable())
		return browse(settings, invocation);
	if (settings->top == UNSET_TOP)
		settings->top = USUAL_TOP;
	AUTO(annotate_deinit) struct annotate annotate = {.settings = settings};
	settings->input.stages.itrace.usual = ITRACE_COUNTS;
	TRY(input_open_replay(&annotate.input, &settings->input));
	TRY(choose_functions(&annotate));
	TRY(branch_counts_gather(&annotate.branches, annotate.input.replay));
	branch_counts_place(&annotate.branches);
	TRY(caveats_warn(&annotate.caveats));

	AUTO(error_guard)
	struct pdata_error *missing = settings->query.name ? check_for_code(&annotate) : NULL;
	if (!annotate.matches.all.count && !missing)
		console_note("no samples fell in a known function");

	if (!missing)
		console_start_pager();
	if (settings->json)
		TRY(print_json(&annotate));
	else if (!missing)
		TRY(print_text(&annotate));
	TRY(console_flush());
	vector_for_each(message, &annotate.gaps.messages.keys)
		console_note("%s", (const char *)message->data);
	TRY(input_finish(&annotate.input, invocation));
	return HAND_OVER(missing);
}

#define SETTING(member) offsetof(struct annotate_settings, member)

static const struct option_spec choosing_options[] = {
	{"symbol", 's', OPTION_TEXT, SETTING(query.name), "SYMBOL", "The same as the operand"},
	{"dsos", 'd', OPTION_TEXT, SETTING(query.dsos), "DSO,...", "Look only in these objects"},
	{"top", 0, OPTION_NUMBER, SETTING(top), "N",
	 "Without SYMBOL, print this many functions: 10 by default, and 0 for all"},
	{"percent-limit", 0, OPTION_REAL, SETTING(percent_limit), "PERCENT",
	 "Without SYMBOL, leave out the functions below this overhead"},
	{0},
};

static const struct option_spec showing_options[] = {
	{"print-line", 'l', OPTION_FLAG, SETTING(listing.lines), NULL,
	 "Start with a summary by source line"},
	{"fold", 0, OPTION_FLAG, SETTING(listing.fold), NULL,
	 "Leave out the stretches that have no samples"},
	{"xlated", 0, OPTION_FLAG, SETTING(annotation.bytecode), NULL,
	 "Show BPF bytecode beside the machine code"},
	{"disassembler-style", 'M', OPTION_CHOICE, SETTING(annotation.syntax), "att|intel",
	 "The syntax for x86"},
	{"show-nr-samples", 'n', OPTION_FLAG, SETTING(listing.samples), NULL,
	 "Show counts beside the percentages"},
	{"asm-raw", 0, OPTION_FLAG, SETTING(listing.bytes), NULL, "Show each instruction's bytes"},
	{"addresses", 0, OPTION_FLAG, SETTING(listing.addresses), NULL,
	 "Show addresses in place of offsets"},
	{"source", 0, OPTION_NEGATION, SETTING(annotation.no_source), NULL,
	 "Show source lines, as is the default"},
	{"no-source", 0, OPTION_FLAG, SETTING(annotation.no_source), NULL,
	 "Leave out source lines"},
	{"tui", 0, OPTION_IGNORED,
	 .help = "Accepted, as in perf; a terminal gets the browser anyway"},
	{"json", 0, OPTION_FLAG, SETTING(json), NULL, "Print JSON"},
	{"stdio2", 0, OPTION_FLAG, SETTING(stdio2), NULL, "The same as --stdio"},
	{0},
};

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show the samples on each instruction of a function",
	.operands = "[SYMBOL]",
	.description =
		"Disassembles functions, with each instruction's share of the samples, its source "
		"line and the name of what it calls. BPF programs, trampolines and dispatchers are "
		"shown against the bytes that were live when each sample was taken, one listing for "
		"each version. Branch stacks add how often each block ran, and how often each branch "
		"was taken and mispredicted.\n\n"
		"SYMBOL is a function's name, mangled or not, a BPF function's bare name, or a "
		"pattern with * and ?. It need not have samples. Without it, the hottest functions "
		"are shown.\n\n"
		"On a terminal this opens a browser, in which ? lists the keys. With --stdio or --top, "
		"or into a pipe or a file, it prints text.",
	.groups =
		(const struct option_group[]){
			INPUT_GROUP(struct annotate_settings),
			{"Choosing functions", choosing_options},
			{"Showing them", showing_options},
			SELECTION_GROUP(struct annotate_settings),
			TRACE_GROUP(struct annotate_settings),
			LOOKUP_GROUP(struct annotate_settings),
			{0},
		},
	.examples =
		(const struct example[]){
			{"The hot parts of the hottest functions", "pdata annotate --fold"},
			{"One function, with its hottest source lines first",
			 "pdata annotate -l main"},
			{"A BPF function beside its bytecode",
			 "pdata annotate --xlated xdp_filter"},
			{"Every trampoline, from the file alone",
			 "pdata annotate -i bug.data --file-only 'bpf_trampoline_*'"},
			{0},
		},
	.settings_size = sizeof(struct annotate_settings),
	.defaults = &(const struct annotate_settings){.top = UNSET_TOP},
	.run = run,
};
