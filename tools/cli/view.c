#include "tools/cli/view.h"

#include "format/text/text.h"
#include "format/text/words.h"
#include "tools/output/console.h"
#include "tools/output/table.h"
#include "tools/output/warnings.h"

const struct option_spec view_options[] = {
	{"json", 0, OPTION_FLAG, offsetof(struct view_settings, json), NULL,
	 "Print JSON, with times in nanoseconds"},
	{"csv", 0, OPTION_FLAG, offsetof(struct view_settings, csv), NULL, "Print CSV, likewise"},
	{0},
};

static struct pdata_error *open_view(struct input *input, const struct view_settings *settings,
				     const struct invocation *invocation)
{
	if (settings->json && settings->csv)
		return error_new(ERROR_USAGE, "--json and --csv cannot be combined");
	struct input_settings named = settings->input;
	TRY(input_from_operand(&named, invocation));
	return input_open_replay(input, &named);
}

static struct pdata_error *print_table(const struct view_settings *settings,
				       const struct result *result, const struct view_table *table,
				       struct json *json, bool is_first)
{
	AUTO(groups_deinit) struct groups groups = {0};
	TRY(groups_init(&groups, result,
			&(struct grouping){table->keys, table->columns, table->where}));
	const struct named_event *event = vector_last(&result->events);
	while (event > result->events.items && !event->is_derived)
		event--;
	TRY(groups_build(&groups, event));
	size_t count = MIN(groups.list.count, table->most_rows ?: UINT64_MAX);
	if (settings->json)
		return table->write_json ? table->write_json(json, &groups)
					 : table_write_json(json, table->member, &groups, count);
	if (!is_first && (!count || settings->csv))
		return NULL;
	if (settings->csv)
		return table_print_csv(&groups, count, true, false);
	buffer_put_string(console_output(), is_first ? "" : "\n");
	return table_print(&groups, count, &(struct table_style){.titles = table->titles});
}

struct pdata_error *view_print_tables(struct view_settings *settings,
				      const struct view_table *tables, const char *more_keys,
				      struct invocation *invocation)
{
	AUTO(input_deinit) struct input input = {0};
	settings->input.stages.summary = true;
	TRY(open_view(&input, settings, invocation));
	AUTO(result_deinit)
	struct result result = {{more_keys, tables->columns, .without_code = true}};
	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(result_add(&result, input.replay, &caveats));

	console_start_pager();
	struct json json = {.out = console_output()};
	if (settings->json)
		json_open_object(&json, NULL);
	for (const struct view_table *table = tables; table->member; table++)
		TRY(print_table(settings, &result, table, &json, table == tables));
	if (settings->json) {
		caveats_json(&caveats, &json);
		json_close_object(&json);
		json_end_line(&json);
	}
	TRY(caveats_warn(&caveats));
	return input_finish(&input, invocation);
}

struct lister {
	const struct view_settings *settings;
	const struct view_listing *listing;
	struct field_set *fields;
	uint32_t field_count;
	uint64_t samples;
};

static void lister_deinit(struct lister *lister)
{
	field_set_guard(&lister->fields);
}

static void list_json(const struct lister *lister, const struct replayed_sample *sample,
		      struct buffer *out)
{
	struct json json = {.out = out};
	json_open_object(&json, NULL);
	for (uint32_t i = 0; i < lister->field_count; i++) {
		struct cell cell = field_set_read(lister->fields, 0, i, sample);
		if (cell.type != CELL_ABSENT)
			cell_json(&json, field_set_get(lister->fields, i)->name, cell);
	}
	json_close_object(&json);
	json_end_line(&json);
}

// The titles, if `sample` is NULL.
static void list_csv(const struct lister *lister, const struct replayed_sample *sample,
		     struct buffer *out)
{
	for (uint32_t i = 0; i < lister->field_count; i++) {
		buffer_put_string(out, i ? "," : "");
		cell_csv(out, sample ? field_set_read(lister->fields, 0, i, sample)
				     : cell_string(field_set_get(lister->fields, i)->name));
	}
	buffer_put_string(out, "\r\n");
}

static struct pdata_error *list_sample(void *context, unsigned worker,
				       const struct replayed_sample *sample, struct buffer *out)
{
	struct lister *lister = context;
	lister->samples++;
	if (lister->settings->json)
		list_json(lister, sample, out);
	else if (lister->settings->csv)
		list_csv(lister, sample, out);
	else
		lister->listing->print(lister->listing->context,
				       field_set_reader(lister->fields, 0), sample, out);
	return NULL;
}

static struct pdata_error *emit(void *context, struct span bytes)
{
	return console_write(bytes);
}

struct pdata_error *view_print_listing(struct view_settings *settings,
				       const struct view_listing *listing,
				       struct invocation *invocation)
{
	if (listing->is_followed && (settings->json || settings->csv))
		return error_new(ERROR_USAGE,
				 "JSON and CSV hold the lines or the summary, not both");
	if (listing->is_followed && strcmp(settings->input.path ?: invocation->operands[0] ?: "", "-") == 0)
		return error_new(ERROR_USAGE, "-S reads its input twice, so that must be a file");
	AUTO(input_deinit) struct input input = {0};
	TRY(open_view(&input, settings, invocation));
	AUTO(lister_deinit) struct lister lister = {settings, listing};
	TRY(field_set_create(input.replay, &lister.fields));
	for_each_word(name, listing->fields) {
		TRY(field_set_add(lister.fields, name, &lister.field_count));
		lister.field_count++;
	}

	console_start_pager();
	if (settings->csv)
		list_csv(&lister, NULL, console_output());
	else if (!settings->json && listing->heading)
		buffer_put_string(console_output(), listing->heading);
	struct visitor visitor = {.in_order = true,
				  .stacks = listing->stacks,
				  .context = &lister,
				  .sample = list_sample,
				  .emit = emit};
	TRY(replay_run(input.replay, &visitor));
	TRY(field_set_check(lister.fields));
	if (listing->is_followed) {
		buffer_put_byte(console_output(), '\n');
		return NULL;
	}
	AUTO(caveats_deinit) struct caveats caveats = {0};
	TRY(caveats_add_replay(&caveats, input.replay, lister.samples));
	TRY(caveats_warn(&caveats));
	return input_finish(&input, invocation);
}

void put_milliseconds(struct buffer *out, uint64_t nanoseconds, unsigned width)
{
	uint64_t microseconds = nanoseconds / 1000;
	text_unsigned_padded(out, microseconds / 1000, width - 4, ' ');
	buffer_put_byte(out, '.');
	text_unsigned_padded(out, microseconds % 1000, 3, '0');
}
