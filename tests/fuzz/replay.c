// A whole recording through replay: as script, report, annotate and top go through it.
#include "samples/annotate/annotation.h"
#include "samples/query/call_tree.h"
#include "samples/query/result.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/in_place.h"
#include "tools/script/printer.h"

enum {
	ANNOTATED = 3,
	RECORDS_PER_ROUND = 16,
};

static const struct replay_options options = {.objects.file_only = true, .threads = 1};

static struct pdata_error *print_both_ways(void *context, unsigned worker,
					   const struct replayed_sample *sample, struct buffer *out)
{
	struct printer *printer = context;
	printer->sample = sample;
	print_sample(printer, out);
	print_sample_json(printer, out);
	return NULL;
}

static struct pdata_error *print_other(void *context, unsigned worker,
				       const struct replayed_record *record, struct buffer *out)
{
	const struct printer *printer = context;
	return print_record(printer->script, out, record);
}

static void script_deinit(struct script *script)
{
	vector_deinit(&script->styles);
	payload_types_deinit(&script->payload_types);
}

static struct pdata_error *run_script(struct replay *replay)
{
	const struct recording *recording = replay_recording(replay);
	AUTO(script_deinit)
	struct script script = {
		.replay = replay, .arch = recording_arch(recording), .inlines = true};
	TRY(payload_types_load(&script.payload_types, recording));
	for (size_t i = 0; i < recording->events.count; i++)
		TRY(vector_append(&script.styles, (struct event_style){UINT32_MAX, true}));
	AUTO(printer_deinit) struct printer printer = {0};
	TRY(printer_init(&printer, &script));
	uint64_t types = BIT(RECORD_MMAP) | BIT(RECORD_MMAP2) | BIT(RECORD_COMM) |
			 BIT(RECORD_NAMESPACES) | BIT(RECORD_KSYMBOL) | BIT(RECORD_TEXT_POKE);
	return replay_run(replay, &(struct visitor){.in_order = true,
						    .stacks = true,
						    .side_types = types,
						    .context = &printer,
						    .sample = print_both_ways,
						    .record = print_other});
}

static struct pdata_error *run_report(const struct profile *profile)
{
	static const struct grouping grouping = {"tid,symbol", .children = true};
	static const struct graph_settings graph = {
		.order = ORDER_CALLER, .threshold = 0.5, .folds_recursion = true};
	AUTO(result_deinit)
	struct result named = {
		{.by_thread = true, .addresses = true, .lines = true, .inlines = true}};
	TRY(result_add_profile(&named, profile));
	if (!named.rows.count)
		return NULL;
	AUTO(groups_deinit) struct groups groups = {0};
	AUTO(call_trees_deinit) struct call_trees trees = {0};
	TRY(groups_init(&groups, &named, &grouping));
	TRY(call_trees_init(&trees, &groups, &graph));
	TRY(groups_build(&groups, &named.events.items[named.rows.items[0].event]));
	TRY(call_trees_gather(&trees, groups.list.count));
	for (uint32_t i = 0; i < groups.list.count; i++)
		TRY(call_trees_grow(&trees, i));
	AUTO(caveats_deinit) struct caveats caveats = {0};
	return caveats_add_profile(&caveats, profile);
}

static struct pdata_error *run_annotate(const struct profile *profile)
{
	AUTO(functions_deinit) struct functions functions = {0};
	TRY(functions_gather(&functions, profile, NULL));
	for (size_t i = 0; i < MIN(functions.all.count, ANNOTATED); i++) {
		AUTO(annotation_deinit) struct annotation annotation = {0};
		TRY(annotation_build(&annotation, profile->replay, &functions.all.items[i],
				     &(struct annotation_options){.bytecode = true}));
	}
	return NULL;
}

static struct pdata_error *ignore(void *context, unsigned worker,
				  const struct replayed_sample *sample, struct buffer *out)
{
	return NULL;
}

static struct pdata_error *run_live(struct reader *reader)
{
	AUTO(replay_guard) struct replay *replay = NULL;
	TRY(replay_open_live(reader_recording(reader), &options, &replay));
	TRY(reader_rewind(reader));
	for (size_t count = 1;; count++) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		if (!record)
			return NULL;
		TRY(replay_push(replay, record));
		if (count % RECORDS_PER_ROUND == 0)
			TRY(replay_advance(replay,
					   &(struct visitor){.stacks = true, .sample = ignore}));
	}
}

FUZZ(input)
{
	AUTO(reader_guard) struct reader *reader = NULL;
	AUTO(replay_guard) struct replay *replay = NULL;
	AUTO(profile_deinit) struct profile profile = {0};
	TRY(reader_open_memory(input, "input", &reader));
	TRY(replay_open(reader, &options, &replay));
	TRY(run_script(replay));
	TRY(profile_build(&profile, replay, &(struct profile_options){true, 10}));
	TRY(run_report(&profile));
	TRY(run_annotate(&profile));
	AUTO(profile_deinit) struct profile flat = {0};
	TRY(profile_build(&flat, replay, &(struct profile_options){.merge_functions = true}));
	TRY(run_report(&flat));
	return run_live(reader);
}
