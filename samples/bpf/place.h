// Sorting and searching things by address and then by time. Private to samples/bpf/.
#pragma once

#include "format/base/vector.h"

// The first member of every item that the functions below work on.
struct place {
	uint64_t address, time;
	uint64_t order; // Of arrival, which settles ties.
};

static inline int place_compare(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

static inline size_t place_rank(const void *items, size_t count, size_t width, uint64_t address,
				uint64_t time)
{
	const struct place key = {address, time, UINT64_MAX};
	size_t low = 0, high = count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (place_compare((const char *)items + middle * width, &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// In a sorted vector, how many items are at a lower address, or at this one and no later.
#define places_up_to(vector, address, time) \
	place_rank((vector)->items, (vector)->count, sizeof(*(vector)->items), (address), (time))

// The index of the first item at a higher address.
#define places_above(vector, address) places_up_to((vector), (address), UINT64_MAX)

// Remove the items that are marked `spent`.
#define places_drop_spent(vector) \
	do { \
		size_t kept_ = 0; \
		vector_for_each(item_, (vector)) \
			if (!item_->spent) \
				(vector)->items[kept_++] = *item_; \
		(vector)->count = kept_; \
	} while (0)
