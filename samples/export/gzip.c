#include "samples/export/gzip.h"

enum {
	LEVEL = 5,
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	MEMORY_LEVEL = 8,
	STEP = KIB(64),
};

void gzip_deinit(struct gzip *gzip)
{
	if (gzip->started)
		deflateEnd(&gzip->stream);
	buffer_deinit(&gzip->packed);
}

static struct pdata_error *deflate_piece(struct gzip *gzip, struct span piece, int flush)
{
	z_stream *stream = &gzip->stream;
	stream->next_in = piece.data;
	stream->avail_in = piece.size;
	do {
		stream->next_out = buffer_reserve(&gzip->packed, STEP);
		stream->avail_out = STEP;
		TRY(buffer_check(&gzip->packed));
		deflate(stream, flush);
		gzip->packed.size += STEP - stream->avail_out;
	} while (!stream->avail_out);
	return NULL;
}

struct pdata_error *gzip_take(struct gzip *gzip, struct buffer *plain, bool last)
{
	TRY(buffer_check(plain));
	// Z_FILTERED passes over short matches, which in lists of numbers cost more than they save.
	if (!gzip->started && deflateInit2(&gzip->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS,
					   MEMORY_LEVEL, Z_FILTERED) != Z_OK)
		return error_no_memory();
	gzip->started = true;

	for (size_t at = 0; at < plain->size; at += STEP) {
		struct span piece = span_of(plain->data + at, MIN(plain->size - at, STEP));
		TRY(deflate_piece(gzip, piece, Z_NO_FLUSH));
	}
	plain->size = 0;
	return last ? deflate_piece(gzip, span_of(NULL, 0), Z_FINISH) : NULL;
}
