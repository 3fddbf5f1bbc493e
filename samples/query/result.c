#include "samples/query/result.h"

#include "readers/elf/build_id.h"

// Names locations, and remembers what it can while their objects are open.
struct namer {
	struct result *result;
	bool inlines;
	bool has_merged_functions; // Then no symbol comes twice, and none is remembered.
	struct table mappings;	   // By the object's path, which its versions share.
	struct table functions;	   // By symbol, or by object for what is unknown in it.
	struct buffer text;
};

// The result's indexes for the things of the profile that it is absorbing.
struct absorption {
	struct namer namer;
	index_vector frames;	  // Those of each location in turn.
	index_vector first_frame; // By location, with one more for the end.
	index_vector events, stacks, stack;
	struct table threads, values;
	VECTOR(struct cell) cells;
};

void result_deinit(struct result *result)
{
	vector_for_each(event, &result->events)
		vector_deinit(&event->rows);
	vector_deinit(&result->events);
	vector_deinit(&result->threads);
	vector_deinit(&result->mappings);
	vector_deinit(&result->functions);
	vector_deinit(&result->frames);
	vector_deinit(&result->stacks);
	vector_deinit(&result->rows);
	interner_deinit(&result->keys.strings);
	interner_deinit(&result->keys.events);
	interner_deinit(&result->keys.threads);
	interner_deinit(&result->keys.mappings);
	item_index_deinit(&result->keys.functions);
	item_index_deinit(&result->keys.frames);
	interner_deinit(&result->keys.stacks);
	item_index_deinit(&result->keys.rows);
	interner_deinit(&result->keys.values);
	interner_deinit(&result->keys.bodies);
	interner_deinit(&result->keys.namesakes);
	vector_deinit(&result->kept);
	vector_deinit(&result->measured);
	statistics_deinit(&result->statistics);
	vector_deinit(&result->body_numbers);
	vector_deinit(&result->namesake_counts);
	*result = (struct result){0};
}

static void namer_deinit(struct namer *namer)
{
	table_deinit(&namer->mappings);
	table_deinit(&namer->functions);
	buffer_deinit(&namer->text);
}

static void absorption_deinit(struct absorption *absorption)
{
	namer_deinit(&absorption->namer);
	vector_deinit(&absorption->frames);
	vector_deinit(&absorption->first_frame);
	vector_deinit(&absorption->events);
	vector_deinit(&absorption->stacks);
	vector_deinit(&absorption->stack);
	table_deinit(&absorption->threads);
	table_deinit(&absorption->values);
	vector_deinit(&absorption->cells);
}

// Replace a string, unless it is NULL, by the result's own copy.
static struct pdata_error *own(struct result *result, const char **text)
{
	if (!*text)
		return NULL;
	*text = interner_string(&result->keys.strings, span_of_string(*text));
	return *text ? NULL : error_no_memory();
}

// Set *index to that of the item with this key in one of the result's lists, adding it if new.
#define find_or_add(result, list, key, item, index) \
	(interner_add(&(result)->keys.list, span_of((key), sizeof(key)), (index)) \
		 ?: (*(index) == (result)->list.count ? vector_append(&(result)->list, (item)) \
						      : NULL))

static bool recall(const struct table *memory, const void *key, uint32_t *ret)
{
	const struct table_slot *slot = key ? table_find(memory, (uintptr_t)key) : NULL;
	if (slot)
		*ret = slot->value;
	return slot;
}

static struct pdata_error *add_mapping(struct namer *namer, const struct frame_name *name,
				       uint32_t *ret)
{
	if (recall(&namer->mappings, name->path, ret))
		return NULL;
	struct build_id_text id =
		build_id_text(name->object ? name->object->identity.build_id : span_of(NULL, 0));
	struct named_mapping mapping = {name->path, id.hex};
	TRY(own(namer->result, &mapping.path));
	TRY(own(namer->result, &mapping.build_id));
	const char *key[] = {mapping.path, mapping.build_id};
	TRY(find_or_add(namer->result, mappings, key, mapping, ret));
	return table_set(&namer->mappings, (uintptr_t)name->path, *ret);
}

static struct pdata_error *own_function_name(struct namer *namer, const char **name)
{
	if (*name && namer->result->query.short_names) {
		namer->text.size = 0;
		name_shorten(*name, &namer->text);
		*name = buffer_string(&namer->text);
		TRY(buffer_check(&namer->text));
	}
	return own(namer->result, name);
}

// A C++ name's mangling tells overloads apart. Rust's older one ends in a hash of the build.
static bool has_signature(const char *system_name)
{
	size_t size = strlen(system_name), hash = strlen("17h0123456789abcdefE");
	return strncmp(system_name, "_Z", 2) == 0 &&
	       (size < hash || strncmp(system_name + size - hash, "17h", 3) != 0);
}

// Number the bodies that one build of an object has under one name, such as the static functions of
// two files. Without a build id, an address means nothing in another recording.
static struct pdata_error *number_body(struct result *result, const struct frame_name *name,
				       struct named_function *function, uint32_t mapping)
{
	const struct object_identity *identity = &name->object->identity;
	uint64_t key[] = {(uintptr_t)function->name, (uintptr_t)function->signature, mapping,
			  identity->build_id.size ? 0 : result->recordings,
			  name->symbol->address -
				  (kind_is_in_kernel(identity->kind) ? identity->start : 0)};
	uint32_t body, namesakes;
	TRY(interner_add(&result->keys.bodies, span_of(key, sizeof(key)), &body));
	if (body == result->body_numbers.count) {
		TRY(interner_add(&result->keys.namesakes, span_of(key, sizeof(key) - sizeof(*key)),
				 &namesakes));
		TRY(vector_resize(&result->namesake_counts, result->keys.namesakes.keys.count));
		TRY(vector_append(&result->body_numbers,
				  result->namesake_counts.items[namesakes]++));
	}
	function->namesake = result->body_numbers.items[body];
	return NULL;
}

static struct pdata_error *add_function(struct namer *namer, const struct frame_name *name,
					uint32_t mapping, uint32_t *ret)
{
	struct result *result = namer->result;
	struct named_function function = {name->function, name->dso, .kind = name->kind,
					  .system_name = name->system_name, .object = name->object};
	TRY(own_function_name(namer, &function.name));
	TRY(own(result, &function.dso));
	TRY(own(result, &function.system_name));

	// The versions of generated code are one function, and so are the instances of a template
	// whose name was shortened.
	bool has_namesakes = function.name && name->kind < CODE_JIT &&
			     (!result->query.short_names || !strstr(function.name, "<...>"));
	if (has_namesakes && has_signature(function.system_name))
		function.signature = function.system_name;
	if (has_namesakes && !name->inlined)
		TRY(number_body(result, name, &function, mapping));
	return item_index_add(&result->keys.functions, &result->functions, function,
			      offsetof(struct named_function, system_name), ret);
}

static struct pdata_error *add_symbol(struct namer *namer, const struct frame_name *name,
				      uint32_t mapping, uint32_t *ret)
{
	const void *key = name->symbol ? (const void *)name->symbol : name->object;
	if (recall(&namer->functions, key, ret))
		return NULL;
	TRY(add_function(namer, name, mapping, ret));
	struct named_function *function = &namer->result->functions.items[*ret];
	if (!function->symbol) {
		function->object = name->object;
		function->symbol = name->symbol;
	}
	return namer->has_merged_functions ? NULL
					   : table_set(&namer->functions, (uintptr_t)key, *ret);
}

static struct pdata_error *add_frame(struct namer *namer, const struct frame_name *name,
				     index_vector *frames)
{
	struct result *result = namer->result;
	struct named_frame frame = {.address = result->query.addresses ? name->address : 0,
				    .inlined = name->inlined};
	TRY(add_mapping(namer, name, &frame.mapping));
	TRY(name->inlined ? add_function(namer, name, frame.mapping, &frame.function)
			  : add_symbol(namer, name, frame.mapping, &frame.function));
	if (result->query.lines) {
		frame.file = name->file;
		frame.line = name->line;
		TRY(own(result, &frame.file));
	}
	uint32_t index;
	TRY(item_index_add(&result->keys.frames, &result->frames, frame,
			   offsetof(struct named_frame, inlined) + sizeof(frame.inlined), &index));
	return vector_append(frames, index);
}

static struct pdata_error *name_location(struct namer *namer, const struct location *location,
					 index_vector *frames)
{
	const struct query *query = &namer->result->query;
	struct code_lookup lookup =
		code_look_up(location, (query->addresses ? NAMING_ADDRESSES : 0) |
					       (query->lines ? NAMING_LINES : 0) |
					       (namer->inlines ? NAMING_INLINES : 0));
	for (size_t level = 0; level <= lookup.inlined_count; level++) {
		struct frame_name name = code_name(&lookup, level);
		if (name.function || !name.inlined)
			TRY(add_frame(namer, &name, frames));
	}
	return NULL;
}

struct pdata_error *result_name(struct result *result, const struct location *location,
				index_vector *ret)
{
	AUTO(namer_deinit)
	struct namer namer = {result, result->query.inlines || result->has_inlines};
	ret->count = 0;
	return name_location(&namer, location, ret);
}

struct frame_name result_frame_name(const struct result *result, uint32_t index)
{
	const struct named_frame *frame = &result->frames.items[index];
	const struct named_function *function = &result->functions.items[frame->function];
	return (struct frame_name){
		.function = function->name,
		.system_name = function->system_name,
		.dso = function->dso,
		.path = result->mappings.items[frame->mapping].path,
		.file = frame->file,
		.line = frame->line,
		.kind = function->kind,
		.inlined = function->name && !function->symbol,
		.address = frame->address,
	};
}

static struct pdata_error *add_event(struct result *result, const struct event *from, uint32_t *ret)
{
	const struct attr *attr = &from->attr;
	struct named_event event = {
		.name = from->name,
		.leader = result->events.count,
		.is_derived = from->is_derived,
		.is_clock = attr->type == ATTR_TYPE_SOFTWARE && attr->config <= SOFTWARE_TASK_CLOCK,
	};
	TRY(own(result, &event.name));
	const char *key[] = {event.name};
	TRY(find_or_add(result, events, key, event, ret));
	result->events.items[*ret].is_derived |= from->is_derived;
	if (event_has_stacks(from))
		result->events.items[*ret].has_stacks = true;
	return NULL;
}

static struct pdata_error *add_thread(struct result *result, const struct thread *from,
				      uint32_t *ret)
{
	struct thread thread = {from->pid, from->tid, from->comm, result->threads.count};
	if (!result->query.by_thread)
		thread.pid = thread.tid = -1;
	TRY(own(result, &thread.comm));
	uintptr_t key[] = {(uintptr_t)thread.comm, thread.pid, thread.tid};
	return find_or_add(result, threads, key, thread, ret);
}

static struct pdata_error *absorb_events(struct absorption *absorption, const struct replay *replay)
{
	const struct recording *recording = replay_recording(replay);
	struct result *result = absorption->namer.result;
	absorption->namer.inlines = result->query.inlines || result->has_inlines;
	vector_for_each(event, &recording->events) {
		uint32_t index;
		TRY(add_event(result, *event, &index));
		TRY(vector_append(&absorption->events, index));
		result->events.items[index].has_stacks |= replay_stages(replay)->branch_history;
		if ((*event)->leader < (*event)->index)
			result->events.items[index].leader =
				absorption->events.items[(*event)->leader];
	}
	return NULL;
}

static struct pdata_error *absorb_locations(struct absorption *absorption,
					    const struct profile *profile)
{
	TRY(vector_append(&absorption->first_frame, 0));
	vector_for_each(location, &profile->locations) {
		TRY(name_location(&absorption->namer, location, &absorption->frames));
		TRY(vector_append(&absorption->first_frame, absorption->frames.count));
	}
	return NULL;
}

static struct pdata_error *absorb_stack(struct absorption *absorption, const struct stack *stack)
{
	struct result *result = absorption->namer.result;
	index_vector *frames = &absorption->stack;
	frames->count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		const uint32_t *first = &absorption->first_frame.items[stack->locations[i]];
		for (uint32_t at = first[0]; at < first[1]; at++)
			TRY(vector_append(frames, absorption->frames.items[at]));
	}
	uint32_t index;
	TRY(interner_add(&result->keys.stacks,
			 span_of(frames->items, frames->count * sizeof(uint32_t)), &index));
	if (index == result->stacks.count)
		TRY(vector_append(&result->stacks,
				  (struct named_stack){interner_key(&result->keys.stacks, index),
						       frames->count}));
	return vector_append(&absorption->stacks, index);
}

static struct pdata_error *absorb_values(struct absorption *absorption, const struct cell *values,
					 uint32_t *ret)
{
	struct result *result = absorption->namer.result;
	if (recall(&absorption->values, values, ret))
		return NULL;
	TRY(vector_resize(&absorption->cells, result->kept.count));
	for (size_t i = 0; i < result->kept.count; i++) {
		struct cell *cell = &absorption->cells.items[i];
		*cell = values[i];
		if (cell->type == CELL_TEXT &&
		    result->kept.items[i].bound.field->flags & FIELD_FUNCTION) {
			TRY(own_function_name(&absorption->namer, &cell->text));
			cell->size = strlen(cell->text);
		} else {
			TRY(cell_keep(cell, &result->keys.strings));
		}
	}
	TRY(interner_add(&result->keys.values,
			 span_of(absorption->cells.items, result->kept.count * sizeof(*values)),
			 ret));
	return table_set(&absorption->values, (uintptr_t)values, *ret);
}

static struct pdata_error *absorb_row(struct absorption *absorption, const struct profile *profile,
				      const struct profile_row *from)
{
	struct result *result = absorption->namer.result;
	const uint32_t *first = &absorption->first_frame.items[from->leaf];
	struct named_row row = {
		.event = absorption->events.items[from->event],
		.slice = result->query.by_recording ? result->recordings : from->slice,
		.leaf = absorption->frames.items[result->query.inlines ? first[0] : first[1] - 1],
		.stack = absorption->stacks.items[from->stack],
	};
	if (result->kept.count)
		TRY(absorb_values(absorption, from->values, &row.values));
	if (!recall(&absorption->threads, from->thread, &row.thread)) {
		TRY(add_thread(result, from->thread, &row.thread));
		TRY(table_set(&absorption->threads, (uintptr_t)from->thread, row.thread));
	}
	uint32_t index;
	size_t known = result->rows.count;
	TRY(item_index_add(&result->keys.rows, &result->rows, row,
			   offsetof(struct named_row, samples), &index));
	struct named_event *event = &result->events.items[row.event];
	if (index == known)
		TRY(vector_append(&event->rows, index));

	struct named_row *sum = &result->rows.items[index];
	sum->samples += from->samples;
	sum->period = add_saturating(sum->period, from->period);
	event->samples += from->samples;
	event->period = add_saturating(event->period, from->period);

	size_t width = result->measured.count;
	if (width)
		TRY(vector_resize(&result->statistics, result->rows.count * width));
	for (size_t i = 0; i < width; i++)
		TRY(statistic_merge(
			&result->statistics.items[index * width + i],
			&profile->statistics.items[(from - profile->rows.items) * width + i]));
	return NULL;
}

const struct named_event *result_event(const struct result *result, const char *name)
{
	uint32_t id;
	if (!interner_find(&result->keys.strings, span_of_string(name), &id))
		return NULL;
	const char *key[] = {interner_key(&result->keys.strings, id)};
	return interner_find(&result->keys.events, span_of(key, sizeof(key)), &id)
		       ? &result->events.items[id]
		       : NULL;
}

struct pdata_error *result_add_profile(struct result *result, const struct profile *profile)
{
	AUTO(absorption_deinit) struct absorption absorption = {.namer.result = result};
	TRY(absorb_events(&absorption, profile->replay));
	absorption.namer.has_merged_functions = profile->has_merged_functions;
	TRY(absorb_locations(&absorption, profile));
	vector_for_each(stack, &profile->stacks)
		TRY(absorb_stack(&absorption, stack));
	vector_for_each(row, &profile->rows)
		TRY(absorb_row(&absorption, profile, row));

	uint64_t first, last;
	replay_time_range(profile->replay, &first, &last);
	result->recorded_time = add_saturating(result->recorded_time, last - first);
	result->duration =
		add_saturating(result->duration, profile->times.last - profile->times.first);
	result->recordings++;
	return objects_check(replay_objects(profile->replay));
}
