#include "readers/dwarf/call_frames.h"

#include "readers/dwarf/constants.h"
#include "readers/symbols/sort.h"
#include "readers/symbols/symbol.h"

// What every entry starts with.
struct entry_header {
	struct cursor body; // Its offsets count from the section.
	bool is_common;
	uint64_t common_offset;
};

void call_frames_deinit(struct call_frames *frames)
{
	vector_deinit(&frames->entries);
}

static uint64_t read_number(struct cursor *c, uint8_t form, unsigned word_size)
{
	switch (form) {
	case POINTER_WORD:
		return cursor_uint(c, word_size);
	case POINTER_ULEB:
	case POINTER_SLEB:
		return cursor_leb128(c, form == POINTER_SLEB);
	case POINTER_U16:
		return cursor_u16(c);
	case POINTER_S16:
		return sign_extend(cursor_u16(c), 16);
	case POINTER_U32:
		return cursor_u32(c);
	case POINTER_S32:
		return sign_extend(cursor_u32(c), 32);
	case POINTER_U64:
	case POINTER_S64:
		return cursor_u64(c);
	default:
		c->overrun = true;
		return 0;
	}
}

uint64_t call_frames_pointer(const struct call_frames *frames, struct cursor *c, uint8_t encoding)
{
	uint64_t here = frames->address + cursor_offset(c);
	uint64_t value = read_number(c, encoding & POINTER_FORM_MASK, frames->word_size);
	if ((encoding & POINTER_BASE_MASK) == POINTER_FROM_HERE)
		value += here;
	else if (encoding & POINTER_BASE_MASK)
		c->overrun = true; // No linker counts code addresses from anything else.
	return frames->word_size == 4 ? (uint32_t)value : value;
}

static bool read_header(const struct call_frames *frames, uint64_t offset, struct entry_header *ret)
{
	if (offset >= frames->bytes.size)
		return false;
	const uint8_t *start = frames->bytes.data;
	struct cursor c = {start, start + offset, start + frames->bytes.size, frames->order};
	uint64_t size = cursor_u32(&c);
	size_t id_size = 4;
	if (size == UINT32_MAX) {
		size = cursor_u64(&c);
		id_size = frames->is_debug_frame ? 8 : 4;
	}
	if (c.overrun || size > cursor_left(&c))
		return false;
	c.end = c.pos + size;
	size_t id_offset = cursor_offset(&c);
	uint64_t id = cursor_uint(&c, id_size);
	ret->body = c;
	ret->is_common = frames->is_debug_frame ? sign_extend(id, id_size * 8) == -1 : !id;
	ret->common_offset = frames->is_debug_frame ? id : id_offset - id;
	return true;
}

static void read_augmentation(const struct call_frames *frames, struct span letters,
			      struct span data, struct frame_description *ret)
{
	struct cursor c = cursor_over(data, frames->order);
	for (size_t i = 1; i < letters.size; i++) {
		if (letters.data[i] == 'R')
			ret->pointer_encoding = cursor_u8(&c);
		else if (letters.data[i] == 'S')
			ret->is_signal_frame = true;
		else if (letters.data[i] == 'L')
			cursor_u8(&c);
		else if (letters.data[i] == 'P')
			read_number(&c, cursor_u8(&c) & POINTER_FORM_MASK, frames->word_size);
	}
}

static bool read_common(const struct call_frames *frames, uint64_t offset,
			struct frame_description *ret)
{
	struct entry_header header;
	if (!read_header(frames, offset, &header) || !header.is_common)
		return false;
	struct cursor *c = &header.body;
	const uint8_t *version = cursor_take(c, 1, 1);
	if (!version)
		return false;
	struct span letters = cursor_string(c);
	if (*version >= 4)
		cursor_u16(c); // The sizes of an address and a segment.
	*ret = (struct frame_description){.code_factor = cursor_uleb128(c)};
	ret->data_factor = cursor_sleb128(c);
	ret->return_register = *version == 1 ? cursor_u8(c) : cursor_uleb128(c);
	ret->has_augmentation = letters.data[0] == 'z';
	if (ret->has_augmentation)
		read_augmentation(frames, letters, cursor_span(c, cursor_uleb128(c)), ret);
	else if (span_is(letters, "S"))
		ret->is_signal_frame = true;
	else if (letters.size)
		return false;
	ret->common_instructions = *c;
	return !c->overrun;
}

static bool read_extent(const struct call_frames *frames, struct cursor c,
			struct frame_description *ret)
{
	ret->address = call_frames_pointer(frames, &c, ret->pointer_encoding);
	ret->size = call_frames_pointer(frames, &c, ret->pointer_encoding & POINTER_FORM_MASK);
	if (ret->has_augmentation)
		cursor_span(&c, cursor_uleb128(&c));
	ret->instructions = c;
	return !c.overrun;
}

bool call_frames_describe(const struct call_frames *frames, size_t offset,
			  struct frame_description *ret)
{
	struct entry_header header;
	return read_header(frames, offset, &header) &&
	       read_common(frames, header.common_offset, ret) &&
	       read_extent(frames, header.body, ret);
}

struct pdata_error *call_frames_index(struct call_frames *frames)
{
	struct frame_description description;
	uint64_t described = UINT64_MAX;
	bool is_usable = false;
	struct entry_header header;
	for (size_t offset = 0; read_header(frames, offset, &header);
	     offset = header.body.end - header.body.start) {
		if (header.is_common || header.body.overrun)
			continue;
		if (header.common_offset != described) {
			described = header.common_offset;
			is_usable = read_common(frames, described, &description);
		}
		// Linkers leave the entries of discarded functions at address 0.
		if (is_usable && read_extent(frames, header.body, &description) &&
		    description.address && description.size)
			TRY(vector_append(&frames->entries,
					  (struct frame_entry){description.address,
							       description.size, offset}));
	}
	return vector_sort_by_address(&frames->entries);
}

const struct frame_entry *call_frames_find(const struct call_frames *frames, uint64_t address)
{
	size_t rank = vector_rank(&frames->entries, address, address);
	const struct frame_entry *entry = rank ? &frames->entries.items[rank - 1] : NULL;
	return entry && range_holds(entry->address, entry->size, address) ? entry : NULL;
}
