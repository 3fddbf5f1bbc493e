// Gives each distinct location a dense index, in order of first appearance. This is done for every
// frame of every sample, so the common case is one probe of a table. Zeroed, it is empty.
#pragma once

#include "format/base/interner.h"
#include "samples/query/profile.h"

enum {
	PAGE_BITS = 12,
	GRAIN_BITS = 4, // Compilers start most functions at a multiple of this.
};

// A grain holds a location's index plus 1, above GRAIN_BITS that give the last of its bytes to be
// in that function. 0 if the function of its first byte is not known.
struct code_page {
	uint32_t grains[1 << (PAGE_BITS - GRAIN_BITS)];
};

struct locations {
	VECTOR(struct location) list;
	struct table by_word;	   // Those that location_word() can pack.
	struct interner wide_keys; // The others,
	index_vector wide;	   // and their indexes.

	bool merge_functions;	  // As in profile_options.
	bool demangles;		  // Then look each function's name up as it comes.
	struct table by_function; // By symbol, or else by object, or else by mode.
	// Samples fall on nearly every instruction, so merged ones are found by page and grain.
	struct table pages;
	struct arena page_arena;
};

void locations_deinit(struct locations *locations);

// The location in one word, or 0 if it does not fit. Offsets in files and in kernel code are short;
// addresses are long, and leave room for fewer objects.
static inline uint64_t location_word(struct location location)
{
	enum {
		SHORT_BITS = 36,
		LONG_BITS = 49,
		FLAG_BITS = 2,
		MODES = MISC_MODE_MASK + 1
	};
	// An object runs in one mode, so only what is in none needs its mode told.
	uint64_t owner = location.object ? location.object->index + UINT64_C(1) + MODES
					 : location.mode + UINT64_C(1);
	uint64_t offset = location.offset, flags = location.is_return << 1;
	if (location.mode == MODE_KERNEL && location.object)
		offset -= location.object->identity.start;
	if (!(offset >> SHORT_BITS) && !(owner >> (64 - SHORT_BITS - FLAG_BITS)))
		return (owner << SHORT_BITS | offset) << FLAG_BITS | flags;
	offset += BIT(LONG_BITS - 1); // The kernel's are negative.
	if (!(offset >> LONG_BITS) && !(owner >> (64 - LONG_BITS - FLAG_BITS)))
		return (owner << LONG_BITS | offset) << FLAG_BITS | flags | 1;
	return 0;
}

static inline uint64_t locations_key(const struct locations *locations, struct location location)
{
	if (!location.object && locations->merge_functions)
		location.offset = 0;
	return location_word(location);
}

MUST_USE struct pdata_error *locations_insert(struct locations *locations, struct location location,
					      uint32_t *ret);

MUST_USE static inline struct pdata_error *locations_add(struct locations *locations,
							 struct location location, uint32_t *ret)
{
	const struct table_slot *slot =
		table_find(&locations->by_word, locations_key(locations, location));
	if (unlikely(!slot))
		return locations_insert(locations, location, ret);
	*ret = slot->value;
	return NULL;
}

// The same for a frame, which is faster where functions are merged.
MUST_USE struct pdata_error *locations_add_frame(struct locations *locations,
						 const struct frame *frame, uint32_t *ret);

// The same for a whole stack, much faster than one by one.
MUST_USE struct pdata_error *locations_add_frames(struct locations *locations,
						  const struct frame *frames, size_t depth,
						  uint32_t *ret);
