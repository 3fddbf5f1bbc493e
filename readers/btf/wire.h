// How BTF is laid out. Private to readers/btf/.
#pragma once

#include "readers/btf/btf.h"

enum {
	WIRE_MAGIC = 0xeb9f,
	WIRE_VERSION = 1,
	WIRE_HEADER_SIZE = 24,
	WIRE_INT_SIGNED = 1 << 24,
	WIRE_INT_BOOL = 1 << 26,
};

// Every field of a type is a 32-bit word. A kind's words follow the three that all have.
struct kind_shape {
	const char *name;
	bool sized;			 // The third word is a size, not a type.
	uint8_t fixed_words;		 // Once.
	uint8_t member_words;		 // For each member.
	int8_t member_name, member_type; // Which of a member's words these are, or -1.
};

extern const struct kind_shape kind_shapes[TYPE_KINDS];

static inline uint32_t info_kind(uint32_t info)
{
	return info >> 24 & 0x7f;
}

static inline uint32_t info_count(uint32_t info)
{
	return info & 0xffffff;
}

static inline bool info_flag(uint32_t info)
{
	return info >> 31;
}

// Word `index` of a type that exists.
static inline uint32_t type_word(const struct btf_types *btf, uint32_t id, size_t index)
{
	return load_u32(btf->types.data + btf->offsets.items[id - 1] + 4 * index, btf->order);
}
