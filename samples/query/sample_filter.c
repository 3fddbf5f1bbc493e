#include "samples/query/sample_filter.h"

#include "format/base/team.h"
#include "samples/query/condition.h"
#include "samples/query/patterns.h"
#include "samples/query/profile.h"

struct worker {
	struct condition_memory memory;
	struct table listed; // By symbol, or else by object: 1 plus whether the lists take it.
	uint8_t padding[CACHE_LINES];
};

struct sample_filter {
	struct field_set *fields;
	struct condition *condition; // May be NULL.
	struct name_lists lists;
	VECTOR(struct worker) workers;
};

struct reading_of {
	struct field_set *fields;
	unsigned worker;
	const struct replayed_sample *sample;
};

void sample_filter_destroy(struct sample_filter *filter)
{
	vector_for_each(worker, &filter->workers) {
		condition_memory_deinit(&worker->memory);
		table_deinit(&worker->listed);
	}
	vector_deinit(&filter->workers);
	name_lists_deinit(&filter->lists);
	condition_guard(&filter->condition);
	field_set_guard(&filter->fields);
	free(filter);
}

static struct pdata_error *find_field(void *fields, struct span name, struct bound_field *field,
				      uint32_t *number)
{
	TRY(field_set_add(fields, name, number));
	*field = *field_set_get(fields, *number);
	return NULL;
}

static struct cell get_field(void *context, uint32_t number)
{
	const struct reading_of *reading = context;
	return field_set_read(reading->fields, reading->worker, number, reading->sample);
}

static struct pdata_error *learn_functions(struct name_lists *lists, struct replay *replay)
{
	AUTO(profile_deinit) struct profile profile = {0};
	TRY(profile_build(
		&profile, replay,
		&(struct profile_options){.merge_threads = true, .merge_functions = true}));
	vector_for_each(location, &profile.locations) {
		struct code_lookup lookup = code_look_up(location, 0);
		struct frame_name name = code_name(&lookup, 0);
		name_lists_learn(lists, &name);
	}
	return NULL;
}

struct pdata_error *sample_filter_create(struct replay *replay, const struct selection *selection,
					 struct sample_filter **ret)
{
	*ret = NULL;
	if (!selection_needs_names(selection))
		return NULL;
	AUTO(sample_filter_guard) struct sample_filter *filter = calloc(1, sizeof(*filter));
	if (!filter)
		return error_no_memory();
	TRY(vector_resize(&filter->workers, replay_workers(replay)));
	TRY(field_set_create(replay, &filter->fields));
	if (selection->where)
		TRY(condition_parse(selection->where, find_field, filter->fields,
				    &filter->condition));
	TRY(name_lists_init(&filter->lists, selection->symbols, selection->dsos));
	if (selection->symbols && !replay_is_live(replay))
		TRY(learn_functions(&filter->lists, replay));
	*ret = HAND_OVER(filter);
	return NULL;
}

void sample_filter_prepare(const struct sample_filter *filter, struct visitor *visitor)
{
	field_set_prepare(filter->fields, visitor);
}

// An object's functions are looked up only if the object is listed.
static bool is_listed(struct sample_filter *filter, unsigned worker, const struct frame *leaf)
{
	struct table *listed = &filter->workers.items[worker].listed;
	const struct object *object = leaf->object;
	struct table_slot *slot = table_insert(listed, (uintptr_t)object | 1);
	if (slot && !slot->value)
		slot->value = 1 + list_takes_object(filter->lists.objects,
						    object ? object->name : "[unknown]",
						    object ? object->path : "[unknown]");
	if (slot && slot->value == 2 && filter->lists.functions.count) {
		const struct frame_name *name =
			field_reader_name(field_set_reader(filter->fields, worker), leaf);
		slot = table_insert(listed, (uintptr_t)name->symbol);
		if (slot && !slot->value)
			slot->value = 1 + name_lists_take(&filter->lists, name);
	}
	filter->workers.items[worker].memory.text.failed |= !slot;
	return slot && slot->value == 2;
}

bool sample_filter_takes(struct sample_filter *filter, unsigned worker,
			 const struct replayed_sample *sample)
{
	if ((filter->lists.functions.count || filter->lists.objects) &&
	    !is_listed(filter, worker, &sample->leaf))
		return false;
	return !filter->condition ||
	       condition_holds(filter->condition, &filter->workers.items[worker].memory, get_field,
			       &(struct reading_of){filter->fields, worker, sample});
}

struct pdata_error *sample_filter_check(const struct sample_filter *filter)
{
	vector_for_each(worker, &filter->workers)
		TRY(buffer_check(&worker->memory.text));
	return field_set_check(filter->fields);
}
