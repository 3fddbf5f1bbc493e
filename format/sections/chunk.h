// Chunks: how sections, and features that perf's records cannot carry, travel among the records.
//
// A chunk is the body of a record of the obsolete type 65, which perf skips. It is little-endian,
// and holds a piece of something that may be larger than a record; the pieces come in order.
#pragma once

#include "format/records/record.h"
#include "format/sections/section.h"

enum chunk_content {
	CHUNK_MARKER,  // The first record: a promise that a tail, or in a pipe CHUNK_END, follows.
	CHUNK_SECTION, // `kind` is a section kind.
	CHUNK_FEATURE, // `kind` is a feature bit; the bytes are in the recording's order.
	CHUNK_END,     // The last record of a pipe, with the CHECKSUMS of all before it.
};

// The checksum is that of the whole, not the piece.
#define CHUNK_FIELDS(F) \
	F(bytes, magic, NONE, .count = PDATA_MAGIC_SIZE) \
	F(u16, version, COUNT) \
	F(u16, content, COUNT) \
	F(u32, kind, COUNT) \
	F(u64, piece_offset, COUNT) \
	F(u64, total_size, COUNT) \
	F(u64, checksum, HEX) \
	F(bytes, piece, NONE, .prefix = 8)
DECLARE_LAYOUT(chunk, CHUNK_FIELDS);

// Whether a record is a chunk. Old pipes hold real records of the same type.
static inline bool record_is_chunk(const struct record *record)
{
	return record->type == RECORD_HEADER_EVENT_TYPE &&
	       span_starts_with(record_body(record), span_of(PDATA_MAGIC, PDATA_MAGIC_SIZE));
}

bool chunk_decode(const struct record *record, struct chunk *ret);

// Append as many records as `whole` needs.
void chunk_put(struct buffer *out, enum chunk_content content, uint32_t kind, struct span whole);
