// Typed growing arrays. Zeroed, a vector is empty. Growing moves the items.
//
//	AUTO(vector_deinit) VECTOR(struct symbol) symbols = {0};
//	TRY(vector_append(&symbols, symbol));
//	vector_for_each(each, &symbols) ...
#pragma once

#include "format/base/error.h"

#define VECTOR(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

// Room for `total` items in all.
#define vector_reserve(vector, total) \
	((total) <= (vector)->capacity ? NULL \
				       : vector_grow((vector), (total), sizeof(*(vector)->items)))

// Set the count. New items are zeroed.
#define vector_resize(vector, total) vector_set_count((vector), (total), sizeof(*(vector)->items))

#define vector_append(vector, ...) \
	({ \
		struct pdata_error *full_ = vector_reserve((vector), (vector)->count + 1); \
		if (!full_) { \
			(vector)->items[(vector)->count] = (__VA_ARGS__); \
			(vector)->count++; \
		} \
		full_; \
	})

// Give an empty vector the items of another of the same item type, which is left empty.
#define vector_move(to, from) \
	((to)->items = HAND_OVER((from)->items), (to)->count = (from)->count, \
	 (to)->capacity = (from)->capacity, (from)->count = (from)->capacity = 0)

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_for_each(item, vector) \
	for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
	     item++)

#define vector_sort(vector, compare) \
	((vector)->count > 1 \
		 ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), (compare)) \
		 : (void)0)

// In a vector sorted by `member`, how many items have it at or below `key`.
#define vector_rank(vector, member, key) \
	({ \
		size_t low_ = 0, left_ = (vector)->count; \
		for (; left_ > 1; left_ -= left_ / 2) { \
			__builtin_prefetch(&(vector)->items[low_ + left_ / 4]); \
			__builtin_prefetch(&(vector)->items[low_ + left_ / 2 + left_ / 4]); \
			low_ += (vector)->items[low_ + left_ / 2].member <= (key) ? left_ / 2 : 0; \
		} \
		low_ + (left_ && (vector)->items[low_].member <= (key)); \
	})

void vector_deinit(void *vector);
MUST_USE struct pdata_error *vector_grow(void *vector, size_t total, size_t width);
MUST_USE struct pdata_error *vector_set_count(void *vector, size_t total, size_t width);
