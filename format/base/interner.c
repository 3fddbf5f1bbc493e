#include "format/base/interner.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/base/memory.h"
#include "format/base/secret.h"

struct interner_slot {
	uint32_t hash;
	uint32_t id_plus_one; // 0 in a free slot.
};

void interner_deinit(struct interner *interner)
{
	vector_deinit(&interner->keys);
	arena_deinit(&interner->arena);
	free(interner->slots);
	*interner = (struct interner){0};
}

static uint32_t hash_of(const struct interner *interner, struct span key)
{
	return XXH3_64bits_withSeed(key.data, key.size, interner->secret);
}

static struct interner_slot *probe(const struct interner *interner, struct span key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct interner_slot *slot = &interner->slots[i & (interner->capacity - 1)];
		if (!slot->id_plus_one ||
		    (slot->hash == hash &&
		     span_equal(interner->keys.items[slot->id_plus_one - 1], key)))
			return slot;
	}
}

static struct pdata_error *grow(struct interner *interner)
{
	size_t capacity = interner->capacity ? interner->capacity * 2 : 16;
	struct interner_slot *slots =
		capacity <= BIT(31) ? memory_zeroed(capacity, sizeof(*slots)) : NULL;
	if (!slots)
		return error_no_memory();
	for (size_t from = 0; from < interner->capacity; from++) {
		struct interner_slot slot = interner->slots[from];
		if (!slot.id_plus_one)
			continue;
		size_t to = slot.hash & (capacity - 1);
		while (slots[to].id_plus_one)
			to = (to + 1) & (capacity - 1);
		slots[to] = slot;
	}
	free(interner->slots);
	interner->slots = slots;
	interner->capacity = capacity;
	interner->secret = interner->secret ?: secret_for(slots);
	return NULL;
}

struct pdata_error *interner_add(struct interner *interner, struct span key, uint32_t *id)
{
	if (interner->keys.count >= interner->capacity / 2)
		TRY(grow(interner));
	uint32_t hash = hash_of(interner, key);
	struct interner_slot *slot = probe(interner, key, hash);
	if (!slot->id_plus_one) {
		const void *copy = arena_copy(&interner->arena, key);
		if (!copy)
			return error_no_memory();
		TRY(vector_append(&interner->keys, span_of(copy, key.size)));
		*slot = (struct interner_slot){hash, interner->keys.count};
	}
	*id = slot->id_plus_one - 1;
	return NULL;
}

bool interner_find(const struct interner *interner, struct span key, uint32_t *id)
{
	if (!interner->capacity)
		return false;
	const struct interner_slot *slot = probe(interner, key, hash_of(interner, key));
	if (slot->id_plus_one)
		*id = slot->id_plus_one - 1;
	return slot->id_plus_one;
}

const char *interner_string(struct interner *interner, struct span text)
{
	uint32_t id = 0;
	AUTO(error_guard) struct pdata_error *error = interner_add(interner, text, &id);
	return error ? NULL : interner_key(interner, id);
}
