#include "format/sections/chunk.h"

#include "format/sections/checksums.h"

enum {
	PIECE_MAX_SIZE = 0xff00,
	RECORD_LEAST_SIZE = 80, // perf 7.2 warns of a shorter record of this type.
};

DEFINE_LAYOUT(chunk, CHUNK_FIELDS)

bool chunk_decode(const struct record *record, struct chunk *ret)
{
	struct cursor c = cursor_over(record_body(record), ORDER_LITTLE);
	return record_is_chunk(record) && layout_decode(chunk_layout, NULL, &c, ret);
}

void chunk_put(struct buffer *out, enum chunk_content content, uint32_t kind, struct span whole)
{
	enum byte_order order = out->order;
	struct chunk chunk = {
		.magic = span_of(PDATA_MAGIC, PDATA_MAGIC_SIZE),
		.version = PDATA_FORMAT_VERSION,
		.content = content,
		.kind = kind,
		.total_size = whole.size,
		.checksum = checksum_of(whole),
	};
	do {
		chunk.piece = span_slice(whole, chunk.piece_offset, PIECE_MAX_SIZE);
		size_t start = record_begin(out, RECORD_HEADER_EVENT_TYPE, 0);
		out->order = ORDER_LITTLE;
		layout_encode(chunk_layout, NULL, &chunk, out);
		out->order = order;
		buffer_fill(out, 0, RECORD_LEAST_SIZE - MIN(out->size - start, RECORD_LEAST_SIZE));
		// A piece always fits, and the buffer remembers a lack of memory.
		error_destroy(record_end(out, start));
		chunk.piece_offset += chunk.piece.size;
	} while (chunk.piece_offset < whole.size);
}
