#include "format/base/arena.h"

#include "format/base/buffer.h"

struct arena_block {
	struct arena_block *next;
	_Alignas(8) uint8_t bytes[];
};

void arena_deinit(struct arena *arena)
{
	for (struct arena_block *block = arena->blocks, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	*arena = (struct arena){0};
}

static uint8_t *add_block(struct arena *arena, size_t size)
{
	struct arena_block *block = malloc(sizeof(*block) + size);
	if (!block)
		return NULL;
	block->next = arena->blocks;
	arena->blocks = block;
	arena->total += size;
	return block->bytes;
}

static void *take(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = ALIGN_UP(size ? size : 1, 8);
	if (size > arena->left) {
		size_t block_size = MIN(MAX(arena->total, KIB(1)), MIB(1));
		if (size > block_size / 4)
			return add_block(arena, size);
		uint8_t *bytes = add_block(arena, block_size);
		if (!bytes)
			return NULL;
		arena->free = bytes;
		arena->left = block_size;
	}
	void *taken = arena->free;
	arena->free += size;
	arena->left -= size;
	return taken;
}

void *arena_array(struct arena *arena, size_t count, size_t width)
{
	size_t size;
	void *items = __builtin_mul_overflow(count, width, &size) ? NULL : take(arena, size);
	return items ? memset(items, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, struct span bytes)
{
	uint8_t *copy = take(arena, bytes.size + 1);
	if (!copy)
		return NULL;
	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	copy[bytes.size] = '\0';
	return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return text.failed ? NULL : arena_copy(arena, buffer_span(&text));
}
