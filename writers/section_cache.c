#include "writers/section_cache.h"

#include "format/sections/checksums.h"
#include "writers/compressor.h"

void section_cache_deinit(struct section_cache *cache)
{
	table_deinit(&cache->frames);
	arena_deinit(&cache->arena);
}

struct pdata_error *section_cache_compress(struct section_cache *cache, struct span bytes,
					   int level, struct buffer *out)
{
	if (!cache)
		return compress_whole(bytes, level, out);
	struct table_slot *slot = table_insert(&cache->frames, checksum_of(bytes));
	if (!slot)
		return error_no_memory();
	if (slot->pointer) {
		buffer_put_span(out, *(const struct span *)slot->pointer);
		return buffer_check(out);
	}
	size_t start = out->size;
	TRY(compress_whole(bytes, level, out));
	struct span made = span_slice(buffer_span(out), start, SIZE_MAX);
	struct span *frame = arena_new(&cache->arena, struct span);
	made.data = arena_copy(&cache->arena, made);
	if (!frame || !made.data)
		return error_no_memory();
	*frame = made;
	slot->pointer = frame;
	return NULL;
}
