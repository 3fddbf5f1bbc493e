// The Firefox Profiler's two formats, each at an old version that the viewer upgrades. Each event
// of each thread is a track.
//
// Recorded samples go in the Gecko format, which Perfetto reads too. It has no weights, so the
// samples that a stage makes, such as waits, go in the processed format. The two have much the same
// tables: Gecko's by rows, and the other's by columns.

#include "format/text/json.h"
#include "format/text/text.h"
#include "samples/export/formats.h"
#include "samples/export/names.h"
#include "samples/query/stack_tree.h"

#define GECKO_VERSION 24
#define PROCESSED_VERSION 55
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

// A row of the result, on its track.
struct point {
	const struct named_row *row;
	uint64_t time, duration;
	uint32_t node;
	uint32_t leaf; // Among the track's functions.
};

// Its frames and its first strings are both its functions.
struct track {
	VECTOR(struct point) samples, markers;
	struct stack_tree stacks;
	struct interner functions;
};

struct firefox {
	const struct result *named;
	struct outlet *outlet;
	struct json json;
	uint64_t interval; // Between samples, in nanoseconds.
	uint64_t origin;   // The time that is written as 0.
	bool has_several_events, is_processed;
	struct track track; // The one being written.
};

static void firefox_deinit(struct firefox *firefox)
{
	struct track *track = &firefox->track;
	vector_deinit(&track->samples);
	vector_deinit(&track->markers);
	stack_tree_deinit(&track->stacks);
	interner_deinit(&track->functions);
	*track = (struct track){0};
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

// A column has the same JSON in every row, or a function that writes a row's. Lists end with {0}.
struct column {
	const char *name, *constant;
	void (*put)(struct firefox *firefox, size_t row);
};

static struct pdata_error *put_cell(struct firefox *firefox, const struct column *column,
				    size_t row)
{
	struct json *json = &firefox->json;
	if (column->put) {
		column->put(firefox, row);
	} else {
		buffer_put_string(json->out, json->needs_comma ? "," : "");
		buffer_put_string(json->out, column->constant);
		json->needs_comma = true;
	}
	return outlet_spill(firefox->outlet);
}

static struct pdata_error *put_columns(struct firefox *firefox, const struct column *columns,
				       size_t count)
{
	for (const struct column *column = columns; column->name; column++) {
		json_open_array(&firefox->json, column->name);
		for (size_t row = 0; row < count; row++)
			TRY(put_cell(firefox, column, row));
		json_close_array(&firefox->json);
	}
	json_unsigned(&firefox->json, "length", count);
	return NULL;
}

static void open_rows(struct json *json, const struct column *columns)
{
	json_open_object(json, "schema");
	for (size_t i = 0; columns[i].name; i++)
		json_unsigned(json, columns[i].name, i);
	json_close_object(json);
	json_open_array(json, "data");
}

static struct pdata_error *put_row(struct firefox *firefox, const struct column *columns,
				   size_t row)
{
	json_open_array(&firefox->json, NULL);
	for (const struct column *column = columns; column->name; column++)
		TRY(put_cell(firefox, column, row));
	json_close_array(&firefox->json);
	return NULL;
}

static struct pdata_error *put_table(struct firefox *firefox, const char *key,
				     const struct column *columns, size_t count)
{
	json_open_object(&firefox->json, key);
	if (firefox->is_processed) {
		TRY(put_columns(firefox, columns, count));
	} else {
		open_rows(&firefox->json, columns);
		for (size_t row = 0; row < count; row++)
			TRY(put_row(firefox, columns, row));
		json_close_array(&firefox->json);
	}
	json_close_object(&firefox->json);
	return NULL;
}

static const struct named_function *track_function(const struct firefox *firefox, uint32_t frame)
{
	const uint32_t *function = interner_key(&firefox->track.functions, frame);
	return &firefox->named->functions.items[*function];
}

// A column's function, which may speak of the `track` and the `row`.
#define CELL(name, write, value) \
	static void name(struct firefox *firefox, size_t row) \
	{ \
		__attribute__((unused)) const struct track *track = &firefox->track; \
		write(&firefox->json, NULL, value); \
	}

static void put_node(struct json *json, const char *key, uint32_t node)
{
	if (node == TREE_ROOT)
		put_null(json, key);
	else
		json_unsigned(json, key, node - 1);
}

CELL(own_index, json_unsigned, row)
CELL(frame_category, json_unsigned, track_function(firefox, row)->kind)
CELL(stack_prefix, put_node, track->stacks.nodes.items[row + 1].parent)
CELL(stack_frame, json_unsigned, track->stacks.nodes.items[row + 1].item)
CELL(sample_stack, put_node, track->samples.items[row].node)
CELL(sample_time, put_milliseconds, track->samples.items[row].time)
CELL(sample_milliseconds, put_milliseconds, track->samples.items[row].row->period)
CELL(sample_period, json_unsigned, track->samples.items[row].row->period)
CELL(marker_name, json_unsigned, track->markers.items[row].leaf)
CELL(marker_start, put_milliseconds, track->markers.items[row].time)
CELL(marker_end, put_milliseconds,
     track->markers.items[row].time + track->markers.items[row].duration)
CELL(marker_category, json_unsigned, track_function(firefox, track->markers.items[row].leaf)->kind)

static const struct column stack_columns[] = {
	{"prefix", .put = stack_prefix}, {"frame", .put = stack_frame}, {0}};

// Phase 1 is an interval.
static const struct column marker_columns[] = {
	{"name", .put = marker_name},
	{"startTime", .put = marker_start},
	{"endTime", .put = marker_end},
	{"phase", "1"},
	{"category", .put = marker_category},
	{"data", "null"},
	{0},
};

// The viewer splits a Gecko frame's "name (in object)".
static struct pdata_error *put_strings(struct firefox *firefox, const char *key)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	AUTO(buffer_deinit) struct buffer scratch = {0};
	json_open_array(&firefox->json, key);
	for (size_t i = 0; i < firefox->track.functions.keys.count; i++) {
		const struct named_function *function = track_function(firefox, i);
		text.size = 0;
		text_safe_string(&text, function_label(function, &scratch));
		if (!firefox->is_processed) {
			buffer_put_string(&text, " (in ");
			text_safe_string(&text, function->dso);
			buffer_put_byte(&text, ')');
		}
		json_text(&firefox->json, NULL, buffer_span(&text));
	}
	json_close_array(&firefox->json);
	TRY(buffer_check(&scratch));
	return buffer_check(&text);
}

// Each sample has a row of its own. Those without times follow one another evenly.
static struct pdata_error *put_gecko_tables(struct firefox *firefox, bool has_times)
{
	static const struct column samples[] = {{"stack", .put = sample_stack},
						{"time", .put = sample_time},
						{"responsiveness", "0"},
						{0}};
	static const struct column frames[] = {{"location", .put = own_index},
					       {"relevantForJS", "false"},
					       {"innerWindowID", "0"},
					       {"implementation", "null"},
					       {"optimizations", "null"},
					       {"line", "null"},
					       {"column", "null"},
					       {"category", .put = frame_category},
					       {"subcategory", "0"},
					       {0}};
	struct track *track = &firefox->track;
	json_open_object(&firefox->json, "samples");
	open_rows(&firefox->json, samples);
	uint64_t written = 0;
	vector_for_each(point, &track->samples) {
		for (uint64_t i = 0; i < point->row->samples; i++, written++) {
			point->time = has_times ? point->time : written * firefox->interval;
			TRY(put_row(firefox, samples, point - track->samples.items));
		}
	}
	json_close_array(&firefox->json);
	json_close_object(&firefox->json);
	TRY(put_table(firefox, "frameTable", frames, track->functions.keys.count));
	return put_strings(firefox, "stringTable");
}

static struct pdata_error *put_processed_tables(struct firefox *firefox, bool is_clock)
{
	static const struct column frames[] = {
		{"func", .put = own_index}, {"category", .put = frame_category},
		{"subcategory", "0"},	    {"address", "-1"},
		{"inlineDepth", "0"},	    {"nativeSymbol", "null"},
		{"innerWindowID", "0"},	    {"line", "null"},
		{"column", "null"},	    {0}};
	static const struct column functions[] = {
		{"name", .put = own_index}, {"isJS", "false"},
		{"relevantForJS", "false"}, {"resource", "-1"},
		{"fileName", "null"},	    {"lineNumber", "null"},
		{"columnNumber", "null"},   {0}};
	static const struct column resources[] = {{"lib"}, {"name"}, {"host"}, {"type"}, {0}};
	static const struct column symbols[] = {
		{"libIndex"}, {"address"}, {"name"}, {"functionSize"}, {0}};
	const struct column samples[] = {
		{"stack", .put = sample_stack},
		{"time", .put = sample_time},
		{"weight", .put = is_clock ? sample_milliseconds : sample_period},
		{0}};
	struct json *json = &firefox->json;
	const struct track *track = &firefox->track;
	json_unsigned(json, "processStartupTime", 0);
	put_null(json, "processShutdownTime");
	put_empty_array(json, "pausedRanges");
	json_open_object(json, "samples");
	json_string(json, "weightType", is_clock ? "tracing-ms" : "samples");
	TRY(put_columns(firefox, samples, track->samples.count));
	json_close_object(json);
	TRY(put_table(firefox, "frameTable", frames, track->functions.keys.count));
	TRY(put_table(firefox, "funcTable", functions, track->functions.keys.count));
	TRY(put_table(firefox, "resourceTable", resources, 0));
	TRY(put_table(firefox, "nativeSymbols", symbols, 0));
	return put_strings(firefox, "stringArray");
}

static struct pdata_error *put_identity(struct firefox *firefox, const struct named_row *row)
{
	const struct result *named = firefox->named;
	const struct thread *thread = &named->threads.items[row->thread];
	struct json *json = &firefox->json;
	AUTO(buffer_deinit) struct buffer name = {0};
	buffer_put_string(&name, thread->comm);
	if (firefox->has_several_events)
		buffer_printf(&name, " [%s]", named->events.items[row->event].name);

	int64_t pid = named->query.by_thread ? thread->pid : (int64_t)row->thread + 1;
	int64_t tid = named->query.by_thread ? thread->tid : pid;
	json_text(json, "name", buffer_span(&name));
	if (firefox->is_processed) {
		json_id(json, "pid", (uint32_t)pid);
		json_bool(json, "isMainThread", pid == tid);
	} else {
		json_signed(json, "pid", pid);
	}
	json_signed(json, "tid", tid);
	json_string(json, "processType", "default");
	json_unsigned(json, "registerTime", 0);
	put_null(json, "unregisterTime");
	return buffer_check(&name);
}

static struct pdata_error *add_point(struct firefox *firefox, struct point point)
{
	const struct result *named = firefox->named;
	struct track *track = &firefox->track;
	struct named_stack stack = named->stacks.items[point.row->stack];
	for (uint32_t i = stack.depth; i-- > 0;) {
		uint32_t function = named->frames.items[stack.frames[i]].function;
		TRY(interner_add(&track->functions, span_of(&function, sizeof(function)),
				 &point.leaf));
		TRY(stack_tree_descend(&track->stacks, point.leaf, &point.node));
	}
	point.time -= firefox->origin;
	if (point.duration)
		TRY(vector_append(&track->markers, point));
	return vector_append(&track->samples, point);
}

static struct pdata_error *put_track(struct firefox *firefox, const struct point *points,
				     size_t count)
{
	const struct result *named = firefox->named;
	const struct track *track = &firefox->track;
	firefox_deinit(firefox);
	for (size_t i = 0; i < count; i++)
		TRY(add_point(firefox, points[i]));
	json_open_object(&firefox->json, NULL);
	TRY(put_identity(firefox, points->row));
	TRY(put_table(firefox, "markers", marker_columns, track->markers.count));
	TRY(put_table(firefox, "stackTable", stack_columns, track->stacks.nodes.count - 1));
	TRY(firefox->is_processed
		    ? put_processed_tables(firefox,
					   named->events.items[points->row->event].is_clock)
		    : put_gecko_tables(firefox, named->recordings == 1 && named->recorded_time));
	json_close_object(&firefox->json);
	return NULL;
}

static int compare_tracks(const struct point *a, const struct point *b)
{
	return COMPARE(a->row->event, b->row->event) ?: COMPARE(a->row->thread, b->row->thread);
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;
	return compare_tracks(a, b) ?: COMPARE(a->time, b->time) ?: COMPARE(a->row->stack, b->row->stack)
		?: COMPARE(a->row, b->row);
}

static struct point point_of(const struct result *named, const struct named_row *row)
{
	if (!named->kept.count)
		return (struct point){row,
				      (double)row->slice / FIREFOX_SLICES * named->recorded_time};
	const struct cell *keys = result_values(named, row);
	return (struct point){row, keys[0].number, keys[1].number};
}

static struct pdata_error *put_tracks(struct firefox *firefox)
{
	AUTO(vector_deinit) VECTOR(struct point) points = {0};
	vector_for_each(row, &firefox->named->rows)
		TRY(vector_append(&points, point_of(firefox->named, row)));
	vector_sort(&points, compare_points);

	json_open_array(&firefox->json, "threads");
	for (size_t first = 0, end = 0; first < points.count; first = end) {
		while (end < points.count &&
		       !compare_tracks(&points.items[first], &points.items[end]))
			end++;
		TRY(put_track(firefox, &points.items[first], end - first));
	}
	json_close_array(&firefox->json);
	return NULL;
}

static void put_meta(struct firefox *firefox, const struct export_source *source)
{
	struct json *json = &firefox->json;
	json_open_object(json, "meta");
	json_unsigned(json, "version", GECKO_VERSION);
	json_string(json, "product", source->title);
	put_milliseconds(json, "interval", firefox->interval);
	uint64_t lead = firefox->origin ? source->first_time - firefox->origin : 0;
	put_milliseconds(json, "startTime", source->start - MIN(lead, source->start));
	if (firefox->is_processed) {
		json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
		json_bool(json, "symbolicated", true);
	}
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
		if (event->is_clock && event->samples && !event->is_derived)
			return MAX(event->period / event->samples, 1);
	}
	return NSEC_PER_MSEC;
}

struct pdata_error *firefox_write(const struct export_source *source, struct outlet *outlet)
{
	const struct result *named = source->named;
	AUTO(firefox_deinit)
	struct firefox firefox = {
		named,
		outlet,
		{.out = &outlet->out},
		sampling_interval(named),
		.origin = named->kept.count ? source->first_time : 0,
		.has_several_events = sampled_event_count(named) > 1,
		.is_processed = result_has_derived_events(named),
	};
	vector_for_each(row, &named->rows)
		firefox.origin = MIN(firefox.origin, point_of(named, row).time);
	json_open_object(&firefox.json, NULL);
	put_meta(&firefox, source);
	put_empty_array(&firefox.json, "libs");
	if (!firefox.is_processed) {
		put_empty_array(&firefox.json, "processes");
		put_empty_array(&firefox.json, "pausedRanges");
	}
	TRY(put_tracks(&firefox));
	json_close_object(&firefox.json);
	json_end_line(&firefox.json);
	return NULL;
}
