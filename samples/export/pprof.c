// pprof's profile.proto. A protocol buffer's fields may come in any order, so each string,
// function and location is written when it is first needed.

#include "format/text/text.h"
#include "samples/export/formats.h"
#include "samples/export/names.h"

// The numbers of each message's fields.
// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT, PROFILE_DEFAULT_SAMPLE_TYPE };
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS,
       MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINE_FRAMES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };
enum { PROTOBUF_VARINT = 0, PROTOBUF_BYTES = 2 };
// clang-format on

enum {
	// Each sample has values for every event. With more than these, events are labels instead.
	MOST_VALUED_EVENTS = 64,
};

// Failure is sticky, as in a buffer.
struct pprof {
	const struct result *named;
	struct buffer *out;
	struct interner strings, functions, locations;
	index_vector valued_events; // Empty if events are labels.
	bool failed;

	// A message of each type can be under construction at once.
	struct buffer sample, location, function, small, list;
	struct buffer frames, text, scratch;
};

static struct buffer *nth_buffer(struct pprof *pprof, size_t n)
{
	struct buffer *all[] = {&pprof->sample, &pprof->location, &pprof->function,
				&pprof->small,	&pprof->list,	  &pprof->frames,
				&pprof->text,	&pprof->scratch};
	return n < ARRAY_SIZE(all) ? all[n] : NULL;
}

static void pprof_deinit(struct pprof *pprof)
{
	vector_deinit(&pprof->valued_events);
	interner_deinit(&pprof->strings);
	interner_deinit(&pprof->functions);
	interner_deinit(&pprof->locations);
	for (size_t n = 0; nth_buffer(pprof, n); n++)
		buffer_deinit(nth_buffer(pprof, n));
}

static struct pdata_error *pprof_check(struct pprof *pprof)
{
	for (size_t n = 0; nth_buffer(pprof, n); n++)
		TRY(buffer_check(nth_buffer(pprof, n)));
	return pprof->failed ? error_no_memory() : NULL;
}

static void put_number(struct buffer *message, unsigned field, uint64_t value)
{
	buffer_put_uleb128(message, field << 3 | PROTOBUF_VARINT);
	buffer_put_uleb128(message, value);
}

// Empties `content`.
static void put_nested(struct buffer *message, unsigned field, struct buffer *content)
{
	buffer_put_uleb128(message, field << 3 | PROTOBUF_BYTES);
	buffer_put_uleb128(message, content->size);
	buffer_put_span(message, buffer_span(content));
	content->size = 0;
}

// Whether the key is new.
static bool intern(struct pprof *pprof, struct interner *interner, struct span key, uint32_t *index)
{
	size_t known = interner->keys.count;
	*index = 0;
	AUTO(error_guard) struct pdata_error *error = interner_add(interner, key, index);
	pprof->failed |= error != NULL;
	return interner->keys.count > known;
}

static uint32_t string_index(struct pprof *pprof, const char *string)
{
	uint32_t index;
	if (intern(pprof, &pprof->strings, span_of_string(string), &index)) {
		text_safe_string(&pprof->text, string);
		put_nested(pprof->out, PROFILE_STRING, &pprof->text);
	}
	return index;
}

// A function of pprof's has one file.
static uint32_t function_id(struct pprof *pprof, const struct named_frame *frame)
{
	uint32_t file = string_index(pprof, frame->file), key[] = {frame->function, file}, index;
	if (intern(pprof, &pprof->functions, span_of(key, sizeof(key)), &index)) {
		const struct named_function *function =
			&pprof->named->functions.items[frame->function];
		struct buffer *message = &pprof->function;
		put_number(message, FUNCTION_ID, index + 1);
		put_number(message, FUNCTION_NAME,
			   string_index(pprof, function_label(function, &pprof->scratch)));
		put_number(message, FUNCTION_SYSTEM_NAME,
			   string_index(pprof, function->system_name));
		put_number(message, FUNCTION_FILE, file);
		put_nested(pprof->out, PROFILE_FUNCTION, message);
	}
	return index + 1;
}

// Of the frames in pprof->frames, which share an address and are innermost first.
static uint32_t location_id(struct pprof *pprof)
{
	uint32_t index;
	if (!intern(pprof, &pprof->locations, buffer_span(&pprof->frames), &index))
		return index + 1;

	const uint32_t *frames = interner_key(&pprof->locations, index);
	const struct named_frame *frame = NULL;
	struct buffer *message = &pprof->location;
	for (size_t i = 0; i < pprof->frames.size / sizeof(*frames); i++) {
		frame = &pprof->named->frames.items[frames[i]];
		put_number(&pprof->small, LINE_FUNCTION, function_id(pprof, frame));
		put_number(&pprof->small, LINE_NUMBER, frame->line);
		put_nested(message, LOCATION_LINE, &pprof->small);
	}
	if (frame) {
		put_number(message, LOCATION_MAPPING, frame->mapping + 1);
		put_number(message, LOCATION_ADDRESS, frame->address);
	}
	put_number(message, LOCATION_ID, index + 1);
	put_nested(pprof->out, PROFILE_LOCATION, message);
	return index + 1;
}

static void put_locations(struct pprof *pprof, const struct named_row *row)
{
	struct named_stack stack = pprof->named->stacks.items[row->stack];
	for (uint32_t i = 0; i < stack.depth; i++) {
		uint32_t frame = stack.frames[i];
		buffer_put(&pprof->frames, &frame, sizeof(frame));
		if (pprof->named->frames.items[frame].inlined)
			continue;
		buffer_put_uleb128(&pprof->list, location_id(pprof));
		pprof->frames.size = 0;
	}
	put_nested(&pprof->sample, SAMPLE_LOCATIONS, &pprof->list);
}

static void put_label(struct pprof *pprof, const char *key, const char *text)
{
	put_number(&pprof->small, LABEL_KEY, string_index(pprof, key));
	put_number(&pprof->small, LABEL_TEXT, string_index(pprof, text));
	put_nested(&pprof->sample, SAMPLE_LABEL, &pprof->small);
}

// As text, since pprof drops a numeric label of 0 and stores keep only text labels.
static void put_id_label(struct pprof *pprof, const char *key, int32_t id)
{
	if (id < 0)
		return;
	pprof->scratch.size = 0;
	text_unsigned(&pprof->scratch, id);
	put_label(pprof, key, buffer_string(&pprof->scratch));
}

static void put_sample(struct pprof *pprof, const struct named_row *row)
{
	const struct result *named = pprof->named;
	put_locations(pprof, row);
	for (size_t i = 0; i < MAX(pprof->valued_events.count, 1); i++) {
		bool is_own =
			!pprof->valued_events.count || pprof->valued_events.items[i] == row->event;
		buffer_put_uleb128(&pprof->list, is_own ? row->samples : 0);
		buffer_put_uleb128(&pprof->list, is_own ? MIN(row->period, INT64_MAX) : 0);
	}
	put_nested(&pprof->sample, SAMPLE_VALUES, &pprof->list);

	const struct thread *thread = &named->threads.items[row->thread];
	put_label(pprof, "thread", thread->comm);
	put_id_label(pprof, "pid", thread->pid);
	put_id_label(pprof, "tid", thread->tid);
	struct cell cpu = result_values(named, row)[0];
	put_id_label(pprof, "cpu", cpu.type ? (int32_t)cpu.number : -1);
	if (!pprof->valued_events.count)
		put_label(pprof, "event", named->events.items[row->event].name);
	put_nested(pprof->out, PROFILE_SAMPLE, &pprof->sample);
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
	put_number(&pprof->small, VALUE_TYPE_TYPE, string_index(pprof, type));
	put_number(&pprof->small, VALUE_TYPE_UNIT, string_index(pprof, unit));
	put_nested(pprof->out, field, &pprof->small);
}

// Each event has two values: its samples and its period. The first event's period is the default.
static void put_sample_types(struct pprof *pprof)
{
	const struct result *named = pprof->named;
	if (!pprof->valued_events.count) {
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "events", "count");
	}
	vector_for_each(index, &pprof->valued_events) {
		const struct named_event *event = &named->events.items[*index];
		const char *unit = event->is_clock ? "nanoseconds" : "count";
		pprof->scratch.size = 0;
		if (pprof->valued_events.count > 1)
			buffer_printf(&pprof->scratch, "%s_", event->name);
		buffer_put_string(&pprof->scratch, "samples");
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, buffer_string(&pprof->scratch), "count");
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, event->name, unit);
		if (index > pprof->valued_events.items)
			continue;
		put_value_type(pprof, PROFILE_PERIOD_TYPE, event->is_clock ? "cpu" : event->name,
			       unit);
		put_number(pprof->out, PROFILE_PERIOD, event->period / MAX(event->samples, 1));
		put_number(pprof->out, PROFILE_DEFAULT_SAMPLE_TYPE,
			   string_index(pprof, event->period || !event->samples
						       ? event->name
						       : buffer_string(&pprof->scratch)));
	}
}

static bool may_be_program(const struct result *named, const struct named_frame *frame)
{
	const char *path = named->mappings.items[frame->mapping].path, *name = basename(path);
	const char *suffix = strstr(name, ".so");
	return named->functions.items[frame->function].kind == CODE_USER && path[0] == '/' &&
	       path[1] != '/' && !(suffix && strchr(".", suffix[3]));
}

// pprof takes the first mapping for the main binary: the program that is on the most stacks.
static struct pdata_error *find_main_mapping(const struct result *named, size_t *ret)
{
	AUTO(vector_deinit) VECTOR(uint64_t) samples = {0};
	AUTO(vector_deinit) VECTOR(bool) in_program = {0};
	TRY(vector_resize(&samples, named->mappings.count));
	vector_for_each(frame, &named->frames)
		TRY(vector_append(&in_program, may_be_program(named, frame)));
	*ret = 0;
	vector_for_each(row, &named->rows) {
		const struct named_stack *stack = &named->stacks.items[row->stack];
		uint32_t level = stack->depth;
		while (level && !in_program.items[stack->frames[level - 1]])
			level--;
		if (!level)
			continue;
		uint32_t mapping = named->frames.items[stack->frames[level - 1]].mapping;
		samples.items[mapping] += row->samples;
		*ret = samples.items[mapping] > samples.items[*ret] ? mapping : *ret;
	}
	return NULL;
}

// Addresses are the objects' own, so that they are the same on every host. pprof knows this by a
// mapping that covers the whole address space.
static struct pdata_error *put_mappings(struct pprof *pprof)
{
	const struct result *named = pprof->named;
	AUTO(vector_deinit) VECTOR(bool) has_lines = {0};
	TRY(vector_resize(&has_lines, named->mappings.count));
	vector_for_each(frame, &named->frames)
		has_lines.items[frame->mapping] |= frame->file != NULL;

	size_t first;
	TRY(find_main_mapping(named, &first));
	for (size_t place = 0; place < named->mappings.count; place++) {
		size_t i = place ? place - (place <= first) : first;
		const struct named_mapping *mapping = &named->mappings.items[i];
		struct buffer *message = &pprof->small;
		put_number(message, MAPPING_ID, i + 1);
		put_number(message, MAPPING_LIMIT, UINT64_MAX);
		put_number(message, MAPPING_FILE, string_index(pprof, mapping->path));
		put_number(message, MAPPING_BUILD_ID, string_index(pprof, mapping->build_id));
		put_number(message, MAPPING_HAS_FUNCTIONS, true);
		put_number(message, MAPPING_HAS_FILES, has_lines.items[i]);
		put_number(message, MAPPING_HAS_LINES, has_lines.items[i]);
		put_number(message, MAPPING_HAS_INLINE_FRAMES,
			   has_lines.items[i] && named->query.inlines);
		put_nested(pprof->out, PROFILE_MAPPING, message);
	}
	return NULL;
}

struct pdata_error *pprof_write(const struct export_source *source, struct outlet *outlet)
{
	AUTO(pprof_deinit) struct pprof pprof = {.named = source->named, .out = &outlet->out};
	for (size_t i = 0; i < source->named->events.count; i++)
		if (is_exported_event(source->named, i))
			TRY(vector_append(&pprof.valued_events, i));
	if (pprof.valued_events.count > MOST_VALUED_EVENTS)
		pprof.valued_events.count = 0;
	string_index(&pprof, "");
	put_sample_types(&pprof);
	put_number(pprof.out, PROFILE_TIME, source->start);
	put_number(pprof.out, PROFILE_DURATION, source->named->duration);
	if (*source->selection) {
		pprof.scratch.size = 0;
		buffer_printf(&pprof.scratch, "selected with%s", source->selection);
		put_number(pprof.out, PROFILE_COMMENT,
			   string_index(&pprof, buffer_string(&pprof.scratch)));
	}
	for_each_warning(warning, source->warnings) {
		pprof.scratch.size = 0;
		buffer_put(&pprof.scratch, warning, strcspn(warning, "\n"));
		put_number(pprof.out, PROFILE_COMMENT,
			   string_index(&pprof, buffer_string(&pprof.scratch)));
	}
	TRY(put_mappings(&pprof));
	vector_for_each(row, &source->named->rows) {
		put_sample(&pprof, row);
		TRY(outlet_spill(outlet));
	}
	return pprof_check(&pprof);
}
