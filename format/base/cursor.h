// The bounds-checked cursor through which all untrusted bytes are read.
//
// Failure is sticky: a read past the end gives zeros and sets `overrun`, so a decoder reads its
// fields and checks once. A count is compared with what is left before it meets a pointer.
#pragma once

#include "format/base/bytes.h"

struct cursor {
	const uint8_t *start, *pos, *end;
	enum byte_order order;
	bool overrun;
};

static inline struct cursor cursor_over(struct span bytes, enum byte_order order)
{
	const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";
	return (struct cursor){start, start, start + bytes.size, order, false};
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->end - c->pos;
}

static inline size_t cursor_offset(const struct cursor *c)
{
	return c->pos - c->start;
}

// Step over `count` items of `width` bytes and return the first, or NULL if they are not there.
static inline const uint8_t *cursor_take(struct cursor *c, uint64_t count, size_t width)
{
	uint64_t size;
	if (unlikely(c->overrun || __builtin_mul_overflow(count, width, &size) ||
		     size > cursor_left(c))) {
		c->overrun = true;
		return NULL;
	}
	const uint8_t *first = c->pos;
	c->pos += size;
	return first;
}

static inline struct span cursor_span(struct cursor *c, uint64_t size)
{
	const uint8_t *data = cursor_take(c, size, 1);
	return span_of(data, data ? size : 0);
}

static inline struct span cursor_rest(struct cursor *c)
{
	return cursor_span(c, cursor_left(c));
}

static inline uint64_t cursor_uint(struct cursor *c, size_t width)
{
	const uint8_t *at = cursor_take(c, 1, width);
	return at ? load_uint(at, width, c->order) : 0;
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	return cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

// Text up to a NUL, which is stepped over too. The span's data is thus a C string.
static inline struct span cursor_string(struct cursor *c)
{
	struct span text = span_until_nul(span_of(c->pos, cursor_left(c)));
	return cursor_take(c, text.size + 1, 1) ? text : span_of("", 0);
}

static inline uint64_t cursor_leb128(struct cursor *c, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && shift < 57 ? (uint64_t)sign_extend(value, shift + 7)
						       : value;
	}
	c->overrun = true;
	return 0;
}

static inline uint64_t cursor_uleb128(struct cursor *c)
{
	return cursor_leb128(c, false);
}

static inline int64_t cursor_sleb128(struct cursor *c)
{
	return (int64_t)cursor_leb128(c, true);
}
