// Borrowed bytes, and integers at any alignment in either byte order.
#pragma once

#include <string.h>

#include "format/base/macros.h"

enum byte_order {
	ORDER_LITTLE,
	ORDER_BIG,
};

#define ORDER_HOST (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ORDER_BIG : ORDER_LITTLE)

static inline enum byte_order order_opposite(enum byte_order order)
{
	return order == ORDER_BIG ? ORDER_LITTLE : ORDER_BIG;
}

// A view of bytes that something else owns. Text in a span has no terminating NUL.
struct span {
	const uint8_t *data;
	size_t size;
};

// For "%.*s".
#define SPAN_ARGS(span) (int)(span).size, (span).size ? (const char *)(span).data : ""

static inline struct span span_of(const void *data, size_t size)
{
	return (struct span){data, size};
}

// NULL gives the empty span.
static inline struct span span_of_string(const char *string)
{
	return span_of(string, string ? strlen(string) : 0);
}

static inline bool span_starts_with(struct span span, struct span prefix)
{
	return span.size >= prefix.size &&
	       (!prefix.size || memcmp(span.data, prefix.data, prefix.size) == 0);
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.size == b.size && span_starts_with(a, b);
}

static inline bool span_is(struct span span, const char *string)
{
	return span_equal(span, span_of_string(string));
}

// Whether [offset, offset + size) lies within `total` bytes, without overflow.
static inline bool range_fits(uint64_t offset, uint64_t size, uint64_t total)
{
	return offset <= total && size <= total - offset;
}

// The part of [offset, offset + size) that lies within the span.
static inline struct span span_slice(struct span span, uint64_t offset, uint64_t size)
{
	if (offset >= span.size)
		return span_of(NULL, 0);
	return span_of(span.data + offset, MIN(size, span.size - offset));
}

// The bytes before the first NUL.
static inline struct span span_until_nul(struct span span)
{
	return span_of(span.data, span.size ? strnlen((const char *)span.data, span.size) : 0);
}

#define DEFINE_LOAD_AND_STORE(bits) \
	static inline uint##bits##_t load_u##bits(const void *from, enum byte_order order) \
	{ \
		uint##bits##_t value; \
		memcpy(&value, from, sizeof(value)); \
		return order == ORDER_HOST ? value : __builtin_bswap##bits(value); \
	} \
	static inline void store_u##bits(void *to, uint##bits##_t value, enum byte_order order) \
	{ \
		value = order == ORDER_HOST ? value : __builtin_bswap##bits(value); \
		memcpy(to, &value, sizeof(value)); \
	}

DEFINE_LOAD_AND_STORE(16)
DEFINE_LOAD_AND_STORE(32)
DEFINE_LOAD_AND_STORE(64)

// Width is 1, 2, 4 or 8.
static inline uint64_t load_uint(const void *from, size_t width, enum byte_order order)
{
	switch (width) {
	case 1:
		return *(const uint8_t *)from;
	case 2:
		return load_u16(from, order);
	case 4:
		return load_u32(from, order);
	default:
		return load_u64(from, order);
	}
}

static inline void store_uint(void *to, size_t width, uint64_t value, enum byte_order order)
{
	switch (width) {
	case 1:
		*(uint8_t *)to = value;
		break;
	case 2:
		store_u16(to, value, order);
		break;
	case 4:
		store_u32(to, value, order);
		break;
	default:
		store_u64(to, value, order);
	}
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}
