// Memory that never moves and is freed all at once. Zeroed, an arena is empty.
// Every function gives NULL when memory runs out.
#pragma once

#include "format/base/bytes.h"

struct arena {
	struct arena_block *blocks;
	uint8_t *free;
	size_t left;
	size_t total; // Bytes in all blocks; sets the size of the next.
};

void arena_deinit(struct arena *arena);

// Zeroed, and aligned to 8 bytes.
void *arena_array(struct arena *arena, size_t count, size_t width);
#define arena_new(arena, type) ((type *)arena_array((arena), 1, sizeof(type)))

// A copy followed by a NUL, so that text becomes a C string. Aligned to 8 bytes.
void *arena_copy(struct arena *arena, struct span bytes);

PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
