// Batches of samples on request. A replay pushes its samples, so it runs on a thread of its own and
// waits whenever it is a batch ahead.
#pragma once

#include "samples/tables/inquiry.h"

struct sample_stream;

// Open the recording and check the query. `blank` is an inquiry that has not been opened.
MUST_USE struct pdata_error *sample_stream_create(const struct inquiry *blank,
						  struct sample_stream **ret);
// Stops the replay if it is running.
void sample_stream_destroy(struct sample_stream *stream);
DEFINE_GUARD(sample_stream_guard, struct sample_stream, sample_stream_destroy)

// Only before the first batch is asked for. It has the columns, and no rows.
struct builder *sample_stream_builder(struct sample_stream *stream);

// The caller drops the batch. At the end it is NULL, and the warnings have been given. After the
// end or an error, only destroy the stream.
MUST_USE struct pdata_error *sample_stream_next(struct sample_stream *stream,
						struct arrow_array **ret);
