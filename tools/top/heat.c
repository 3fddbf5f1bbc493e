#include "tools/top/heat.h"

// A spot is forgotten once it weighs less than this many samples.
#define COLD 0.25

void heat_deinit(struct heat *heat)
{
	vector_deinit(&heat->spots);
	interner_deinit(&heat->keys);
	*heat = (struct heat){0};
}

static struct pdata_error *add_spot(struct heat *heat, const struct spot *spot)
{
	uint64_t key[] = {(uintptr_t)spot->object, spot->offset, 2 * spot->event + spot->in_kernel};
	uint32_t index;
	TRY(interner_add(&heat->keys, span_of(key, sizeof(key)), &index));
	if (index == heat->spots.count)
		return vector_append(&heat->spots, *spot);
	weight_add(&heat->spots.items[index].weight, spot->weight);
	return NULL;
}

struct pdata_error *heat_add(struct heat *heat, const struct replayed_sample *sample)
{
	const struct frame *leaf = &sample->leaf;
	struct spot spot = {
		.object = leaf->object,
		.offset = leaf->object ? leaf->offset : 0,
		.event = sample->event->index,
		.in_kernel = leaf->mode == MODE_KERNEL,
		.weight = {1, MAX(sample->period, 1), 1},
	};
	return add_spot(heat, &spot);
}

static void name_spots(struct heat *heat)
{
	vector_for_each(spot, &heat->spots) {
		if (!spot->looked_up && spot->object &&
		    object_address(spot->object, spot->offset, &spot->address))
			spot->symbol = object_symbol(spot->object, spot->address);
		// Generated code may yet be given a name.
		spot->looked_up =
			spot->symbol || !spot->object || spot->object->identity.kind != OBJECT_JIT;
	}
}

struct pdata_error *heat_merge(struct heat *heat, struct heat *fresh, double decay)
{
	AUTO(heat_deinit) struct heat old = *heat;
	*heat = (struct heat){0};
	vector_for_each(spot, &old.spots) {
		spot->weight =
			(struct weight){decay * spot->weight.samples, decay * spot->weight.period};
		if (spot->weight.samples >= COLD)
			TRY(add_spot(heat, spot));
	}
	vector_for_each(spot, &fresh->spots)
		TRY(add_spot(heat, spot));
	heat_deinit(fresh);
	name_spots(heat);
	return NULL;
}

static uint64_t rounded(double weight)
{
	return MAX(weight + 0.5, 1);
}

struct pdata_error *heat_gather(const struct heat *heat, struct function *function,
				struct tally *totals)
{
	vector_for_each(spot, &heat->spots) {
		struct tally tally = {rounded(spot->weight.samples), rounded(spot->weight.period)};
		tally_add(&totals[spot->event], tally);
		if (spot->symbol == function->symbol)
			TRY(vector_append(&function->hits,
					  (struct hit){spot->address, spot->event, tally}));
	}
	return NULL;
}
