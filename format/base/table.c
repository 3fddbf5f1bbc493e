#include "format/base/table.h"

#include "format/base/memory.h"
#include "format/base/secret.h"

void table_deinit(struct table *table)
{
	free(table->slots);
	*table = (struct table){0};
}

static bool grow(struct table *table)
{
	struct table larger = *table;
	larger.capacity = table->capacity ? table->capacity * 2 : 16;
	larger.slots = memory_zeroed(larger.capacity + 1, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	larger.secret = table->secret ?: secret_for(larger.slots);
	table_for_each(slot, table)
		*(slot->key ? table_probe(&larger, slot->key) : &larger.slots[larger.capacity]) =
			*slot;
	free(table->slots);
	*table = larger;
	return true;
}

struct table_slot *table_insert(struct table *table, uint64_t key)
{
	struct table_slot *slot = table_find(table, key);
	if (slot)
		return slot;
	if ((!table->slots || table->count >= table->capacity / 2) && !grow(table))
		return NULL;
	table->count++;
	table->has_zero |= !key;
	slot = key ? table_probe(table, key) : &table->slots[table->capacity];
	*slot = (struct table_slot){.key = key};
	return slot;
}

struct pdata_error *table_set(struct table *table, uint64_t key, uint64_t value)
{
	struct table_slot *slot = table_insert(table, key);
	if (!slot)
		return error_no_memory();
	slot->value = value;
	return NULL;
}

void table_remove(struct table *table, uint64_t key)
{
	struct table_slot *slot = table_find(table, key);
	if (!slot)
		return;
	table->count--;
	if (!key) {
		table->has_zero = false;
		return;
	}
	// The rest of the run may have probed past this slot, so each is placed again.
	slot->key = 0;
	size_t mask = table->capacity - 1;
	for (size_t i = (slot - table->slots + 1) & mask; table->slots[i].key; i = (i + 1) & mask) {
		struct table_slot moved = table->slots[i];
		table->slots[i].key = 0;
		*table_probe(table, moved.key) = moved;
	}
}

struct table_slot *table_next(const struct table *table, struct table_slot *slot)
{
	size_t i = slot ? (size_t)(slot - table->slots) + 1 : 0;
	while (i < table->capacity && !table->slots[i].key)
		i++;
	if (i < table->capacity || (i == table->capacity && table->has_zero))
		return &table->slots[i];
	return NULL;
}
