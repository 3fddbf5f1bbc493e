// Compresses a stream as gzip, into memory. Zeroed, it is ready.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "format/base/buffer.h"

struct gzip {
	z_stream stream;
	bool started;
	struct buffer packed; // The caller may empty it at any time.
};

void gzip_deinit(struct gzip *gzip);

// Compress the buffer's contents and empty it. After the `last`, the stream is whole.
MUST_USE struct pdata_error *gzip_take(struct gzip *gzip, struct buffer *plain, bool last);
