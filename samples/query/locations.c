#include "samples/query/locations.h"

enum {
	BLOCK_SIZE = 512,
	AT_ONCE = 32,
};

void locations_deinit(struct locations *places)
{
	vector_deinit(&places->locations);
	table_deinit(&places->by_word);
	interner_deinit(&places->wide_keys);
	vector_deinit(&places->wide);
	table_deinit(&places->by_function);
	table_deinit(&places->by_block);
	vector_deinit(&places->parts);
}

// Give an index to a location that has none.
static struct pdata_error *admit(struct locations *places, struct location location, uint32_t *ret)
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

// `word` and `block` are the keys of the location and of its block.
static struct pdata_error *add_part(struct locations *places, struct location location,
				    uint64_t word, uint64_t block, uint32_t *ret)
{
	uint64_t start = location.offset - location.offset % BLOCK_SIZE;
	struct stretch offsets = {location.offset, start, start + BLOCK_SIZE - 1};
	location.symbol = object_symbol_around(location.object, &offsets);
	TRY(admit(places, location, ret));
	if (offsets.first == offsets.last)
		return table_set(&places->by_word, word, *ret);
	struct table_slot *slot = table_insert(&places->by_block, block);
	if (!slot)
		return error_no_memory();
	TRY(vector_append(&places->parts,
			  (struct block_part){offsets.first - start, offsets.last - start, *ret,
					      slot->value}));
	slot->value = places->parts.count;
	return NULL;
}

// 0 for a location that is not kept by its block.
static inline uint64_t block_key(const struct locations *places, struct location location)
{
	if (!places->merge_functions || !location.object || location.is_return || location.symbol)
		return 0;
	location.offset -= location.offset % BLOCK_SIZE;
	return location_word(location);
}

static inline bool find_part(const struct locations *places, uint64_t block, uint64_t offset,
			     uint32_t *ret)
{
	const struct table_slot *slot = table_find(&places->by_block, block);
	for (uint32_t next = slot ? slot->value : 0; next;) {
		const struct block_part *part = &places->parts.items[next - 1];
		if (offset % BLOCK_SIZE - part->first <= (uint64_t)(part->last - part->first)) {
			*ret = part->place;
			return true;
		}
		next = part->next;
	}
	return false;
}

struct pdata_error *locations_insert(struct locations *places, struct location location,
				     uint32_t *ret)
{
	uint64_t word = locations_key(places, location), block = block_key(places, location);
	if (word && block)
		return find_part(places, block, location.offset, ret)
			       ? NULL
			       : add_part(places, location, word, block, ret);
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

// The look-ups of several frames wait for memory side by side.
static struct pdata_error *add_some_frames(struct locations *places, const struct frame *frames,
					   size_t count, uint32_t *ret)
{
	uint64_t keys[AT_ONCE], blocks[AT_ONCE];
	for (size_t i = 0; i < count; i++) {
		blocks[i] = block_key(places, frame_location(&frames[i]));
		keys[i] = blocks[i] ?: locations_key(places, frame_location(&frames[i]));
		table_prefetch(blocks[i] ? &places->by_block : &places->by_word, keys[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (blocks[i] && likely(find_part(places, blocks[i], frames[i].offset, &ret[i])))
			continue;
		const struct table_slot *slot =
			blocks[i] ? NULL : table_find(&places->by_word, keys[i]);
		if (likely(slot))
			ret[i] = slot->value;
		else
			TRY(locations_add(places, frame_location(&frames[i]), &ret[i]));
	}
	return NULL;
}

struct pdata_error *locations_add_frames(struct locations *places, const struct frame *frames,
					 size_t depth, uint32_t *ret)
{
	for (size_t first = 0; first < depth; first += AT_ONCE)
		TRY(add_some_frames(places, frames + first, MIN(depth - first, AT_ONCE),
				    ret + first));
	return NULL;
}
