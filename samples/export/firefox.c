// The Firefox Profiler's Gecko format at version 24, which the viewer upgrades and Perfetto reads.
// It has a row for each sample and no weights. Each event of each thread is a track.

#include "format/text/json.h"
#include "format/text/text.h"
#include "samples/export/formats.h"
#include "samples/export/names.h"
#include "samples/query/stack_tree.h"

#define GECKO_VERSION 24
#define NSEC_PER_MSEC 1000000

static const struct {
	const char *name, *colour;
} categories[] = {
	[CODE_USER] = {"User", "blue"},
	[CODE_KERNEL] = {"Kernel", "orange"},
	[CODE_JIT] = {"JIT", "purple"},
	[CODE_BPF] = {"BPF", "green"},
	{"Other", "grey"}, // The viewer needs a grey one.
};

struct gecko {
	const struct result *named;
	struct outlet *outlet;
	struct json json;
	uint64_t interval; // Between samples, in nanoseconds.
	bool has_several_events;
};

// The tables of one track. Its frames and its strings are both its functions.
struct track {
	struct stack_tree stacks;
	struct interner functions;
};

static void track_deinit(struct track *track)
{
	stack_tree_deinit(&track->stacks);
	interner_deinit(&track->functions);
}

static void put_null(struct json *json, const char *key)
{
	json_string(json, key, NULL);
}

static void put_empty_array(struct json *json, const char *key)
{
	json_open_array(json, key);
	json_close_array(json);
}

static void put_milliseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
	json_unsigned(json, key, nanoseconds / NSEC_PER_MSEC);
	buffer_put_byte(json->out, '.');
	text_unsigned_padded(json->out, nanoseconds % NSEC_PER_MSEC, 6, '0');
}

// Leaves the array of rows open. `columns` ends with NULL.
static void open_table(struct json *json, const char *key, const char *const *columns)
{
	json_open_object(json, key);
	json_open_object(json, "schema");
	for (size_t i = 0; columns[i]; i++)
		json_unsigned(json, columns[i], i);
	json_close_object(json);
	json_open_array(json, "data");
}

#define OPEN_TABLE(json, key, ...) open_table(json, key, (const char *const[]){__VA_ARGS__, NULL})

static void close_table(struct json *json)
{
	json_close_array(json);
	json_close_object(json);
}

static struct pdata_error *add_stack(struct track *track, const struct result *named,
				     const struct named_row *row, uint32_t *node)
{
	struct named_stack stack = named->stacks.items[row->stack];
	*node = TREE_ROOT;
	for (uint32_t i = stack.depth; i-- > 0;) {
		uint32_t function = named->frames.items[stack.frames[i]].function, frame;
		TRY(interner_add(&track->functions, span_of(&function, sizeof(function)), &frame));
		TRY(stack_tree_descend(&track->stacks, frame, node));
	}
	return NULL;
}

// Samples without times, as those of merged recordings are, follow one another evenly.
static struct pdata_error *put_samples(struct gecko *gecko, struct track *track,
				       const struct named_row *rows, size_t count)
{
	const struct result *named = gecko->named;
	struct json *json = &gecko->json;
	bool has_times = named->recordings == 1 && named->recorded_time;
	uint64_t written = 0;
	OPEN_TABLE(json, "samples", "stack", "time", "responsiveness");
	for (const struct named_row *row = rows; row < rows + count; row++) {
		uint32_t node;
		TRY(add_stack(track, named, row, &node));
		uint64_t time = (double)row->slice / FIREFOX_SLICES * named->recorded_time;
		for (uint64_t i = 0; i < row->samples; i++, written++) {
			json_open_array(json, NULL);
			json_unsigned(json, NULL, node - 1);
			put_milliseconds(json, NULL, has_times ? time : written * gecko->interval);
			json_unsigned(json, NULL, 0);
			json_close_array(json);
			TRY(outlet_spill(gecko->outlet));
		}
	}
	close_table(json);
	return NULL;
}

static void put_stacks(struct json *json, const struct stack_tree *stacks)
{
	OPEN_TABLE(json, "stackTable", "prefix", "frame");
	for (size_t i = 1; i < stacks->nodes.count; i++) {
		const struct stack_node *node = &stacks->nodes.items[i];
		json_open_array(json, NULL);
		if (node->parent == TREE_ROOT)
			put_null(json, NULL);
		else
			json_unsigned(json, NULL, node->parent - 1);
		json_unsigned(json, NULL, node->item);
		json_close_array(json);
	}
	close_table(json);
}

static const struct named_function *track_function(const struct gecko *gecko,
						   const struct track *track, uint32_t frame)
{
	const uint32_t *function = interner_key(&track->functions, frame);
	return &gecko->named->functions.items[*function];
}

static void put_frames(struct gecko *gecko, const struct track *track)
{
	struct json *json = &gecko->json;
	OPEN_TABLE(json, "frameTable", "location", "relevantForJS", "innerWindowID",
		   "implementation", "optimizations", "line", "column", "category", "subcategory");
	for (size_t i = 0; i < track->functions.keys.count; i++) {
		json_open_array(json, NULL);
		json_unsigned(json, NULL, i);
		json_bool(json, NULL, false);
		json_unsigned(json, NULL, 0);
		for (int unused = 0; unused < 4; unused++)
			put_null(json, NULL);
		json_unsigned(json, NULL, track_function(gecko, track, i)->kind);
		json_unsigned(json, NULL, 0);
		json_close_array(json);
	}
	close_table(json);
}

// The viewer splits "name (in object)".
static struct pdata_error *put_strings(struct gecko *gecko, const struct track *track)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	AUTO(buffer_deinit) struct buffer scratch = {0};
	json_open_array(&gecko->json, "stringTable");
	for (size_t i = 0; i < track->functions.keys.count; i++) {
		const struct named_function *function = track_function(gecko, track, i);
		text.size = 0;
		text_safe_string(&text, function_label(function, &scratch));
		buffer_put_string(&text, " (in ");
		text_safe_string(&text, function->dso);
		buffer_put_byte(&text, ')');
		json_text(&gecko->json, NULL, buffer_span(&text));
	}
	json_close_array(&gecko->json);
	TRY(buffer_check(&scratch));
	return buffer_check(&text);
}

static struct pdata_error *put_identity(struct gecko *gecko, const struct named_row *row)
{
	const struct result *named = gecko->named;
	const struct thread *thread = &named->threads.items[row->thread];
	struct json *json = &gecko->json;
	AUTO(buffer_deinit) struct buffer name = {0};
	buffer_put_string(&name, thread->comm);
	if (gecko->has_several_events)
		buffer_printf(&name, " [%s]", named->events.items[row->event].name);

	bool has_ids = named->query.by_thread;
	json_text(json, "name", buffer_span(&name));
	json_signed(json, "pid", has_ids ? thread->pid : (int64_t)row->thread + 1);
	json_signed(json, "tid", has_ids ? thread->tid : (int64_t)row->thread + 1);
	json_string(json, "processType", "default");
	json_unsigned(json, "registerTime", 0);
	put_null(json, "unregisterTime");
	return buffer_check(&name);
}

static struct pdata_error *put_track(struct gecko *gecko, const struct named_row *rows,
				     size_t count)
{
	AUTO(track_deinit) struct track track = {0};
	struct json *json = &gecko->json;
	json_open_object(json, NULL);
	TRY(put_identity(gecko, rows));
	OPEN_TABLE(json, "markers", "name", "startTime", "endTime", "phase", "category", "data");
	close_table(json);
	TRY(put_samples(gecko, &track, rows, count));
	put_stacks(json, &track.stacks);
	put_frames(gecko, &track);
	TRY(put_strings(gecko, &track));
	json_close_object(json);
	return NULL;
}

static int compare_tracks(const struct named_row *a, const struct named_row *b)
{
	return COMPARE(a->event, b->event) ?: COMPARE(a->thread, b->thread);
}

static int compare_rows(const void *left, const void *right)
{
	const struct named_row *a = left, *b = right;
	return compare_tracks(a, b) ?: COMPARE(a->slice, b->slice) ?: COMPARE(a->stack, b->stack);
}

static struct pdata_error *put_tracks(struct gecko *gecko)
{
	AUTO(vector_deinit) VECTOR(struct named_row) rows = {0};
	vector_for_each(row, &gecko->named->rows)
		TRY(vector_append(&rows, *row));
	vector_sort(&rows, compare_rows);

	json_open_array(&gecko->json, "threads");
	for (size_t first = 0, end = 0; first < rows.count; first = end) {
		while (end < rows.count && !compare_tracks(&rows.items[first], &rows.items[end]))
			end++;
		TRY(put_track(gecko, &rows.items[first], end - first));
	}
	json_close_array(&gecko->json);
	return NULL;
}

static void put_meta(struct gecko *gecko, const struct export_source *source)
{
	struct json *json = &gecko->json;
	json_open_object(json, "meta");
	json_unsigned(json, "version", GECKO_VERSION);
	json_string(json, "product", source->title);
	put_milliseconds(json, "interval", gecko->interval);
	put_milliseconds(json, "startTime", source->start);
	put_null(json, "shutdownTime");
	json_unsigned(json, "processType", 0);
	json_unsigned(json, "stackwalk", 1);
	json_unsigned(json, "debug", 0);
	json_unsigned(json, "gcpoison", 0);
	json_unsigned(json, "asyncstack", 0);
	json_bool(json, "presymbolicated", true);
	put_empty_array(json, "markerSchema");
	json_open_array(json, "categories");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json_open_object(json, NULL);
		json_string(json, "name", categories[i].name);
		json_string(json, "color", categories[i].colour);
		json_open_array(json, "subcategories");
		json_string(json, NULL, "Other");
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static uint64_t sampling_interval(const struct result *named)
{
	vector_for_each(event, &named->events) {
		if (event->is_clock && event->samples)
			return MAX(event->period / event->samples, 1);
	}
	return NSEC_PER_MSEC;
}

struct pdata_error *firefox_write(const struct export_source *source, struct outlet *outlet)
{
	struct gecko gecko = {source->named,
			      outlet,
			      {.out = &outlet->out},
			      sampling_interval(source->named),
			      sampled_event_count(source->named) > 1};
	json_open_object(&gecko.json, NULL);
	put_meta(&gecko, source);
	put_empty_array(&gecko.json, "libs");
	put_empty_array(&gecko.json, "processes");
	put_empty_array(&gecko.json, "pausedRanges");
	TRY(put_tracks(&gecko));
	json_close_object(&gecko.json);
	json_end_line(&gecko.json);
	return NULL;
}
