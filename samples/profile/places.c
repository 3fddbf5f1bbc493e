#include "samples/profile/places.h"

void places_deinit(struct places *places)
{
	vector_deinit(&places->locations);
	table_deinit(&places->by_word);
	interner_deinit(&places->wide_keys);
	vector_deinit(&places->wide);
}

struct pdata_error *places_insert(struct places *places, struct location location, uint32_t *ret)
{
	*ret = places->locations.count;
	uint64_t word = places_word(location);
	if (word) {
		TRY(table_set(&places->by_word, word, *ret));
		return vector_append(&places->locations, location);
	}

	uint64_t key[] = {(uintptr_t)location.object, location.offset,
			  location.mode << 1 | location.is_return};
	uint32_t id;
	TRY(interner_add(&places->wide_keys, span_of(key, sizeof(key)), &id));
	if (id < places->wide.count) {
		*ret = places->wide.items[id];
		return NULL;
	}
	TRY(vector_append(&places->wide, *ret));
	return vector_append(&places->locations, location);
}
