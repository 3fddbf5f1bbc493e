#include "format/base/buffer.h"

#include <stdio.h>

#include "format/base/memory.h"

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){.order = buffer->order};
}

bool buffer_grow(struct buffer *buffer, size_t more)
{
	uint8_t *data = NULL;
	size_t capacity = 0;
	if (!buffer->failed && more < SIZE_MAX / 2 - buffer->size) {
		capacity = MAX(buffer->size + more + 64, buffer->capacity + buffer->capacity / 2);
		data = memory_resize(buffer->data, capacity, 1);
	}
	if (!data) {
		// With no room left, later appends fail too and cannot leave a gap.
		buffer->capacity = buffer->size;
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void buffer_put_uleb128(struct buffer *buffer, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		buffer_put_byte(buffer, value | 0x80);
	buffer_put_byte(buffer, value);
}

void buffer_put_sleb128(struct buffer *buffer, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		buffer_put_byte(buffer, value | 0x80);
	buffer_put_byte(buffer, value & 0x7f);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	for (size_t wanted = 64; buffer_reserve(buffer, wanted);) {
		size_t room = buffer->capacity - buffer->size;
		va_list copy;
		va_copy(copy, arguments);
		int length = vsnprintf((char *)buffer->data + buffer->size, room, format, copy);
		va_end(copy);
		if (length < 0) {
			buffer->failed = true;
			return;
		}
		if ((size_t)length < room) {
			buffer->size += length;
			return;
		}
		wanted = length;
	}
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void buffer_drop_front(struct buffer *buffer, size_t count)
{
	if (!count)
		return;
	buffer->size -= count;
	memmove(buffer->data, buffer->data + count, buffer->size);
}

const char *buffer_string(struct buffer *buffer)
{
	uint8_t *end = buffer_reserve(buffer, 1);
	if (!end)
		return "";
	*end = '\0';
	return (const char *)buffer->data;
}
