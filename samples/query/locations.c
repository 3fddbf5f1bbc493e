#include "samples/query/locations.h"

enum {
	BLOCK_SIZE = 512,
	AT_ONCE = 32,
};

void locations_deinit(struct locations *locations)
{
	vector_deinit(&locations->list);
	table_deinit(&locations->by_word);
	interner_deinit(&locations->wide_keys);
	vector_deinit(&locations->wide);
	table_deinit(&locations->by_function);
	table_deinit(&locations->by_block);
	vector_deinit(&locations->parts);
}

// Give an index to a location that has none.
static struct pdata_error *admit(struct locations *locations, struct location location,
				 uint32_t *ret)
{
	*ret = locations->list.count;
	if (locations->merge_functions) {
		location.symbol = location_symbol(&location);
		uintptr_t key = (uintptr_t)location.symbol ?: (uintptr_t)location.object;
		const struct table_slot *slot =
			table_find(&locations->by_function, key ?: location.mode);
		if (slot) {
			*ret = slot->value;
			return NULL;
		}
		TRY(table_set(&locations->by_function, key ?: location.mode, *ret));
	}
	return vector_append(&locations->list, location);
}

// `word` and `block` are the keys of the location and of its block.
static struct pdata_error *add_part(struct locations *locations, struct location location,
				    uint64_t word, uint64_t block, uint32_t *ret)
{
	uint64_t start = location.offset - location.offset % BLOCK_SIZE;
	struct stretch offsets = {location.offset, start, start + BLOCK_SIZE - 1};
	location.symbol = object_symbol_around(location.object, &offsets);
	TRY(admit(locations, location, ret));
	if (offsets.first == offsets.last)
		return table_set(&locations->by_word, word, *ret);
	struct table_slot *slot = table_insert(&locations->by_block, block);
	if (!slot)
		return error_no_memory();
	TRY(vector_append(&locations->parts,
			  (struct block_part){offsets.first - start, offsets.last - start, *ret,
					      slot->value}));
	slot->value = locations->parts.count;
	return NULL;
}

// 0 for a location that is not kept by its block.
static inline uint64_t block_key(const struct locations *locations, struct location location)
{
	if (!locations->merge_functions || !location.object || location.is_return ||
	    location.symbol)
		return 0;
	location.offset -= location.offset % BLOCK_SIZE;
	return location_word(location);
}

static inline bool find_part(const struct locations *locations, uint64_t block, uint64_t offset,
			     uint32_t *ret)
{
	const struct table_slot *slot = table_find(&locations->by_block, block);
	for (uint32_t next = slot ? slot->value : 0; next;) {
		const struct block_part *part = &locations->parts.items[next - 1];
		if (offset % BLOCK_SIZE - part->first <= (uint64_t)(part->last - part->first)) {
			*ret = part->location;
			return true;
		}
		next = part->next;
	}
	return false;
}

struct pdata_error *locations_insert(struct locations *locations, struct location location,
				     uint32_t *ret)
{
	uint64_t word = locations_key(locations, location), block = block_key(locations, location);
	if (word && block)
		return find_part(locations, block, location.offset, ret)
			       ? NULL
			       : add_part(locations, location, word, block, ret);
	if (word) {
		TRY(admit(locations, location, ret));
		return table_set(&locations->by_word, word, *ret);
	}

	uint64_t key[] = {(uintptr_t)location.object, location.offset,
			  location.mode << 1 | location.is_return};
	uint32_t id;
	TRY(interner_add(&locations->wide_keys, span_of(key, sizeof(key)), &id));
	if (id < locations->wide.count) {
		*ret = locations->wide.items[id];
		return NULL;
	}
	TRY(admit(locations, location, ret));
	return vector_append(&locations->wide, *ret);
}

// The look-ups of several frames wait for memory side by side.
static struct pdata_error *add_some_frames(struct locations *locations, const struct frame *frames,
					   size_t count, uint32_t *ret)
{
	uint64_t keys[AT_ONCE], blocks[AT_ONCE];
	for (size_t i = 0; i < count; i++) {
		blocks[i] = block_key(locations, frame_location(&frames[i]));
		keys[i] = blocks[i] ?: locations_key(locations, frame_location(&frames[i]));
		table_prefetch(blocks[i] ? &locations->by_block : &locations->by_word, keys[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (blocks[i] && likely(find_part(locations, blocks[i], frames[i].offset, &ret[i])))
			continue;
		const struct table_slot *slot =
			blocks[i] ? NULL : table_find(&locations->by_word, keys[i]);
		if (likely(slot))
			ret[i] = slot->value;
		else
			TRY(locations_add(locations, frame_location(&frames[i]), &ret[i]));
	}
	return NULL;
}

struct pdata_error *locations_add_frames(struct locations *locations, const struct frame *frames,
					 size_t depth, uint32_t *ret)
{
	for (size_t first = 0; first < depth; first += AT_ONCE)
		TRY(add_some_frames(locations, frames + first, MIN(depth - first, AT_ONCE),
				    ret + first));
	return NULL;
}
