// A hash table from one 64-bit word to another. Zeroed, it is empty.
// For longer keys, use an interner and index a vector by its ids.
#pragma once

#include "format/base/error.h"

struct table_slot {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct table {
	// Open addressing, where key 0 marks a free slot. The real key 0 has a slot past the end.
	struct table_slot *slots;
	size_t capacity; // A power of two.
	size_t count;
	uint64_t secret; // Part of the hash; see secret.h.
	bool has_zero;
};

void table_deinit(struct table *table);

// The same in every run, so an input can be built to collide under this alone.
static inline uint64_t hash_u64(uint64_t word)
{
	word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return word ^ word >> 32;
}

static inline size_t table_hash(const struct table *table, uint64_t key)
{
	return hash_u64(key * table->secret);
}

// The slot where a non-zero key is, or where it would go.
static inline struct table_slot *table_probe(const struct table *table, uint64_t key)
{
	for (size_t i = table_hash(table, key);; i++) {
		struct table_slot *slot = &table->slots[i & (table->capacity - 1)];
		if (slot->key == key || !slot->key)
			return slot;
	}
}

static inline struct table_slot *table_find(const struct table *table, uint64_t key)
{
	if (unlikely(!key || !table->count))
		return table->has_zero ? &table->slots[table->capacity] : NULL;
	struct table_slot *slot = table_probe(table, key);
	return slot->key ? slot : NULL;
}

// Start fetching a key's slot, so that several look-ups wait for memory side by side.
static inline void table_prefetch(const struct table *table, uint64_t key)
{
	if (table->count)
		__builtin_prefetch(&table->slots[table_hash(table, key) & (table->capacity - 1)]);
	__asm__ volatile(""); // Or gcc drops the call, as one that has no effect.
}

// The key's slot, added with a zero value if it is new; NULL when memory runs out.
// A slot is valid until the next insertion or removal.
struct table_slot *table_insert(struct table *table, uint64_t key);
MUST_USE struct pdata_error *table_set(struct table *table, uint64_t key, uint64_t value);
void table_remove(struct table *table, uint64_t key);

// The first used slot after `slot`, or the very first after NULL. The order differs from run to
// run, so sort before any output.
struct table_slot *table_next(const struct table *table, struct table_slot *slot);
#define table_for_each(slot, table) \
	for (struct table_slot *slot = NULL; (slot = table_next((table), slot));)
