#include "tools/cli/dumping.h"

#include "tools/cli/record_filter.h"
#include "tools/output/console.h"
#include "tools/output/dump/dumper.h"

struct dump {
	const struct dump_settings *settings;
	struct reader *reader;
	struct record_filter filter;
	struct dumper dumper;
	struct stats stats;
};

static void dump_deinit(struct dump *dump)
{
	record_filter_deinit(&dump->filter);
	dumper_deinit(&dump->dumper);
	stats_deinit(&dump->stats);
}

static struct pdata_error *visit(struct dump *dump, const struct record *record)
{
	const struct dump_settings *settings = dump->settings;
	if (unlikely(record->type == RECORD_AUXTRACE_INFO)) {
		struct cursor c = cursor_over(record_body(record), dump->dumper.recording->order);
		dump->dumper.has_intel_pt = cursor_u32(&c) == AUXTRACE_INTEL_PT;
	}
	if (settings->types.count && !table_find(&settings->types, record->type))
		return NULL;
	if (dump->filter.active) {
		bool taken;
		TRY(record_filter_takes(&dump->filter, record, &taken, &(uint64_t){0}));
		if (!taken)
			return NULL;
	}
	if (settings->stats)
		return stats_add(&dump->stats, record);
	TRY(dumper_spill(&dump->dumper));
	return dump_record(&dump->dumper, record);
}

static struct pdata_error *visit_all(struct dump *dump)
{
	for (;;) {
		const struct record *record;
		TRY(reader_next(dump->reader, &record));
		if (!record)
			return NULL;
		struct pdata_error *error = visit(dump, record);
		if (unlikely(error))
			TRY(reader_tolerate(dump->reader, record->offset, error));
	}
}

static struct pdata_error *dump_all(struct dump *dump)
{
	const struct dump_settings *settings = dump->settings;
	const struct container *container = reader_container(dump->reader);
	if (settings->header) {
		TRY(reader_complete(dump->reader));
		return dump_header(&dump->dumper, container);
	}
	TRY(record_filter_init(&dump->filter, dump->reader, &settings->input));
	bool takes_all = !settings->types.count && !dump->filter.active;
	if (takes_all && !settings->json && !settings->stats)
		TRY(dump_header(&dump->dumper, container));
	TRY(takes_all && settings->stats
		    ? stats_scan(&dump->stats, dump->reader, input_threads(&settings->input))
		    : visit_all(dump));
	if (settings->aux && !settings->stats && !dump->dumper.has_intel_pt)
		console_warn("%s has no Intel PT trace, the only kind that --aux decodes",
			     dump->dumper.recording->name);
	return settings->stats ? stats_print(&dump->stats, &dump->dumper) : NULL;
}

struct pdata_error *dump_run(const struct dump_settings *settings, struct invocation *invocation)
{
	AUTO(input_deinit) struct input input = {0};
	struct reader_options options = {record_filter_rewinds(&settings->input.selection)};
	TRY(input_open(&input, &settings->input, &options));

	console_start_pager();
	AUTO(dump_deinit)
	struct dump dump = {
		.settings = settings,
		.reader = input.reader,
		.dumper = {.listing = listing_to(console_output(), settings->json),
			   .recording = input.recording,
			   .verbose = console_is_verbose(),
			   .aux_packets = settings->aux},
		.stats = {input.recording},
	};
	TRY(dump_all(&dump));
	TRY(dumper_spill(&dump.dumper));
	return input_finish(&input, invocation);
}
