// speedscope's own JSON: a profile for each event, each stack rooted in its thread's name.

#include "format/text/json.h"
#include "samples/export/formats.h"
#include "samples/export/names.h"

// The functions, then the threads.
static struct pdata_error *put_frames(struct json *json, const struct result *named)
{
	AUTO(buffer_deinit) struct buffer scratch = {0};
	json_open_array(json, "frames");
	vector_for_each(function, &named->functions) {
		json_open_object(json, NULL);
		json_string(json, "name", function_label(function, &scratch));
		json_string(json, "file", function->dso);
		json_close_object(json);
	}
	vector_for_each(thread, &named->threads) {
		json_open_object(json, NULL);
		json_string(json, "name", thread->comm);
		json_close_object(json);
	}
	json_close_array(json);
	return buffer_check(&scratch);
}

static void put_stack(struct json *json, const struct result *named, const struct named_row *row)
{
	struct named_stack stack = named->stacks.items[row->stack];
	json_open_array(json, NULL);
	json_unsigned(json, NULL, named->functions.count + row->thread);
	for (uint32_t i = stack.depth; i-- > 0;)
		json_unsigned(json, NULL, named->frames.items[stack.frames[i]].function);
	json_close_array(json);
}

static struct pdata_error *put_profile(struct json *json, const struct result *named,
				       uint32_t index, struct outlet *outlet)
{
	const struct named_event *event = &named->events.items[index];
	json_open_object(json, NULL);
	json_string(json, "type", "sampled");
	json_string(json, "name", event->name);
	json_string(json, "unit", event->is_clock && event->period ? "nanoseconds" : "none");
	json_unsigned(json, "startValue", 0);
	json_unsigned(json, "endValue", tally_weight(event_tally(event), event_tally(event)));
	json_open_array(json, "samples");
	vector_for_each(row, &event->rows) {
		put_stack(json, named, &named->rows.items[*row]);
		TRY(outlet_spill(outlet));
	}
	json_close_array(json);
	json_open_array(json, "weights");
	vector_for_each(row, &event->rows)
		json_unsigned(
			json, NULL,
			tally_weight(row_tally(&named->rows.items[*row]), event_tally(event)));
	json_close_array(json);
	json_close_object(json);
	return NULL;
}

struct pdata_error *speedscope_write(const struct export_source *source, struct outlet *outlet)
{
	const struct result *named = source->named;
	struct json json = {.out = &outlet->out};
	json_open_object(&json, NULL);
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "exporter", "pdata@" PDATA_VERSION);
	json_string(&json, "name", source->title);
	json_open_object(&json, "shared");
	TRY(put_frames(&json, named));
	json_close_object(&json);

	json_open_array(&json, "profiles");
	for (size_t i = 0; i < named->events.count; i++) {
		if (is_exported_event(named, i))
			TRY(put_profile(&json, named, i, outlet));
	}
	json_close_array(&json);
	json_close_object(&json);
	json_end_line(&json);
	return NULL;
}
