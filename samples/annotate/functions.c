#include "samples/annotate/functions.h"

void functions_deinit(struct functions *functions)
{
	vector_for_each(function, &functions->all)
		function_deinit(function);
	vector_deinit(&functions->all);
	vector_deinit(&functions->totals);
	table_deinit(&functions->by_symbol);
	*functions = (struct functions){0};
}

const struct function *functions_find(const struct functions *functions,
				      const struct symbol *symbol)
{
	const struct table_slot *slot = table_find(&functions->by_symbol, (uintptr_t)symbol);
	return slot ? &functions->all.items[slot->value] : NULL;
}

static struct pdata_error *add_hit(struct functions *functions, struct object *object,
				   const struct symbol *symbol, struct hit hit)
{
	const struct table_slot *slot = table_find(&functions->by_symbol, (uintptr_t)symbol);
	size_t index = slot ? slot->value : functions->all.count;
	if (!slot) {
		TRY(vector_append(&functions->all, (struct function){object, symbol}));
		TRY(table_set(&functions->by_symbol, (uintptr_t)symbol, index));
	}
	return vector_append(&functions->all.items[index].hits, hit);
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;
	return COMPARE(a->event, b->event);
}

static void find_share(const struct functions *functions, struct function *function)
{
	vector_sort(&function->hits, compare_hits);
	struct tally sum = {0};
	vector_for_each(hit, &function->hits) {
		if (hit > function->hits.items && hit[-1].event != hit->event)
			sum = (struct tally){0};
		tally_add(&sum, hit->tally);
		double share = tally_share(sum, functions->totals.items[hit->event]);
		function->share = MAX(function->share, share);
	}
}

int function_compare(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = COMPARE(b->share, a->share);
	if (!order)
		order = strcmp(a->symbol->name, b->symbol->name);
	if (!order)
		order = strcmp(a->object->path, b->object->path);
	if (!order)
		order = COMPARE(a->object->identity.from, b->object->identity.from);
	return order ?: COMPARE(a->symbol->address, b->symbol->address);
}

static struct pdata_error *rank(struct functions *functions)
{
	vector_for_each(function, &functions->all)
		find_share(functions, function);
	vector_sort(&functions->all, function_compare);
	for (size_t i = 0; i < functions->all.count; i++)
		TRY(table_set(&functions->by_symbol, (uintptr_t)functions->all.items[i].symbol, i));
	return NULL;
}

// A location is looked up once, however many rows it has.
struct resolved_location {
	bool looked_up;
	const struct symbol *symbol;
	uint64_t address;
};

struct pdata_error *functions_gather(struct functions *functions, const struct profile *profile,
				     const struct thread *only)
{
	AUTO(vector_deinit) VECTOR(struct resolved_location) places = {0};
	TRY(vector_resize(&places, profile->locations.count));
	TRY(vector_resize(&functions->totals, replay_recording(profile->replay)->events.count));

	vector_for_each(row, &profile->rows) {
		if (only && ((only->pid >= 0 && only->pid != row->thread->pid) ||
			     (only->tid >= 0 && only->tid != row->thread->tid)))
			continue;
		struct tally tally = {row->samples, row->period};
		tally_add(&functions->totals.items[row->event], tally);

		const struct location *location = &profile->locations.items[row->leaf];
		struct resolved_location *place = &places.items[row->leaf];
		if (!place->looked_up && location_address(location, &place->address))
			place->symbol = object_symbol(location->object, place->address);
		place->looked_up = true;
		if (place->symbol)
			TRY(add_hit(functions, location->object, place->symbol,
				    (struct hit){place->address, row->event, tally}));
	}
	TRY(objects_check(replay_objects(profile->replay)));
	return rank(functions);
}
