// speedscope's own JSON: a profile for each event, each stack rooted in its thread's name.
// The calls of a hardware trace also make a timeline for each thread.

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

// A sample with a duration.
struct call {
	const struct named_row *row;
	uint64_t start, end;
	uint32_t depth;
};

typedef VECTOR(struct call) call_vector;

// By thread, and then each before those that it made.
static int compare_calls(const void *left, const void *right)
{
	const struct call *a = left, *b = right;
	return COMPARE(a->row->thread, b->row->thread) ?: COMPARE(a->start, b->start)
		?: COMPARE(b->end, a->end) ?: COMPARE(a->depth, b->depth) ?: COMPARE(a->row, b->row);
}

static void put_edge(struct json *json, const struct result *named, const char *type,
		     const struct call *call, uint64_t at)
{
	json_open_object(json, NULL);
	json_string(json, "type", type);
	json_unsigned(json, "frame", named->frames.items[call->row->leaf].function);
	json_unsigned(json, "at", at);
	json_close_object(json);
}

// The calls of one thread, which start at *next. That is moved past them.
static struct pdata_error *put_timeline(struct json *json, const struct result *named,
					const call_vector *calls, size_t *next, uint64_t origin,
					struct outlet *outlet)
{
	AUTO(vector_deinit) call_vector open = {0};
	const struct call *first = &calls->items[*next];
	uint64_t end = first->end;
	json_open_object(json, NULL);
	json_string(json, "type", "evented");
	json_string(json, "name", named->threads.items[first->row->thread].comm);
	json_string(json, "unit", "nanoseconds");
	json_open_array(json, "events");
	for (;; ++*next) {
		bool is_over = *next == calls->count ||
			       calls->items[*next].row->thread != first->row->thread;
		for (; open.count &&
		       (is_over || vector_last(&open)->end <= calls->items[*next].start);
		     open.count--)
			put_edge(json, named, "C", vector_last(&open),
				 vector_last(&open)->end - origin);
		if (is_over)
			break;
		struct call call = calls->items[*next];
		if (open.count)
			call.end = MIN(call.end, vector_last(&open)->end);
		end = MAX(end, call.end);
		put_edge(json, named, "O", &call, call.start - origin);
		TRY(vector_append(&open, call));
		TRY(outlet_spill(outlet));
	}
	json_close_array(json);
	json_unsigned(json, "startValue", first->start - origin);
	json_unsigned(json, "endValue", end - origin);
	json_close_object(json);
	return NULL;
}

// Rows have a start and a duration if the query had FIREFOX_TIMELINE_KEYS.
static struct pdata_error *put_timelines(struct json *json, const struct result *named,
					 struct outlet *outlet)
{
	AUTO(vector_deinit) call_vector calls = {0};
	uint64_t origin = UINT64_MAX;
	for (size_t i = 0; named->kept.count && i < named->rows.count; i++) {
		const struct named_row *row = &named->rows.items[i];
		const struct cell *keys = result_values(named, row);
		if (!keys[1].number)
			continue;
		origin = MIN(origin, keys[0].number);
		TRY(vector_append(&calls, (struct call){row, keys[0].number,
							keys[0].number + keys[1].number,
							named->stacks.items[row->stack].depth}));
	}
	vector_sort(&calls, compare_calls);
	for (size_t next = 0; next < calls.count;)
		TRY(put_timeline(json, named, &calls, &next, origin, outlet));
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
	TRY(put_timelines(&json, named, outlet));
	for (size_t i = 0; i < named->events.count; i++) {
		if (is_exported_event(named, i))
			TRY(put_profile(&json, named, i, outlet));
	}
	json_close_array(&json);
	json_close_object(&json);
	json_end_line(&json);
	return NULL;
}
