// Streaming decompression of gzip, xz and zstd.
#pragma once

#include "format/base/buffer.h"

enum {
	WRAPPER_MAGIC_SIZE = 6,
};

// "gzip", "xz" or "zstd" if the bytes start like one; otherwise NULL.
const char *wrapper_name(struct span start);

struct unwrapper;

// `start` must be something that wrapper_name() knows.
MUST_USE struct pdata_error *unwrapper_create(struct span start, struct unwrapper **ret);
void unwrapper_destroy(struct unwrapper *unwrapper);
DEFINE_GUARD(unwrapper_guard, struct unwrapper, unwrapper_destroy)

// Consume from the front of *input and append at most `room` bytes. After an ERROR_FORMAT, what
// was appended is still good. Expanding past LIMIT_EXPANSION is an ERROR_LIMIT.
MUST_USE struct pdata_error *unwrapper_run(struct unwrapper *unwrapper, struct span *input,
					   size_t room, struct buffer *out);

// Whether the input so far ended where a stream may end.
bool unwrapper_at_boundary(const struct unwrapper *unwrapper);

// Append the whole of `bytes`, decompressed if they are wrapped, refusing more than `limit`.
MUST_USE struct pdata_error *unwrap_all(struct span bytes, size_t limit, struct buffer *out);
