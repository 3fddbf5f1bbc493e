// A growing run of bytes: the cursor's counterpart for output. Zeroed, it is empty and
// little-endian.
//
// Failure is sticky: without memory an append does nothing and sets `failed`, so a writer appends
// all it has and calls buffer_check() once.
#pragma once

#include <stdarg.h>

#include "format/base/bytes.h"
#include "format/base/error.h"

struct buffer {
	uint8_t *data;
	size_t size, capacity;
	enum byte_order order;
	bool failed;
};

void buffer_deinit(struct buffer *buffer);
bool buffer_grow(struct buffer *buffer, size_t more);

// Room for `more` bytes past the end, or NULL. The caller fills some and adds to `size`.
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t more)
{
	if (unlikely(more >= buffer->capacity - buffer->size) && !buffer_grow(buffer, more))
		return NULL;
	return buffer->data + buffer->size;
}

// Lengthen by `more` uninitialised bytes and return the first, or NULL.
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t more)
{
	uint8_t *room = buffer_reserve(buffer, more);
	if (room)
		buffer->size += more;
	return room;
}

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
	uint8_t *room = buffer_extend(buffer, size);
	if (room && size)
		memcpy(room, data, size);
}

static inline void buffer_put_span(struct buffer *buffer, struct span span)
{
	buffer_put(buffer, span.data, span.size);
}

// Without the NUL.
static inline void buffer_put_string(struct buffer *buffer, const char *string)
{
	buffer_put(buffer, string, strlen(string));
}

static inline void buffer_put_uint(struct buffer *buffer, size_t width, uint64_t value)
{
	uint8_t *room = buffer_extend(buffer, width);
	if (room)
		store_uint(room, width, value, buffer->order);
}

static inline void buffer_put_byte(struct buffer *buffer, uint8_t byte)
{
	buffer_put_uint(buffer, 1, byte);
}

static inline void buffer_fill(struct buffer *buffer, uint8_t byte, size_t count)
{
	uint8_t *room = buffer_extend(buffer, count);
	if (room)
		memset(room, byte, count);
}

void buffer_put_uleb128(struct buffer *buffer, uint64_t value);
void buffer_put_sleb128(struct buffer *buffer, int64_t value);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);

// Forget the first `count` bytes.
void buffer_drop_front(struct buffer *buffer, size_t count);

// The contents as a C string, valid until the next append; "" after a failure.
const char *buffer_string(struct buffer *buffer);

static inline struct span buffer_span(const struct buffer *buffer)
{
	return span_of(buffer->data, buffer->size);
}

MUST_USE static inline struct pdata_error *buffer_check(const struct buffer *buffer)
{
	return buffer->failed ? error_no_memory() : NULL;
}
