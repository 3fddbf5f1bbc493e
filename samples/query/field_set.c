#include "samples/query/field_set.h"

#include <regex.h>

#include "format/base/team.h"
#include "samples/memory/data_place.h"
#include "samples/query/locations.h"
#include "samples/query/payload_fields.h"

#define DEFAULT_PARENT "^sys_|^do_page_fault" // As in perf.

enum {
	MOST_NAMES = 1 << 18, // Past this a worker forgets its names, so that memory stays flat.
	MOST_LISTED = 2000,   // Bytes of names in a message.
};

// What stands for every field of a payload in the place of a registry's entry.
static const struct query_field payload_entry = {0};

struct member {
	struct bound_field bound;
	VECTOR(struct payload_field) by_event; // For a field of the registry, only the type is set.
	struct cell constant;		       // Of a FIELD_CONSTANT.
};

// The names of the places that a worker has met, at one level of detail.
struct name_cache {
	struct table by_word;
	VECTOR(struct frame_name) names;
	uint64_t last_word; // The fields of a sample mostly ask about the same place in turn.
	size_t last;
};

struct worker {
	_Alignas(CACHE_LINES) struct field_reader reader;
	const struct field_set *set;
	struct name_cache symbols, innermost;
	struct frame_name uncached;
	struct data_finder data; // Its locator serves for code too.
	struct frame located;
	struct table parents; // By function: whether it matches.
	bool failed;
};

struct field_set {
	struct replay *replay;
	VECTOR(struct member) members;
	struct worker *workers;
	unsigned detail; // For all that is not FIELD_INNERMOST.
	bool needs_stacks, needs_body, needs_each_branch;
	struct payloads payloads;
	regex_t parent;
	bool has_parent;
	struct arena arena;
};

struct pdata_error *field_set_create(struct replay *replay, struct field_set **ret)
{
	AUTO_FREE struct field_set *set = calloc(1, sizeof(*set));
	struct worker *workers =
		set ? aligned_alloc(CACHE_LINES, replay_workers(replay) * sizeof(*workers)) : NULL;
	if (!workers)
		return error_no_memory();
	*set = (struct field_set){replay, .workers = workers};
	for (unsigned i = 0; i < replay_workers(replay); i++) {
		workers[i] = (struct worker){{replay}, set};
		data_finder_init(&workers[i].data, replay);
	}
	*ret = HAND_OVER(set);
	return NULL;
}

static void name_cache_deinit(struct name_cache *cache)
{
	table_deinit(&cache->by_word);
	vector_deinit(&cache->names);
	*cache = (struct name_cache){0};
}

void field_set_destroy(struct field_set *set)
{
	for (unsigned i = 0; i < replay_workers(set->replay); i++) {
		buffer_deinit(&set->workers[i].reader.scratch);
		name_cache_deinit(&set->workers[i].symbols);
		name_cache_deinit(&set->workers[i].innermost);
		table_deinit(&set->workers[i].parents);
		data_finder_deinit(&set->workers[i].data);
	}
	vector_for_each(member, &set->members)
		vector_deinit(&member->by_event);
	vector_deinit(&set->members);
	payloads_deinit(&set->payloads);
	if (set->has_parent)
		regfree(&set->parent);
	arena_deinit(&set->arena);
	free(set->workers);
	free(set);
}

static bool event_has(const struct field_set *set, const struct event *event,
		      const struct query_field *field)
{
	return (!field->needs || event->attr.sample_type & field->needs) &&
	       (!field->exists || field->exists(set->replay, event));
}

static void bind_entry(const struct field_set *set, const struct query_field *field,
		       struct member *member)
{
	member->bound.field = field;
	member->bound.type = field->type;
	vector_for_each(event, &replay_recording(set->replay)->events) {
		if (event_has(set, *event, field)) {
			member->by_event.items[(*event)->index].type = field->type;
			member->bound.is_present = true;
		}
	}
}

static struct pdata_error *load_payloads(struct field_set *set)
{
	return set->payloads.tracepoints
		       ? NULL
		       : payloads_init(&set->payloads, replay_recording(set->replay));
}

// Events may give one name to fields of different types. Integers then take the widest.
static struct pdata_error *bind_payload(struct field_set *set, struct member *member)
{
	struct bound_field *bound = &member->bound;
	const struct recording *recording = replay_recording(set->replay);
	TRY(load_payloads(set));
	vector_for_each(event, &recording->events) {
		struct payload_field *found = &member->by_event.items[(*event)->index];
		TRY(payloads_find(&set->payloads, *event, bound->name, found));
		if (!found->type)
			continue;
		if (!bound->is_present)
			*bound = (struct bound_field){bound->name, &payload_entry, found->type,
						      true};
		if (found->type == bound->type)
			continue;
		if (!cell_type_is_integer(found->type) || !cell_type_is_integer(bound->type))
			return error_remedy(
				error_new(ERROR_USAGE, "%s: the field '%s' has several types",
					  recording->name, bound->name),
				"Say whose is meant, as in %s.%s.", (*event)->name, bound->name);
		bound->type = cell_type_is_signed(found->type) || cell_type_is_signed(bound->type)
				      ? CELL_WIDE_SIGNED
				      : CELL_WIDE;
	}
	vector_for_each(found, &member->by_event)
		found->type = found->type ? bound->type : CELL_ABSENT;
	return NULL;
}

static struct pdata_error *list_once(struct interner *listed, const char *name, struct buffer *out)
{
	uint32_t id;
	size_t known = listed->keys.count;
	TRY(interner_add(listed, span_of_string(name), &id));
	if (id == known)
		buffer_put(out, name, strlen(name) + 1);
	return NULL;
}

static bool is_present(const struct field_set *set, const struct query_field *field)
{
	vector_for_each(event, &replay_recording(set->replay)->events)
		if (event_has(set, *event, field))
			return true;
	return false;
}

// A payload's field that has the name of one in the registry needs its event's name in front.
static struct pdata_error *list_payload(struct field_set *set, const struct event *event,
					size_t registered, struct interner *listed,
					struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer names = {0};
	AUTO(buffer_deinit) struct buffer full = {0};
	TRY(payloads_list(&set->payloads, event, &names));
	TRY(buffer_check(&names));
	for (size_t at = 0; at < names.size; at += strlen((const char *)names.data + at) + 1) {
		const char *name = (const char *)names.data + at, *colon = strchr(event->name, ':');
		uint32_t id;
		full.size = 0;
		if (interner_find(listed, span_of_string(name), &id) && id < registered)
			buffer_printf(&full, "%s.", colon ? colon + 1 : event->name);
		buffer_put_string(&full, name);
		TRY(list_once(listed, buffer_string(&full), out));
	}
	return buffer_check(&full);
}

struct pdata_error *field_set_list(struct field_set *set, struct buffer *out)
{
	AUTO(interner_deinit) struct interner listed = {0};
	for (const struct field_table *table = field_tables; table->title; table++)
		for (const struct query_field *field = table->fields; field->name; field++)
			if (is_present(set, field))
				TRY(list_once(&listed, field->name, out));
	size_t registered = listed.keys.count;
	TRY(load_payloads(set));
	vector_for_each(event, &replay_recording(set->replay)->events)
		TRY(list_payload(set, *event, registered, &listed, out));
	return buffer_check(out);
}

static struct pdata_error *no_such_field(struct field_set *set, const char *name)
{
	AUTO(buffer_deinit) struct buffer names = {0};
	TRY(field_set_list(set, &names));
	bool is_cut = names.size > MOST_LISTED;
	names.size = names.data ? MIN(names.size - 1, MOST_LISTED) : 0;
	for (size_t i = 0; i < names.size; i++)
		names.data[i] = names.data[i] ?: ' ';
	return error_remedy(error_new(ERROR_USAGE, "there is no field '%s'", name),
			    "Choose from %s%s", buffer_string(&names), is_cut ? "..." : ".");
}

static struct pdata_error *bind(struct field_set *set, struct member *member, bool is_optional)
{
	struct bound_field *bound = &member->bound;
	struct span name = span_of_string(bound->name);
	const struct query_field *first = field_find(name, NULL);
	for (const struct query_field *field = first; field; field = field_find(name, field)) {
		bind_entry(set, field, member);
		if (bound->is_present)
			return NULL;
	}
	TRY(bind_payload(set, member));
	if (bound->is_present)
		return NULL;
	if (!first)
		return no_such_field(set, bound->name);
	bind_entry(set, first, member);
	if (!first->remedy || is_optional)
		return NULL;
	return error_remedy(error_new(ERROR_USAGE, "%s: no event has the field '%s'",
				      replay_recording(set->replay)->name, bound->name),
			    "%s", first->remedy);
}

static struct pdata_error *compile_parent(struct field_set *set)
{
	const char *pattern = replay_selection(set->replay)->parent ?: DEFAULT_PARENT;
	int status = regcomp(&set->parent, pattern, REG_EXTENDED | REG_NOSUB);
	set->has_parent = !status;
	if (!status || status == REG_ESPACE)
		return status ? error_no_memory() : NULL;
	char cause[128];
	regerror(status, &set->parent, cause, sizeof(cause));
	return error_new(ERROR_USAGE, "--parent '%s': %s", pattern, cause);
}

static struct pdata_error *read_constant(struct field_set *set, struct member *member)
{
	struct field_reader *reader = &set->workers->reader;
	reader->scratch.size = 0;
	struct cell *cell = &member->constant;
	*cell = member->bound.field->of_sample(reader, NULL);
	if (cell->type != CELL_TEXT)
		return NULL;
	cell->text = arena_copy(&set->arena, cell_span(*cell));
	return cell->text ? NULL : error_no_memory();
}

static struct pdata_error *add_member(struct field_set *set, struct span name, bool is_optional,
				      uint32_t *ret)
{
	for (*ret = 0; *ret < set->members.count; ++*ret)
		if (span_is(name, set->members.items[*ret].bound.name))
			return NULL;
	const char *copy = arena_copy(&set->arena, name);
	if (!copy)
		return error_no_memory();
	TRY(vector_append(&set->members, (struct member){{copy}}));
	struct member *member = vector_last(&set->members);
	TRY(vector_resize(&member->by_event, replay_recording(set->replay)->events.count));
	TRY(bind(set, member, is_optional));

	const struct query_field *field = member->bound.field;
	if (field->flags & FIELD_CONSTANT)
		TRY(read_constant(set, member));
	set->detail |= field->flags & FIELD_INNERMOST ? 0 : field->detail;
	set->needs_stacks |= !!(field->flags & FIELD_STACK);
	set->needs_each_branch |= !field_is_of_row(field) && !field->is_of_branch;
	set->needs_body |= !field_is_of_row(field) && !(field->flags & FIELD_HEAD);
	return field->flags & FIELD_STACK && !set->has_parent ? compile_parent(set) : NULL;
}

struct pdata_error *field_set_add(struct field_set *set, struct span name, uint32_t *ret)
{
	return add_member(set, name, false, ret);
}

struct pdata_error *field_set_add_optional(struct field_set *set, struct span name, uint32_t *ret)
{
	return add_member(set, name, true, ret);
}

const struct bound_field *field_set_get(const struct field_set *set, uint32_t index)
{
	return &set->members.items[index].bound;
}

void field_set_prepare(const struct field_set *set, struct visitor *visitor)
{
	visitor->stacks |= set->needs_stacks;
	visitor->heads_only &= !set->needs_body;
	visitor->merges_branches &= !set->needs_each_branch;
}

struct pdata_error *field_set_check(const struct field_set *set)
{
	for (unsigned i = 0; i < replay_workers(set->replay); i++)
		if (set->workers[i].failed || set->workers[i].data.failed ||
		    set->workers[i].reader.scratch.failed)
			return error_no_memory();
	return NULL;
}

struct field_reader *field_set_reader(struct field_set *set, unsigned worker)
{
	return &set->workers[worker].reader;
}

static struct pdata_error *remember(struct name_cache *cache, uint64_t word,
				    const struct frame_name *name)
{
	if (cache->names.count == MOST_NAMES)
		name_cache_deinit(cache);
	TRY(vector_append(&cache->names, *name));
	return table_set(&cache->by_word, word, cache->names.count - 1);
}

static const struct frame_name *name_frame(struct worker *worker, struct name_cache *cache,
					   const struct frame *frame, unsigned detail)
{
	struct location location = frame_location(frame);
	uint64_t word = location_word(location);
	if (word && word == cache->last_word)
		return &cache->names.items[cache->last];
	const struct table_slot *slot = table_find(&cache->by_word, word);
	if (likely(slot)) {
		cache->last_word = word;
		cache->last = slot->value;
		return &cache->names.items[cache->last];
	}
	struct code_lookup lookup = code_look_up(&location, detail);
	worker->uncached = code_name(&lookup, 0);
	// In a live replay, generated code may yet be given a name.
	if (word && (worker->uncached.symbol || worker->uncached.kind != CODE_JIT)) {
		AUTO(error_guard)
		struct pdata_error *error = remember(cache, word, &worker->uncached);
		worker->failed |= error != NULL;
	}
	return &worker->uncached;
}

const struct frame_name *field_reader_name(struct field_reader *reader, const struct frame *frame)
{
	struct worker *worker = CONTAINER_OF(reader, struct worker, reader);
	return name_frame(worker, &worker->symbols, frame, worker->set->detail);
}

struct data_finder *field_reader_data(struct field_reader *reader)
{
	struct worker *worker = CONTAINER_OF(reader, struct worker, reader);
	if (replay_is_live(reader->replay)) // Its maps change between samples.
		locator_init(&worker->data.locator, reader->replay);
	return &worker->data;
}

const struct frame *field_reader_locate(struct field_reader *reader,
					const struct replayed_sample *sample, uint64_t address)
{
	struct worker *worker = CONTAINER_OF(reader, struct worker, reader);
	struct locator *locator = &field_reader_data(reader)->locator;
	locator_follow(locator, sample);
	locator_find(locator, sample, address, &worker->located);
	return &worker->located;
}

bool field_reader_is_parent(struct field_reader *reader, const char *function)
{
	struct worker *worker = CONTAINER_OF(reader, struct worker, reader);
	struct table_slot *slot = table_insert(&worker->parents, (uintptr_t)function);
	worker->failed |= !slot;
	if (slot && !slot->value)
		slot->value = 1 + (regexec(&worker->set->parent, function, 0, NULL, 0) == 0);
	return slot && slot->value == 2;
}

static struct cell read_code(struct worker *worker, const struct query_field *field,
			     const struct replayed_sample *sample)
{
	struct field_reader *reader = &worker->reader;
	const struct frame *frame = field->frame ? field->frame(reader, sample) : &sample->leaf;
	if (!frame)
		return (struct cell){CELL_ABSENT};
	return field->of_code(
		field->flags & FIELD_INNERMOST
			? name_frame(worker, &worker->innermost, frame, NAMING_INLINES)
			: field_reader_name(reader, frame),
		&reader->scratch);
}

struct cell field_set_read(struct field_set *set, unsigned worker, uint32_t index,
			   const struct replayed_sample *sample)
{
	const struct member *member = &set->members.items[index];
	const struct payload_field *in_event = &member->by_event.items[sample->event->index];
	const struct query_field *field = member->bound.field;
	struct field_reader *reader = &set->workers[worker].reader;
	reader->scratch.size = 0;
	if (!in_event->type)
		return (struct cell){CELL_ABSENT};
	if (field->of_sample)
		return field->flags & FIELD_CONSTANT ? member->constant
						     : field->of_sample(reader, sample);
	if (field->of_thread)
		return field->of_thread(sample->thread);
	if (field->of_code)
		return read_code(&set->workers[worker], field, sample);
	return payload_field_read(in_event, sample->fields->raw, &reader->scratch);
}

sample_getter *field_set_getter(const struct field_set *set, uint32_t index,
				const struct event *event)
{
	const struct member *member = &set->members.items[index];
	const struct query_field *field = member->bound.field;
	return member->by_event.items[event->index].type && !(field->flags & FIELD_CONSTANT)
		       ? field->of_sample
		       : NULL;
}
