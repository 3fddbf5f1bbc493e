// Finds the items of a vector by their first bytes. Unlike an interner it keeps no copy of them, so
// it suits very many small items. Zeroed, it is empty.
#pragma once

#include "format/base/vector.h"

struct item_index {
	struct item_slot *slots;
	size_t capacity;
	uint64_t secret; // Part of the hash; see secret.h.
};

void item_index_deinit(struct item_index *index);

// Give the place in the vector of the item that starts as this one does, appending it if there is
// none. The first `key_size` bytes of an item may hold no padding.
#define item_index_add(index, vector, item, key_size, ret) \
	(vector_reserve((vector), (vector)->count + 1) \
		 ?: item_index_place((index), (vector)->items, &(vector)->count, &(item), \
				     sizeof(*(vector)->items), (key_size), (ret)))

MUST_USE struct pdata_error *item_index_place(struct item_index *index, void *items, size_t *count,
					      const void *item, size_t width, size_t key_size,
					      uint32_t *ret);
