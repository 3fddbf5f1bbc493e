// The text that `script` prints for a place in the code. Each is worked out once and then copied.
#pragma once

#include "samples/query/locations.h"

enum {
	// The form of the text.
	PLACE_SYMBOL = 1 << 0,
	PLACE_OFFSET = 1 << 1,
	PLACE_DSO = 1 << 2,
	PLACE_SOURCE = 1 << 3,
	PLACE_INLINES = 1 << 4,
	PLACE_FRAME = 1 << 5,	// Whole lines of a stack, not what follows an address.
	PLACE_UNWOUND = 1 << 6, // perf shows a return address that it unwound less one.
	PLACE_JSON = 1 << 7,	// Members of an open object that has some already.
	PLACE_PATH = 1 << 8,	// In JSON, beside the dso.
	PLACE_FORMS = 1 << 9,
};

// Zeroed, it is empty.
struct place_texts {
	// By form, then by location_word(). A value is start << 32 | size << 1 | has a name.
	struct table known[PLACE_FORMS];
	struct buffer text;
	bool full_paths; // Of source files.
};

void place_texts_deinit(struct place_texts *texts);

bool place_texts_print_new(struct place_texts *texts, struct buffer *out, const struct frame *frame,
			   unsigned form);

static inline void place_texts_prefetch(const struct place_texts *texts, const struct frame *frame,
					unsigned form)
{
	table_prefetch(&texts->known[form], location_word(frame_location(frame)));
}

// False if the form asks for a symbol and there is none.
static inline bool place_texts_print(struct place_texts *texts, struct buffer *out,
				     const struct frame *frame, unsigned form)
{
	const struct table_slot *slot =
		table_find(&texts->known[form], location_word(frame_location(frame)));
	if (unlikely(!slot))
		return place_texts_print_new(texts, out, frame, form);
	buffer_put(out, texts->text.data + (slot->value >> 32), (uint32_t)slot->value >> 1);
	return slot->value & 1;
}
