#include "format/base/item_index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/base/memory.h"
#include "format/base/secret.h"

struct item_slot {
	uint32_t hash;
	uint32_t place_plus_one; // 0 in a free slot.
};

void item_index_deinit(struct item_index *index)
{
	free(index->slots);
	*index = (struct item_index){0};
}

static struct pdata_error *grow(struct item_index *index)
{
	struct item_index larger = {NULL, MAX(2 * index->capacity, 16)};
	if (larger.capacity <= BIT(31))
		larger.slots = memory_zeroed(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return error_no_memory();
	larger.secret = index->secret ?: secret_for(larger.slots);
	for (size_t from = 0; from < index->capacity; from++) {
		size_t to = index->slots[from].hash;
		if (!index->slots[from].place_plus_one)
			continue;
		while (larger.slots[to & (larger.capacity - 1)].place_plus_one)
			to++;
		larger.slots[to & (larger.capacity - 1)] = index->slots[from];
	}
	free(index->slots);
	*index = larger;
	return NULL;
}

struct pdata_error *item_index_place(struct item_index *index, void *items, size_t *count,
				     const void *item, size_t width, size_t key_size, uint32_t *ret)
{
	if (*count >= index->capacity / 4 * 3)
		TRY(grow(index));
	uint32_t hash = XXH3_64bits_withSeed(item, key_size, index->secret);
	for (size_t at = hash;; at++) {
		struct item_slot *slot = &index->slots[at & (index->capacity - 1)];
		if (!slot->place_plus_one) {
			memcpy((char *)items + *count * width, item, width);
			*slot = (struct item_slot){hash, ++*count};
		}
		*ret = slot->place_plus_one - 1;
		if (slot->hash == hash && memcmp((char *)items + *ret * width, item, key_size) == 0)
			return NULL;
	}
}
