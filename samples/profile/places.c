#include "samples/profile/places.h"

void places_deinit(struct places *places)
{
	vector_deinit(&places->locations);
	table_deinit(&places->by_word);
	interner_deinit(&places->wide_keys);
	vector_deinit(&places->wide);
	table_deinit(&places->by_function);
}

// Give an index to a location that has none.
static struct pdata_error *admit(struct places *places, struct location location, uint32_t *ret)
{
	*ret = places->locations.count;
	if (places->merge_functions) {
		location.symbol = location_symbol(&location);
		uintptr_t key = (uintptr_t)location.symbol ?: (uintptr_t)location.object;
		const struct table_slot *slot =
			table_find(&places->by_function, key ?: location.mode);
		if (slot) {
			*ret = slot->value;
			return NULL;
		}
		TRY(table_set(&places->by_function, key ?: location.mode, *ret));
	}
	return vector_append(&places->locations, location);
}

struct pdata_error *places_insert(struct places *places, struct location location, uint32_t *ret)
{
	uint64_t word = places_key(places, location);
	if (word) {
		TRY(admit(places, location, ret));
		return table_set(&places->by_word, word, *ret);
	}

	uint64_t key[] = {(uintptr_t)location.object, location.offset,
			  location.mode << 1 | location.is_return};
	uint32_t id;
	TRY(interner_add(&places->wide_keys, span_of(key, sizeof(key)), &id));
	if (id < places->wide.count) {
		*ret = places->wide.items[id];
		return NULL;
	}
	TRY(admit(places, location, ret));
	return vector_append(&places->wide, *ret);
}

struct pdata_error *places_add_frames(struct places *places, const struct frame *frames,
				      size_t depth, uint32_t *ret)
{
	enum {
		AT_ONCE = 32
	};
	uint64_t keys[AT_ONCE];
	for (size_t first = 0; first < depth; first += AT_ONCE) {
		size_t count = MIN(depth - first, AT_ONCE);
		for (size_t i = 0; i < count; i++) {
			keys[i] = places_key(places, frame_location(&frames[first + i]));
			table_prefetch(&places->by_word, keys[i]);
		}
		for (size_t i = 0; i < count; i++) {
			const struct table_slot *slot = table_find(&places->by_word, keys[i]);
			if (likely(slot))
				ret[first + i] = slot->value;
			else
				TRY(places_insert(places, frame_location(&frames[first + i]),
						  &ret[first + i]));
		}
	}
	return NULL;
}
