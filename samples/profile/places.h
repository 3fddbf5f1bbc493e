// Gives each distinct location a dense index, in order of first appearance. This is done for every
// frame of every sample, so the common case is one probe of a table. Zeroed, it is empty.
#pragma once

#include "format/base/interner.h"
#include "samples/profile/profile.h"

struct places {
	VECTOR(struct location) locations;
	struct table by_word;	   // Those that places_word() can pack.
	struct interner wide_keys; // The others,
	index_vector wide;	   // and their indexes.

	bool merge_functions;	  // As in profile_options.
	struct table by_function; // By symbol, or else by object, or else by mode.
};

void places_deinit(struct places *places);

// The location in one word, or 0 if it does not fit. Offsets in files and in kernel code are short;
// a process's addresses are longer, and leave room for fewer objects.
static inline uint64_t places_word(struct location location)
{
	enum {
		FILE_BITS = 36,
		ADDRESS_BITS = 47,
		FLAG_BITS = 5
	};
	uint64_t flags = location.mode << 2 | location.is_return << 1;
	uint64_t object = location.object ? location.object->index + UINT64_C(1) : 0;
	uint64_t offset = location.offset;
	if (location.mode == MODE_KERNEL && location.object)
		offset -= location.object->identity.start;
	if (!(offset >> FILE_BITS) && !(object >> (64 - FILE_BITS - FLAG_BITS)))
		return (object << FILE_BITS | offset) << FLAG_BITS | flags;
	if (!(offset >> ADDRESS_BITS) && !(object >> (64 - ADDRESS_BITS - FLAG_BITS)))
		return (object << ADDRESS_BITS | offset) << FLAG_BITS | flags | 1;
	return 0;
}

static inline uint64_t places_key(const struct places *places, struct location location)
{
	if (!location.object && places->merge_functions)
		location.offset = 0;
	return places_word(location);
}

MUST_USE struct pdata_error *places_insert(struct places *places, struct location location,
					   uint32_t *ret);

MUST_USE static inline struct pdata_error *places_add(struct places *places,
						      struct location location, uint32_t *ret)
{
	const struct table_slot *slot = table_find(&places->by_word, places_key(places, location));
	if (unlikely(!slot))
		return places_insert(places, location, ret);
	*ret = slot->value;
	return NULL;
}

// The same for a whole stack, much faster than one by one.
MUST_USE struct pdata_error *places_add_frames(struct places *places, const struct frame *frames,
					       size_t depth, uint32_t *ret);
