#include "samples/query/locations.h"

enum {
	GRAIN_SIZE = 1 << GRAIN_BITS,
	CODE_PAGE_SIZE = 1 << PAGE_BITS,
	MOST_PAGES = 1 << 14, // Past this, samples are too scattered for pages to pay.
	AT_ONCE = 32,
};

void locations_deinit(struct locations *locations)
{
	vector_deinit(&locations->list);
	table_deinit(&locations->by_word);
	interner_deinit(&locations->wide_keys);
	vector_deinit(&locations->wide);
	table_deinit(&locations->by_function);
	table_deinit(&locations->pages);
	arena_deinit(&locations->page_arena);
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
		if (location.symbol &&
		    locations->demangles) // The name is kept, so workers share the demangling.
			symbol_display_name(location.object, location.symbol);
	}
	return vector_append(&locations->list, location);
}

// 0 for a location that is not kept by its page. Return addresses are few enough to do without.
static inline uint64_t page_key(const struct locations *locations, const struct object *object,
				uint64_t offset, bool is_return)
{
	enum {
		OBJECT_BITS = 20
	};
	int64_t page = (int64_t)offset >> PAGE_BITS;
	if (!locations->merge_functions || !object || is_return ||
	    (object->index + 1) >> OBJECT_BITS || page != sign_extend(page, 64 - OBJECT_BITS))
		return 0;
	return (uint64_t)page << OBJECT_BITS | (object->index + 1);
}

static inline const uint32_t *grain_of(const struct locations *locations, uint64_t key,
				       uint64_t offset)
{
	const struct table_slot *slot = table_find(&locations->pages, key);
	const struct code_page *page = slot ? slot->pointer : NULL;
	return page ? &page->grains[offset % CODE_PAGE_SIZE / GRAIN_SIZE] : NULL;
}

static inline bool grain_holds(const uint32_t *grain, uint64_t offset, uint32_t *ret)
{
	if (!grain || !*grain || offset % GRAIN_SIZE > *grain % GRAIN_SIZE)
		return false;
	*ret = *grain / GRAIN_SIZE - 1;
	return true;
}

// Mark all of a function that lies in one page.
static struct pdata_error *mark_grains(struct locations *locations, uint64_t key,
				       const struct stretch *offsets, uint32_t index)
{
	size_t first = ALIGN_UP(offsets->first % CODE_PAGE_SIZE, GRAIN_SIZE),
	       last = offsets->last % CODE_PAGE_SIZE;
	if (first >= last || index >= UINT32_MAX / GRAIN_SIZE ||
	    (locations->pages.count == MOST_PAGES && !table_find(&locations->pages, key)))
		return NULL;
	struct table_slot *slot = table_insert(&locations->pages, key);
	if (slot && !slot->pointer)
		slot->pointer = arena_new(&locations->page_arena, struct code_page);
	if (!slot || !slot->pointer)
		return error_no_memory();
	struct code_page *page = slot->pointer;
	for (size_t at = first; at <= last; at += GRAIN_SIZE)
		page->grains[at / GRAIN_SIZE] =
			(index + 1) * GRAIN_SIZE + MIN(last - at, GRAIN_SIZE - 1);
	return NULL;
}

static struct pdata_error *add_by_page(struct locations *locations, struct location location,
				       uint64_t word, uint64_t key, uint32_t *ret)
{
	if (grain_holds(grain_of(locations, key, location.offset), location.offset, ret))
		return NULL;
	uint64_t start = location.offset - location.offset % CODE_PAGE_SIZE;
	struct stretch offsets = {location.offset, start, start + CODE_PAGE_SIZE - 1};
	location.symbol = object_symbol_around(location.object, &offsets);
	TRY(admit(locations, location, ret));
	TRY(mark_grains(locations, key, &offsets, *ret));
	return grain_holds(grain_of(locations, key, location.offset), location.offset,
			   &(uint32_t){0})
		       ? NULL
		       : table_set(&locations->by_word, word, *ret);
}

struct pdata_error *locations_insert(struct locations *locations, struct location location,
				     uint32_t *ret)
{
	uint64_t word = locations_key(locations, location);
	uint64_t key = page_key(locations, location.object, location.offset, location.is_return);
	if (word && key && !location.symbol)
		return add_by_page(locations, location, word, key, ret);
	if (word) {
		TRY(admit(locations, location, ret));
		return location.symbol ? NULL : table_set(&locations->by_word, word, *ret);
	}

	uint64_t wide[] = {(uintptr_t)location.object, location.offset,
			   location.mode << 1 | location.is_return};
	uint32_t id;
	TRY(interner_add(&locations->wide_keys, span_of(wide, sizeof(wide)), &id));
	if (id < locations->wide.count) {
		*ret = locations->wide.items[id];
		return NULL;
	}
	TRY(admit(locations, location, ret));
	return vector_append(&locations->wide, *ret);
}

__attribute__((noinline)) static struct pdata_error *
add_frame_slowly(struct locations *locations, const struct frame *frame, uint32_t *ret)
{
	return locations_add(locations, frame_location(frame), ret);
}

struct pdata_error *locations_add_frame(struct locations *locations, const struct frame *frame,
					uint32_t *ret)
{
	uint64_t page = page_key(locations, frame->object, frame->offset, frame->is_return);
	if (page && grain_holds(grain_of(locations, page, frame->offset), frame->offset, ret))
		return NULL;
	// A location that is passed on is built in memory, and reading it back at once would stall.
	const struct table_slot *slot =
		page ? NULL
		     : table_find(&locations->by_word,
				  locations_key(locations, frame_location(frame)));
	if (unlikely(!slot))
		return add_frame_slowly(locations, frame, ret);
	*ret = slot->value;
	return NULL;
}

// The look-ups of several frames wait for memory side by side.
static struct pdata_error *add_some_frames(struct locations *locations, const struct frame *frames,
					   size_t count, uint32_t *ret)
{
	uint64_t keys[AT_ONCE];
	const uint32_t *grains[AT_ONCE];
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = &frames[i];
		uint64_t page = page_key(locations, frame->object, frame->offset, frame->is_return);
		grains[i] = page ? grain_of(locations, page, frame->offset) : NULL;
		keys[i] = page ? 0 : locations_key(locations, frame_location(frame));
		if (page)
			__builtin_prefetch(grains[i]);
		else
			table_prefetch(&locations->by_word, keys[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (grain_holds(grains[i], frames[i].offset, &ret[i]))
			continue;
		const struct table_slot *slot = table_find(&locations->by_word, keys[i]);
		if (likely(slot))
			ret[i] = slot->value;
		else
			TRY(add_frame_slowly(locations, &frames[i], &ret[i]));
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
