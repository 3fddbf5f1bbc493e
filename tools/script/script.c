// pdata script: samples in time order, as `perf script` prints them.
#include <inttypes.h>

#include "format/text/text.h"
#include "samples/replay/preload.h"
#include "samples/traces/trace_stage.h"
#include "tools/cli/preamble.h"
#include "tools/output/console.h"
#include "tools/output/warnings.h"
#include "tools/script/printer.h"

enum {
	WIDEST_LABEL = 256, // One absurd event name must not pad every line.
};

struct script_settings {
	struct input_settings input;
	struct field_choice fields;
	bool json, csv, nanoseconds, relative_time, delta_time, full_paths;
	bool hide_stacks, inlines, no_inlines;
	bool show_tasks, show_maps, show_switches, show_lost, show_namespaces, show_cgroups;
	bool show_bpf, show_pokes;
};

struct script_run {
	const struct script_settings *settings;
	struct script script;
	VECTOR(struct printer) printers; // By worker.
	uint64_t previous_time;
};

static void script_run_deinit(struct script_run *run)
{
	vector_for_each(printer, &run->printers)
		printer_deinit(printer);
	vector_deinit(&run->printers);
	vector_for_each(style, &run->script.styles)
		buffer_deinit(&style->label);
	vector_deinit(&run->script.styles);
	script_columns_deinit(&run->script.columns);
	payload_types_deinit(&run->script.payload_types);
}

static uint64_t shown_types(const struct script_settings *settings)
{
	return (settings->show_tasks ? BIT(RECORD_COMM) | BIT(RECORD_FORK) | BIT(RECORD_EXIT) : 0) |
	       (settings->show_maps ? BIT(RECORD_MMAP) | BIT(RECORD_MMAP2) : 0) |
	       (settings->show_switches ? BIT(RECORD_SWITCH) | BIT(RECORD_SWITCH_CPU_WIDE) : 0) |
	       (settings->show_lost ? BIT(RECORD_LOST) : 0) |
	       (settings->show_namespaces ? BIT(RECORD_NAMESPACES) : 0) |
	       (settings->show_cgroups ? BIT(RECORD_CGROUP) : 0) |
	       (settings->show_bpf ? BIT(RECORD_KSYMBOL) | BIT(RECORD_BPF_EVENT) : 0) |
	       (settings->show_pokes ? BIT(RECORD_TEXT_POKE) : 0);
}

static struct pdata_error *choose_styles(struct script_run *run, const struct recording *recording)
{
	const struct script_settings *settings = run->settings;
	TRY(field_choice_check(&settings->fields, recording));
	TRY(vector_resize(&run->script.styles, recording->events.count));
	size_t width = 0;
	vector_for_each(event, &recording->events)
		width = MAX(width, strlen((*event)->name));

	vector_for_each(each, &recording->events) {
		const struct event *event = *each;
		struct event_style *style = &run->script.styles.items[event->index];
		bool has_stack = event_has_stacks(event) && !settings->hide_stacks;
		style->fields = field_choice_for(&settings->fields, event, has_stack);
		style->members = field_choice_members(&settings->fields, event);
		style->with_path = style->members & PRINT_DSO &&
				   !settings->fields.by_class[class_of(event)].replaces_defaults;
		uint64_t shown = settings->json ? style->members : style->fields;
		style->with_stack = has_stack && !settings->csv && shown & PRINT_IP;
		style->is_branch = event_is_traced_branch(event);
		buffer_fill(&style->label, ' ', MIN(width - strlen(event->name), WIDEST_LABEL));
		text_safe_string(&style->label, event->name);
		buffer_put_string(&style->label, ": ");
		TRY(buffer_check(&style->label));
	}
	return NULL;
}

static struct pdata_error *prepare(struct script_run *run, struct replay *replay)
{
	const struct script_settings *settings = run->settings;
	const struct recording *recording = replay_recording(replay);
	struct script *script = &run->script;
	script->replay = replay;
	script->arch = recording_arch(recording);
	script->time_decimals = settings->nanoseconds ? 9 : 6;
	script->unwound_inlines = !settings->no_inlines;
	script->inlines = settings->inlines && !settings->no_inlines;
	script->previous_time = settings->delta_time ? &run->previous_time : NULL;
	script->path_width = widest_object_path(replay);
	script->full_paths = settings->full_paths;
	uint64_t last;
	if (settings->relative_time)
		replay_time_range(replay, &script->time_origin, &last);
	TRY(choose_styles(run, recording));
	TRY(payload_types_load(&script->payload_types, recording));
	TRY(vector_resize(&run->printers, replay_workers(replay)));
	TRY(script_columns_init(&script->columns, &settings->fields,
				settings->json	? SCRIPT_JSON
				: settings->csv ? SCRIPT_CSV
						: SCRIPT_TEXT,
				replay));
	vector_for_each(printer, &run->printers) {
		printer->worker = printer - run->printers.items;
		TRY(printer_init(printer, script));
	}
	return NULL;
}

static struct pdata_error *visit_sample(void *context, unsigned worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	const struct script_run *run = context;
	if (!run->script.styles.items[sample->event->index].fields)
		return NULL;
	struct printer *printer = &run->printers.items[worker];
	printer->sample = sample;
	printer->samples++;
	if (run->settings->json)
		print_sample_json(printer, out);
	else if (run->settings->csv)
		script_columns_put(&run->script.columns, worker, sample, out, NULL);
	else if (sample->traced && sample->traced->gap)
		print_gap(printer, out);
	else
		print_sample(printer, out);
	return buffer_check(&printer->scratch);
}

static struct pdata_error *visit_record(void *context, unsigned worker,
					const struct replayed_record *record, struct buffer *out)
{
	const struct script_run *run = context;
	return (run->settings->json ? print_record_json : print_record)(&run->script, out, record);
}

static struct pdata_error *emit(void *context, struct span bytes)
{
	return console_write(bytes);
}

static struct pdata_error *warn_of_caveats(const struct script_run *run)
{
	AUTO(caveats_deinit) struct caveats caveats = {0};
	uint64_t samples = 0, without_code = 0;
	vector_for_each(printer, &run->printers) {
		samples += printer->samples;
		without_code += printer->places_without_code;
		TRY(caveats_add_unnamed(&caveats, &printer->unnamed));
	}
	TRY(console_flush());
	if (without_code)
		console_warn(
			"no instructions are shown for %" PRIu64 " place%s whose code was not "
			"found\n  Put the binaries under --symfs, or run `pdata archive` on the "
			"recording host.",
			without_code, plural(without_code));
	TRY(caveats_add_replay(&caveats, run->script.replay, samples));
	return caveats_warn(&caveats);
}

static struct pdata_error *check(const struct script_settings *settings)
{
	if (settings->relative_time && settings->delta_time)
		return error_new(ERROR_USAGE, "--reltime and --deltatime cannot be combined");
	if (!settings->json && !settings->csv)
		return NULL;
	if (settings->json && settings->csv)
		return error_new(ERROR_USAGE, "--json and --csv cannot be combined");
	if (settings->relative_time || settings->delta_time)
		return error_new(ERROR_USAGE,
				 "--json and --csv give times only as they were recorded");
	if (settings->input.header || settings->input.header_only)
		return error_remedy(error_new(ERROR_USAGE, "--json and --csv have no header"),
				    "Use `pdata dump --header --json`.");
	if (settings->csv && shown_types(settings))
		return error_remedy(error_new(ERROR_USAGE, "--csv lists only samples"),
				    "Use --json.");
	if (field_choice_adds(&settings->fields, PRINT_INSN | PRINT_INSNLEN | PRINT_DISASM |
							 PRINT_BRSTACKINSN | PRINT_BRSTACKINSNLEN |
							 PRINT_BRSTACKDISASM))
		return error_new(ERROR_USAGE, "instructions are only shown as text");
	return NULL;
}

static struct pdata_error *run_script(void *context, struct invocation *invocation)
{
	struct script_settings *settings = context;
	TRY(check(settings));
	// A line's time may depend on the one before, and the disassemblers are for one thread.
	if (settings->delta_time ||
	    field_choice_adds(&settings->fields, PRINT_DISASM | PRINT_BRSTACKDISASM))
		settings->input.threads = 1;
	settings->input.stages.itrace.usual = ITRACE_LISTING;
	TRY(input_from_operand(&settings->input, invocation));
	AUTO(input_deinit) struct input input = {0};
	TRY(preamble_open(&input, &settings->input));
	if (!input.replay)
		return input_finish(&input, invocation);
	AUTO(script_run_deinit) struct script_run run = {.settings = settings};
	TRY(prepare(&run, input.replay));

	struct visitor visitor = {
		.in_order = true,
		.side_types = shown_types(settings),
		.context = &run,
		.sample = visit_sample,
		.record = visit_record,
		.emit = emit,
	};
	bool always_names = true;
	vector_for_each(style, &run.script.styles) {
		visitor.stacks |= style->with_stack;
		always_names &= (style->fields & PRINT_SYM) && (style->fields & PRINT_IP);
	}
	if (always_names && !settings->input.selection.dsos)
		TRY(replay_preload_names(input.replay, visitor.stacks));
	field_set_prepare(run.script.columns.fields, &visitor);
	console_start_pager();
	if (settings->csv && !console_is_quiet())
		script_columns_put_titles(&run.script.columns, console_output());
	TRY(replay_run(input.replay, &visitor));
	TRY(field_set_check(run.script.columns.fields));
	TRY(warn_of_caveats(&run));
	return input_finish(&input, invocation);
}

static struct pdata_error *parse_fields(void *group, const char *value)
{
	struct script_settings *settings = group;
	return field_choice_parse(&settings->fields, value);
}

static void release(void *settings)
{
	field_choice_deinit(&((struct script_settings *)settings)->fields);
}

// An --itrace before or after one of these has its way.
static struct pdata_error *list_trace(struct script_settings *settings, const char *letters,
				      const char *fields)
{
	struct itrace_request *itrace = &settings->input.stages.itrace;
	itrace->letters = itrace->letters ?: letters;
	settings->nanoseconds = true;
	return field_choice_parse(&settings->fields, fields);
}

static struct pdata_error *parse_call_trace(void *group, const char *value)
{
	return list_trace(group, "ce", "-ip,-addr,-event,-period,+callindent");
}

static struct pdata_error *parse_call_return_trace(void *group, const char *value)
{
	return list_trace(group, "cre", "-ip,-addr,-event,-period,+callindent,+flags");
}

static struct pdata_error *parse_instruction_trace(void *group, const char *value)
{
	if (strcmp(value, "raw") != 0 && strcmp(value, "disasm") != 0)
		return error_new(ERROR_USAGE, "'%s' is neither raw nor disasm", value);
	return list_trace(group, "i1ie",
			  *value == 'r' ? "-event,-period,+insn" : "-event,-period,+disasm");
}

#define AT(member) offsetof(struct script_settings, member)

static const struct option_spec output_options[] = {
	{"fields", 'F', OPTION_CUSTOM, 0, "FIELDS",
	 "Print these fields, or with + and - add to and take from the usual ones", parse_fields},
	{"json", 0, OPTION_FLAG, AT(json), NULL, "Print one JSON object for each sample"},
	{"csv", 0, OPTION_FLAG, AT(csv), NULL, "Print one line of CSV for each sample"},
	{"ns", 0, OPTION_FLAG, AT(nanoseconds), NULL, "Show times to the nanosecond"},
	{"reltime", 0, OPTION_FLAG, AT(relative_time), NULL, "Count times from the first sample"},
	{"deltatime", 0, OPTION_FLAG, AT(delta_time), NULL, "Count each time from the one before"},
	{"full-source-path", 0, OPTION_FLAG, AT(full_paths), NULL,
	 "Show the folders of source files"},
	{"hide-call-graph", 'G', OPTION_FLAG, AT(hide_stacks), NULL, "Leave stacks out"},
	{"max-stack", 0, OPTION_NUMBER, AT(input.max_stack), "N", "Keep the innermost N frames"},
	{"inline", 0, OPTION_FLAG, AT(inlines), NULL,
	 "Show inlined calls in every stack, not only in DWARF ones"},
	{"no-inline", 0, OPTION_FLAG, AT(no_inlines), NULL, "Show no inlined calls"},
	{"symbols", 'S', OPTION_TEXT, AT(input.selection.symbols), "NAMES",
	 "Only samples in these functions"},
	{0},
};

static const struct option_spec listing_options[] = {
	{"call-trace", 0, OPTION_CUSTOM, 0, NULL, "Each call, indented by its depth",
	 parse_call_trace},
	{"call-ret-trace", 0, OPTION_CUSTOM, 0, NULL, "Each call and return",
	 parse_call_return_trace},
	{"insn-trace", 0, OPTION_CUSTOM, 0, "raw|disasm", "Each instruction, as bytes or as text",
	 parse_instruction_trace, .implied = "raw"},
	{0},
};

static const struct option_spec record_options[] = {
	{"show-task-events", 0, OPTION_FLAG, AT(show_tasks), NULL, "Forks, renames and exits"},
	{"show-mmap-events", 0, OPTION_FLAG, AT(show_maps), NULL, "Maps"},
	{"show-switch-events", 0, OPTION_FLAG, AT(show_switches), NULL, "Context switches"},
	{"show-lost-events", 0, OPTION_FLAG, AT(show_lost), NULL, "Losses"},
	{"show-namespace-events", 0, OPTION_FLAG, AT(show_namespaces), NULL, "Namespaces"},
	{"show-cgroup-events", 0, OPTION_FLAG, AT(show_cgroups), NULL, "Cgroups"},
	{"show-bpf-events", 0, OPTION_FLAG, AT(show_bpf), NULL, "BPF code coming and going"},
	{"show-text-poke-events", 0, OPTION_FLAG, AT(show_pokes), NULL, "Patches to kernel code"},
	{0},
};

const struct command script_command = {
	.name = "script",
	.summary = "Print samples in time order, as perf script does",
	.operands = "[FILE]",
	.description =
		"Prints each sample with its thread, time, event, function and stack, in the format "
		"that flame graph scripts and other readers of perf script expect.\n\n"
		"-F takes perf's fields, which are" SCRIPT_FIELD_NAMES
		", and any that is listed below, "
		"which it prints as name=value. A list that starts with hw:, sw:, "
		"trace:, raw: or break: is only for events of that kind.",
	.groups = (const struct option_group[]){INPUT_GROUP(struct script_settings),
						{"Output", output_options},
						{"Other records to show", record_options},
						SELECTION_GROUP(struct script_settings),
						WAIT_GROUP(struct script_settings),
						TRACE_GROUP(struct script_settings),
						{"Listings of a hardware trace", listing_options},
						LOOKUP_GROUP(struct script_settings),
						PREAMBLE_GROUP(struct script_settings),
						{0}},
	.examples = (const struct example[]){{"Every sample of perf.data", "pdata script"},
					     {"With process ids and source lines",
					      "pdata script -F +pid,+srcline"},
					     {"One thread's first tenth, for jq",
					      "pdata script --json --tid 4242 --time 10%/1"},
					     {0}},
	.settings_size = sizeof(struct script_settings),
	.lists_fields = true,
	.release = release,
	.run = run_script,
};
