// The bytes that one AUX buffer gave, from wherever they lie in the file, as one stream.
//
// The recorder copied them out in AUXTRACE records. The kernel's AUX records divide the same bytes
// in another way, into *fragments*, and tell when each ended and whether data was lost after it.
#pragma once

#include "readers/container/reader.h"
#include "samples/traces/gaps.h"

#define MOMENT_UNKNOWN (UINT64_MAX - 1) // After all that the records tell.

// An AUXTRACE record's payload.
struct aux_copy {
	uint64_t file_offset, size, aux_offset;
	uint64_t reference; // The trace's clock when it was copied.
};

// What an AUX record tells.
struct aux_fragment {
	uint64_t end; // An offset in the buffer.
	uint64_t moment;
	int32_t pid, tid;
	bool is_truncated;
};

// Bytes of one copy and of one fragment.
struct aux_piece {
	uint64_t position; // In the stream.
	uint64_t size, file_offset, reference;
	uint64_t moment; // By which it had been written, or MOMENT_UNKNOWN.
	int32_t pid, tid;
	bool ends_fragment;
	enum gap_cause gap; // What follows it.
	// The positions at which its fragment ends, and at which the next gap or the end comes.
	uint64_t fragment_end, stretch_end;
};

struct aux_stream {
	int32_t cpu, tid; // The CPU is -1 for a thread's buffer, and the thread may be.
	bool is_snapshots;
	bool is_unformatted; // CoreSight: it holds one source's bytes, with no frames around them.
	VECTOR(struct aux_copy) copies;
	VECTOR(struct aux_fragment) fragments;

	// Set by aux_stream_join().
	const struct reader *reader;
	VECTOR(struct aux_piece) pieces;
	uint64_t size;
};

void aux_stream_deinit(struct aux_stream *stream);

// Fragments must come in order of time.
MUST_USE struct pdata_error *aux_stream_add_fragment(struct aux_stream *stream,
						     struct aux_fragment fragment);
// Make the pieces, once all copies and fragments are there.
MUST_USE struct pdata_error *aux_stream_join(struct aux_stream *stream,
					     const struct reader *reader);

// The piece at a position, or the last for one past the end. The stream must not be empty.
static inline const struct aux_piece *aux_stream_piece(const struct aux_stream *stream,
						       uint64_t position)
{
	return &stream->pieces.items[vector_rank(&stream->pieces, position, position) - 1];
}

// Append the bytes from one position to just before another.
MUST_USE struct pdata_error *aux_stream_read(const struct aux_stream *stream, uint64_t from,
					     uint64_t until, struct buffer *out);
