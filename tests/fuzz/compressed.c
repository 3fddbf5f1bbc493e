// Records inside compressed ones. The input is stored in zstd blocks of a size that its first byte
// chooses, so that mutations reach the records; with a first byte of 0 it is the zstd stream
// itself.
#include "readers/container/reader.h"
#include "tests/fuzz/fuzz.h"

static void put_compressed(struct buffer *out, struct span before, struct span bytes)
{
	buffer_put_uint(out, 4, RECORD_COMPRESSED);
	buffer_put_uint(out, 2, 0);
	buffer_put_uint(out, 2, RECORD_HEADER_SIZE + before.size + bytes.size);
	buffer_put_span(out, before);
	buffer_put_span(out, bytes);
}

static void put_pipe(struct buffer *out, uint8_t block_size, struct span bytes)
{
	buffer_put_uint(out, 8, FILE_MAGIC);
	buffer_put_uint(out, 8, PIPE_HEADER_SIZE);
	if (block_size)
		put_compressed(out, span_of("\x28\xb5\x2f\xfd\0\x58", 6), span_of(NULL, 0));
	size_t step = block_size ? block_size : 100;
	for (size_t at = 0; at < bytes.size; at += step) {
		struct span piece = span_slice(bytes, at, step);
		uint8_t block_header[4];
		store_u32(block_header, piece.size << 3, ORDER_LITTLE);
		put_compressed(out, span_of(block_header, block_size ? 3 : 0), piece);
	}
}

FUZZ(input)
{
	AUTO(buffer_deinit) struct buffer pipe = {0};
	put_pipe(&pipe, input.size ? input.data[0] : 0, span_slice(input, 1, SIZE_MAX));
	AUTO(reader_guard) struct reader *reader = NULL;
	TRY(reader_open_memory(buffer_span(&pipe), "input", &reader));
	for (;;) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		if (!record)
			return NULL;
		TRY(reader_tolerate(reader, record->offset,
				    record_check(reader_recording(reader), record)));
	}
}
