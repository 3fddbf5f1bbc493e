#include "samples/query/result.h"

#include "readers/elf/build_id.h"

static const char UNKNOWN[] = "[unknown]";

// Names locations, and remembers what it can while their objects are open.
struct namer {
	struct result *named;
	bool inlines;
	struct table mappings;	// By object.
	struct table functions; // By symbol, or by object for what is unknown in it.
};

// The named profile's indexes for the things of the profile that it is absorbing.
struct absorption {
	struct namer namer;
	index_vector frames;	  // Those of each location in turn.
	index_vector first_frame; // By location, with one more for the end.
	index_vector events, stacks, stack;
	struct table threads;
};

static enum code_kind code_kind_of(const struct object *object, enum cpu_mode mode)
{
	if (object && object->identity.kind == OBJECT_BPF)
		return CODE_BPF;
	if (object && object->identity.kind == OBJECT_JIT)
		return CODE_JIT;
	return mode == MODE_USER || mode == MODE_GUEST_USER ? CODE_USER : CODE_KERNEL;
}

void result_deinit(struct result *named)
{
	vector_for_each(event, &named->events)
		vector_deinit(&event->rows);
	vector_deinit(&named->events);
	vector_deinit(&named->threads);
	vector_deinit(&named->mappings);
	vector_deinit(&named->functions);
	vector_deinit(&named->frames);
	vector_deinit(&named->stacks);
	vector_deinit(&named->rows);
	interner_deinit(&named->keys.strings);
	interner_deinit(&named->keys.events);
	interner_deinit(&named->keys.threads);
	interner_deinit(&named->keys.mappings);
	interner_deinit(&named->keys.functions);
	interner_deinit(&named->keys.frames);
	interner_deinit(&named->keys.stacks);
	interner_deinit(&named->keys.rows);
}

static void namer_deinit(struct namer *namer)
{
	table_deinit(&namer->mappings);
	table_deinit(&namer->functions);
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
}

// Replace a string, unless it is NULL, by the profile's own copy.
static struct pdata_error *own(struct result *named, const char **text)
{
	if (!*text)
		return NULL;
	*text = interner_string(&named->keys.strings, span_of_string(*text));
	return *text ? NULL : error_no_memory();
}

// Set *index to that of the item with this key in one of the profile's lists, adding it if new.
#define find_or_add(named, list, key, item, index) \
	(interner_add(&(named)->keys.list, span_of((key), sizeof(key)), (index)) \
		 ?: (*(index) == (named)->list.count ? vector_append(&(named)->list, (item)) \
						     : NULL))

static bool recall(const struct table *memory, const void *key, uint32_t *ret)
{
	const struct table_slot *slot = key ? table_find(memory, (uintptr_t)key) : NULL;
	if (slot)
		*ret = slot->value;
	return slot;
}

static struct pdata_error *add_mapping(struct namer *namer, const struct object *object,
				       uint32_t *ret)
{
	if (recall(&namer->mappings, object, ret))
		return NULL;
	struct build_id_text id =
		build_id_text(object ? object->identity.build_id : span_of(NULL, 0));
	struct named_mapping mapping = {object ? object->path : UNKNOWN, id.hex};
	TRY(own(namer->named, &mapping.path));
	TRY(own(namer->named, &mapping.build_id));
	const char *key[] = {mapping.path, mapping.build_id};
	TRY(find_or_add(namer->named, mappings, key, mapping, ret));
	return table_set(&namer->mappings, (uintptr_t)object, *ret);
}

static struct pdata_error *add_function(struct result *named, const struct location *location,
					const char *name, const char *system_name, uint32_t *ret)
{
	struct named_function function = {
		.name = name,
		.dso = location->object ? location->object->name : UNKNOWN,
		.kind = code_kind_of(location->object, location->mode),
		.system_name = system_name,
		.object = location->object,
	};
	TRY(own(named, &function.name));
	TRY(own(named, &function.dso));
	TRY(own(named, &function.system_name));
	uintptr_t key[] = {(uintptr_t)function.name, (uintptr_t)function.dso, function.kind};
	return find_or_add(named, functions, key, function, ret);
}

static struct pdata_error *add_symbol(struct namer *namer, const struct location *location,
				      const struct symbol *symbol, uint32_t *ret)
{
	const void *key = symbol ? (const void *)symbol : location->object;
	if (recall(&namer->functions, key, ret))
		return NULL;
	TRY(add_function(namer->named, location,
			 symbol ? symbol_display_name(location->object, symbol) : NULL,
			 symbol ? symbol->name : NULL, ret));
	struct named_function *function = &namer->named->functions.items[*ret];
	if (!function->symbol) {
		function->object = location->object;
		function->symbol = symbol;
	}
	return table_set(&namer->functions, (uintptr_t)key, *ret);
}

static struct pdata_error *add_frame(struct result *named, struct named_frame frame,
				     const struct source_frame *source, index_vector *frames)
{
	if (source && named->options.lines) {
		frame.file = source->file;
		frame.line = source->line;
		TRY(own(named, &frame.file));
	}
	uint64_t key[] = {frame.address, (uintptr_t)frame.file,
			  (uint64_t)frame.line << 1 | frame.inlined,
			  (uint64_t)frame.function << 32 | frame.mapping};
	uint32_t index;
	TRY(find_or_add(named, frames, key, frame, &index));
	return vector_append(frames, index);
}

static struct pdata_error *name_location(struct namer *namer, const struct location *location,
					 const struct symbol *symbol, index_vector *frames)
{
	struct result *named = namer->named;
	bool wants_source = named->options.lines || (namer->inlines && symbol);
	struct named_frame frame = {.address = named->options.addresses ? location->offset : 0};
	const struct source_frame *source = NULL;
	size_t depth = 0;
	uint64_t address;
	if ((wants_source || named->options.addresses) && location_address(location, &address)) {
		if (named->options.addresses)
			frame.address = address + location->is_return;
		if (wants_source)
			depth = object_frames(location->object, address, &source);
	}
	TRY(add_mapping(namer, location->object, &frame.mapping));

	// Without inlined frames, the symbol's frame has the innermost line, as in perf.
	for (; namer->inlines && depth > 1; depth--, source++) {
		if (!source->function)
			continue;
		frame.inlined = true;
		TRY(add_function(named, location,
				 object_display_name(location->object, source->function),
				 source->function, &frame.function));
		TRY(add_frame(named, frame, source, frames));
	}
	frame.inlined = false;
	TRY(add_symbol(namer, location, symbol, &frame.function));
	return add_frame(named, frame, depth ? source : NULL, frames);
}

struct pdata_error *result_name(struct result *named, const struct location *location,
				index_vector *ret)
{
	AUTO(namer_deinit) struct namer namer = {named, named->options.inlines};
	ret->count = 0;
	return name_location(&namer, location, location_symbol(location), ret);
}

static struct pdata_error *add_event(struct result *named, const struct event *from, uint32_t *ret)
{
	const struct attr *attr = &from->attr;
	struct named_event event = {
		.name = from->name,
		.is_clock = attr->type == ATTR_TYPE_SOFTWARE && attr->config <= SOFTWARE_TASK_CLOCK,
	};
	TRY(own(named, &event.name));
	const char *key[] = {event.name};
	TRY(find_or_add(named, events, key, event, ret));
	if (event_has_stacks(from))
		named->events.items[*ret].has_stacks = true;
	return NULL;
}

static struct pdata_error *add_thread(struct result *named, const struct thread *from,
				      uint32_t *ret)
{
	struct named_thread thread = {from->comm, from->pid, from->tid};
	if (!named->options.by_thread)
		thread.pid = thread.tid = -1;
	TRY(own(named, &thread.comm));
	uintptr_t key[] = {(uintptr_t)thread.comm, thread.pid, thread.tid};
	return find_or_add(named, threads, key, thread, ret);
}

static bool wants_inlines(const struct naming_options *options, const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if (options->unwound_inlines && (*event)->attr.sample_type & SAMPLE_STACK_USER)
			return true;
	return options->inlines;
}

bool naming_needs_only_functions(const struct naming_options *options,
				 const struct recording *recording)
{
	return !options->addresses && !options->lines && !wants_inlines(options, recording);
}

static struct pdata_error *absorb_events(struct absorption *absorption,
					 const struct recording *recording)
{
	struct result *named = absorption->namer.named;
	absorption->namer.inlines = wants_inlines(&named->options, recording);
	vector_for_each(event, &recording->events) {
		uint32_t index;
		TRY(add_event(named, *event, &index));
		TRY(vector_append(&absorption->events, index));
	}
	return NULL;
}

static struct pdata_error *absorb_locations(struct absorption *absorption,
					    const struct profile *profile)
{
	TRY(vector_append(&absorption->first_frame, 0));
	vector_for_each(location, &profile->locations) {
		TRY(name_location(&absorption->namer, location, location_symbol(location),
				  &absorption->frames));
		TRY(vector_append(&absorption->first_frame, absorption->frames.count));
	}
	return NULL;
}

static struct pdata_error *absorb_stack(struct absorption *absorption, const struct stack *stack)
{
	struct result *named = absorption->namer.named;
	index_vector *frames = &absorption->stack;
	frames->count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		const uint32_t *first = &absorption->first_frame.items[stack->locations[i]];
		for (uint32_t at = first[0]; at < first[1]; at++)
			TRY(vector_append(frames, absorption->frames.items[at]));
	}
	uint32_t index;
	TRY(interner_add(&named->keys.stacks,
			 span_of(frames->items, frames->count * sizeof(uint32_t)), &index));
	if (index == named->stacks.count)
		TRY(vector_append(&named->stacks,
				  (struct named_stack){interner_key(&named->keys.stacks, index),
						       frames->count}));
	return vector_append(&absorption->stacks, index);
}

static struct pdata_error *absorb_row(struct absorption *absorption, const struct profile_row *from)
{
	struct result *named = absorption->namer.named;
	struct named_row row = {
		.event = absorption->events.items[from->event],
		.cpu = from->cpu,
		.slice = from->slice,
		.leaf = absorption->frames.items[absorption->first_frame.items[from->leaf + 1] - 1],
		.stack = absorption->stacks.items[from->stack],
	};
	if (!recall(&absorption->threads, from->thread, &row.thread)) {
		TRY(add_thread(named, from->thread, &row.thread));
		TRY(table_set(&absorption->threads, (uintptr_t)from->thread, row.thread));
	}
	uint32_t key[] = {row.event, row.thread, row.cpu, row.slice, row.leaf, row.stack}, index;
	size_t known = named->rows.count;
	TRY(find_or_add(named, rows, key, row, &index));
	struct named_event *event = &named->events.items[row.event];
	if (index == known)
		TRY(vector_append(&event->rows, index));

	struct named_row *sum = &named->rows.items[index];
	sum->samples += from->samples;
	sum->period = add_saturating(sum->period, from->period);
	event->samples += from->samples;
	event->period = add_saturating(event->period, from->period);
	return NULL;
}

const struct named_event *result_event(const struct result *named, const char *name)
{
	uint32_t id;
	if (!interner_find(&named->keys.strings, span_of_string(name), &id))
		return NULL;
	const char *key[] = {interner_key(&named->keys.strings, id)};
	return interner_find(&named->keys.events, span_of(key, sizeof(key)), &id)
		       ? &named->events.items[id]
		       : NULL;
}

struct pdata_error *result_add_profile(struct result *named, const struct profile *profile)
{
	AUTO(absorption_deinit) struct absorption absorption = {.namer.named = named};
	TRY(absorb_events(&absorption, replay_recording(profile->replay)));
	TRY(absorb_locations(&absorption, profile));
	vector_for_each(stack, &profile->stacks)
		TRY(absorb_stack(&absorption, stack));
	vector_for_each(row, &profile->rows)
		TRY(absorb_row(&absorption, row));

	uint64_t first, last;
	replay_time_range(profile->replay, &first, &last);
	named->duration = add_saturating(named->duration, last - first);
	named->recordings++;
	return objects_check(replay_objects(profile->replay));
}
