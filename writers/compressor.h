// Turns records into COMPRESSED records that perf 6.1 and later read.
#pragma once

#include "format/base/buffer.h"

// The most that one compressed record expands to, which perf must be told.
#define COMPRESSOR_BATCH_SIZE MIB(1)

struct compressor;

// With more than one thread, many megabytes wait to be compressed at once.
MUST_USE struct pdata_error *compressor_create(int level, unsigned threads,
					       struct compressor **ret);
void compressor_destroy(struct compressor *compressor);

// Both append to `out` the records that are ready. After a flush, all that was put is in them.
MUST_USE struct pdata_error *compressor_put(struct compressor *compressor, struct span bytes,
					    struct buffer *out);
MUST_USE struct pdata_error *compressor_flush(struct compressor *compressor, struct buffer *out);

// Plain bytes for each compressed one so far, and at least 1.
uint32_t compressor_ratio(const struct compressor *compressor);

// Append one whole zstd frame.
MUST_USE struct pdata_error *compress_whole(struct span bytes, int level, struct buffer *out);
