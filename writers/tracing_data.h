// Builds the bytes of the TRACING_DATA feature.
#pragma once

#include "format/base/buffer.h"
#include "format/tracing_data.h"

// Append the container, in its own byte order. An empty header_page is written as the usual one
// for long_size, since perf needs it.
MUST_USE struct pdata_error *tracing_data_encode(const struct tracing_data *data,
						 struct buffer *out);

// Append the text of a format that has only the common fields, and whose print format says that
// it stands in for a lost one. Characters that a name may not have become underscores.
void tracing_format_stand_in(struct buffer *out, struct span name, uint64_t id);
