// Compressed sections, kept for a caller that writes the same ones into file after file.
#pragma once

#include "format/base/arena.h"
#include "format/base/buffer.h"
#include "format/base/table.h"

// Zeroed, it is empty. It serves one level.
struct section_cache {
	struct table frames; // A struct span, by the checksum of the plain bytes.
	struct arena arena;
};

void section_cache_deinit(struct section_cache *cache);

// As compress_whole(). `cache` may be NULL.
MUST_USE struct pdata_error *section_cache_compress(struct section_cache *cache, struct span bytes,
						    int level, struct buffer *out);
