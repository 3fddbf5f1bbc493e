#include "samples/traces/aux_stream.h"

enum {
	COPY_ALIGNMENT = 8, // A copy is padded to this, and its size includes the padding.
	// Two snapshots overlap if the second begins with at least so many bytes of the first.
	LEAST_OVERLAP = 64,
	OVERLAP_TRIES = 64,
};

void aux_stream_deinit(struct aux_stream *stream)
{
	vector_deinit(&stream->copies);
	vector_deinit(&stream->fragments);
	vector_deinit(&stream->pieces);
}

struct pdata_error *aux_stream_add_fragment(struct aux_stream *stream, struct aux_fragment fragment)
{
	if (!stream->fragments.count || fragment.end > vector_last(&stream->fragments)->end)
		return vector_append(&stream->fragments, fragment);
	struct aux_fragment *last = vector_last(&stream->fragments);
	last->is_truncated |= fragment.is_truncated && fragment.end == last->end;
	return NULL;
}

static struct pdata_error *read_bytes(const struct aux_stream *stream, uint64_t file_offset,
				      size_t size, struct buffer *out)
{
	uint8_t *room = buffer_extend(out, size);
	return room ? reader_read_at(stream->reader, file_offset, room, size) : error_no_memory();
}

// Snapshots' offsets wrap with the buffer, so only their bytes can tell where the second one
// takes over from the first. Leaves *ret alone if it does not.
static struct pdata_error *find_overlap(const struct aux_stream *stream,
					const struct aux_copy *first, const struct aux_copy *second,
					uint64_t *ret)
{
	size_t size = MIN(first->size, second->size), skipped = first->size - size;
	if (size < LEAST_OVERLAP)
		return NULL;
	AUTO(buffer_deinit) struct buffer both = {0};
	TRY(read_bytes(stream, first->file_offset + skipped, size, &both));
	TRY(read_bytes(stream, second->file_offset, size, &both));
	const uint8_t *at = both.data, *later = both.data + size;
	for (int tries = 0; tries < OVERLAP_TRIES; tries++, at++) {
		at = memmem(at, later - at, later, LEAST_OVERLAP);
		if (!at)
			break;
		if (memcmp(at, later, later - at - (COPY_ALIGNMENT - 1)) == 0) {
			*ret = skipped + (at - both.data);
			break;
		}
	}
	return NULL;
}

// Take from a copy what the next one repeats and what is only padding, and tell what lies between.
static struct pdata_error *meet(const struct aux_stream *stream, struct aux_copy *copy,
				const struct aux_copy *next, enum gap_cause *ret)
{
	uint64_t size = UINT64_MAX;
	if (stream->is_snapshots)
		TRY(find_overlap(stream, copy, next, &size));
	else if (next->aux_offset > copy->aux_offset)
		size = next->aux_offset - copy->aux_offset;
	else
		size = copy->size;
	*ret = size <= copy->size ? GAP_NONE : stream->is_snapshots ? GAP_SNAPSHOT : GAP_LOST;
	copy->size = MIN(copy->size, size);
	return NULL;
}

static struct pdata_error *add_pieces(struct aux_stream *stream, const struct aux_copy *copy)
{
	for (uint64_t done = 0; done < copy->size;) {
		struct aux_piece piece = {
			.position = stream->size,
			.size = copy->size - done,
			.file_offset = copy->file_offset + done,
			.reference = copy->reference,
			.moment = MOMENT_UNKNOWN,
			.pid = -1,
			.tid = stream->tid,
		};
		uint64_t at = copy->aux_offset + done;
		size_t rank = vector_rank(&stream->fragments, end, at);
		if (rank < stream->fragments.count && !stream->is_snapshots) {
			const struct aux_fragment *fragment = &stream->fragments.items[rank];
			piece.ends_fragment = fragment->end - at <= piece.size;
			piece.size = MIN(piece.size, fragment->end - at);
			piece.moment = fragment->moment;
			piece.pid = fragment->pid;
			piece.tid = fragment->tid;
			if (piece.ends_fragment && fragment->is_truncated)
				piece.gap = GAP_LOST;
		}
		TRY(vector_append(&stream->pieces, piece));
		stream->size += piece.size;
		done += piece.size;
	}
	return NULL;
}

struct pdata_error *aux_stream_join(struct aux_stream *stream, const struct reader *reader)
{
	stream->reader = reader;
	vector_for_each(copy, &stream->copies) {
		enum gap_cause gap = GAP_NONE;
		if (copy != vector_last(&stream->copies))
			TRY(meet(stream, copy, copy + 1, &gap));
		TRY(add_pieces(stream, copy));
		if (gap && stream->pieces.count)
			vector_last(&stream->pieces)->gap = gap;
	}

	uint64_t fragment_end = stream->size, stretch_end = stream->size;
	for (size_t i = stream->pieces.count; i--;) {
		struct aux_piece *piece = &stream->pieces.items[i];
		if (piece->gap)
			stretch_end = piece->position + piece->size;
		if (piece->gap || piece->ends_fragment)
			fragment_end = piece->position + piece->size;
		piece->fragment_end = fragment_end;
		piece->stretch_end = stretch_end;
	}
	return NULL;
}

struct pdata_error *aux_stream_read(const struct aux_stream *stream, uint64_t from, uint64_t until,
				    struct buffer *out)
{
	for (const struct aux_piece *piece = aux_stream_piece(stream, from); from < until;
	     piece++) {
		uint64_t skipped = from - piece->position;
		uint64_t size = MIN(until - from, piece->size - skipped);
		TRY(read_bytes(stream, piece->file_offset + skipped, size, out));
		from += size;
	}
	return NULL;
}
