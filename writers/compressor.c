#include "writers/compressor.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "format/base/team.h"
#include "format/base/vector.h"
#include "format/records/record.h"

// Damage costs the rest of its zstd frame, so frames end now and then.
#define FRAME_SIZE MIB(8)

enum {
	WRAPPED_MAX_SIZE = 0xfff0,
	MOST_LANES = 8,
	WEIGHING_LEVEL = 16,
	PLAINER_LEVEL = 9,
};

// Frames are compressed side by side, each in a lane. The bytes do not depend on how many there
// are.
struct lane {
	ZSTD_CCtx *zstd;
	struct buffer plain;
	VECTOR(size_t) batch_ends; // In `plain`; what follows the last is not a whole batch yet.
	uint64_t frame_size;	   // With the batches that have been compressed already.

	struct buffer packed, wrapped;
	uint64_t packed_size;
	struct pdata_error *error;
};

struct compressor {
	int level;
	struct lane lanes[MOST_LANES];
	unsigned lane_count, filling;
	enum byte_order order;
	uint64_t plain_total, packed_total;
};

static struct pdata_error *check(size_t result)
{
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return error_no_memory();
	if (ZSTD_isError(result))
		return error_new(ERROR_UNSUPPORTED, "cannot compress: %s",
				 ZSTD_getErrorName(result));
	return NULL;
}

// Parameters cannot be set within a frame, and stay for all later ones.
static struct pdata_error *create_context(int level, ZSTD_CCtx **ret)
{
	*ret = ZSTD_createCCtx();
	if (!*ret)
		return error_no_memory();
	return check(ZSTD_CCtx_setParameter(*ret, ZSTD_c_compressionLevel, level));
}

struct pdata_error *compressor_create(int level, unsigned threads, struct compressor **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->level = level;
	(*ret)->lane_count = MIN(MAX(threads, 1), MOST_LANES);
	return NULL;
}

void compressor_destroy(struct compressor *compressor)
{
	if (!compressor)
		return;
	for (struct lane *lane = compressor->lanes; lane < compressor->lanes + MOST_LANES; lane++) {
		ZSTD_freeCCtx(lane->zstd);
		buffer_deinit(&lane->plain);
		vector_deinit(&lane->batch_ends);
		buffer_deinit(&lane->packed);
		buffer_deinit(&lane->wrapped);
		error_destroy(lane->error);
	}
	free(compressor);
}

// These records are not padded: their size is the only count of the zstd bytes.
static void put_wrappers(struct span packed, struct buffer *out)
{
	for (size_t at = 0; at < packed.size; at += WRAPPED_MAX_SIZE) {
		struct span piece = span_slice(packed, at, WRAPPED_MAX_SIZE);
		buffer_put_uint(out, sizeof(uint32_t), RECORD_COMPRESSED);
		buffer_put_uint(out, sizeof(uint16_t), 0);
		buffer_put_uint(out, sizeof(uint16_t), RECORD_HEADER_SIZE + piece.size);
		buffer_put_span(out, piece);
	}
}

static struct pdata_error *compress_batch(struct lane *lane, struct span batch, bool ends_frame)
{
	ZSTD_inBuffer plain = {batch.data, batch.size, 0};
	lane->packed.size = 0;
	for (size_t left = 1; left;) {
		ZSTD_outBuffer room = {buffer_reserve(&lane->packed, KIB(256)), KIB(256), 0};
		TRY(buffer_check(&lane->packed));
		left = ZSTD_compressStream2(lane->zstd, &room, &plain,
					    ends_frame ? ZSTD_e_end : ZSTD_e_flush);
		TRY(check(left));
		lane->packed.size += room.pos;
	}
	lane->packed_size += lane->packed.size;
	put_wrappers(buffer_span(&lane->packed), &lane->wrapped);
	return buffer_check(&lane->wrapped);
}

static struct pdata_error *compress_lane(const struct compressor *compressor, struct lane *lane)
{
	if (!lane->zstd)
		TRY(create_context(compressor->level, &lane->zstd));
	lane->wrapped.order = compressor->order;
	size_t start = 0;
	vector_for_each(end, &lane->batch_ends) {
		bool is_last = end == vector_last(&lane->batch_ends);
		TRY(compress_batch(lane, span_of(lane->plain.data + start, *end - start),
				   is_last && lane->frame_size >= FRAME_SIZE));
		start = *end;
	}
	buffer_drop_front(&lane->plain, start);
	lane->batch_ends.count = 0;
	return NULL;
}

static void run_lane(void *context, unsigned worker, size_t index)
{
	struct compressor *compressor = context;
	compressor->lanes[index].error = compress_lane(compressor, &compressor->lanes[index]);
}

// Compress all whole batches. The lane that was being filled then becomes the first.
static struct pdata_error *run_lanes(struct compressor *compressor, struct buffer *out)
{
	team_run_jobs(compressor->lane_count, compressor->filling + 1, run_lane, compressor);
	struct lane *first = compressor->lanes, *last = first + compressor->filling;
	for (struct lane *lane = first; lane <= last; lane++) {
		TRY(HAND_OVER(lane->error));
		buffer_put_span(out, buffer_span(&lane->wrapped));
		compressor->packed_total += lane->packed_size;
		lane->wrapped.size = lane->packed_size = 0;
		if (lane->frame_size >= FRAME_SIZE)
			lane->frame_size = 0;
	}
	struct lane open = *last;
	*last = *first;
	*first = open;
	compressor->filling = 0;
	return buffer_check(out);
}

static size_t batch_start(const struct lane *lane)
{
	return lane->batch_ends.count ? *vector_last(&lane->batch_ends) : 0;
}

// A batch takes the whole records that have come. A frame thus starts with a record, and a reader
// can resume there.
static struct pdata_error *close_batch(struct compressor *compressor, struct lane *lane)
{
	size_t start = batch_start(lane), end = start;
	while (lane->plain.size - end >= RECORD_HEADER_SIZE) {
		size_t size = record_at(lane->plain.data + end, compressor->order).bytes.size;
		if (size < RECORD_HEADER_SIZE)
			return error_new(ERROR_USAGE, "a record of %zu bytes cannot be written",
					 size);
		if (size > lane->plain.size - end)
			break;
		end += size;
	}
	lane->frame_size += end - start;
	compressor->plain_total += end - start;
	return end > start ? vector_append(&lane->batch_ends, end) : NULL;
}

struct pdata_error *compressor_flush(struct compressor *compressor, struct buffer *out)
{
	compressor->order = out->order;
	struct lane *lane = &compressor->lanes[compressor->filling];
	TRY(close_batch(compressor, lane));
	return compressor->filling || lane->batch_ends.count ? run_lanes(compressor, out) : NULL;
}

// The lane has a full batch. One that also has a full frame hands the rest to the next.
static struct pdata_error *move_on(struct compressor *compressor, struct lane *lane,
				   struct buffer *out)
{
	TRY(close_batch(compressor, lane));
	if (lane->frame_size < FRAME_SIZE && compressor->lane_count > 1)
		return NULL;
	if (compressor->filling + 1 == compressor->lane_count)
		return run_lanes(compressor, out);
	struct lane *next = &compressor->lanes[++compressor->filling];
	buffer_put_span(&next->plain,
			span_slice(buffer_span(&lane->plain), batch_start(lane), SIZE_MAX));
	lane->plain.size = batch_start(lane);
	return buffer_check(&next->plain);
}

struct pdata_error *compressor_put(struct compressor *compressor, struct span bytes,
				   struct buffer *out)
{
	compressor->order = out->order;
	while (bytes.size) {
		struct lane *lane = &compressor->lanes[compressor->filling];
		size_t room = COMPRESSOR_BATCH_SIZE - (lane->plain.size - batch_start(lane));
		struct span piece = span_slice(bytes, 0, room);
		buffer_put_span(&lane->plain, piece);
		TRY(buffer_check(&lane->plain));
		bytes = span_slice(bytes, piece.size, bytes.size);
		if (piece.size == room)
			TRY(move_on(compressor, lane, out));
	}
	return NULL;
}

uint32_t compressor_ratio(const struct compressor *compressor)
{
	return MAX(compressor->plain_total / MAX(compressor->packed_total, 1), 1);
}

DEFINE_GUARD(context_guard, ZSTD_CCtx, ZSTD_freeCCtx)

static struct pdata_error *compress_at(struct span bytes, int level, struct buffer *out)
{
	size_t bound = ZSTD_compressBound(bytes.size);
	uint8_t *room = buffer_reserve(out, bound);
	TRY(buffer_check(out));
	AUTO(context_guard) ZSTD_CCtx *zstd = NULL;
	TRY(create_context(level, &zstd));
	// Sections are mostly machine code, whose repeats are short. The shortest pay only at the
	// levels that weigh each match against its cost.
	TRY(check(ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, level < WEIGHING_LEVEL ? 4 : 3)));
	size_t size = ZSTD_compress2(zstd, room, bound, bytes.data, bytes.size);
	TRY(check(size));
	out->size += size;
	return NULL;
}

struct pdata_error *compress_whole(struct span bytes, int level, struct buffer *out)
{
	size_t start = out->size;
	TRY(compress_at(bytes, level, out));
	if (level < WEIGHING_LEVEL)
		return NULL;
	// Those levels can do worse on tables, such as that of lines.
	AUTO(buffer_deinit) struct buffer plainer = {0};
	TRY(compress_at(bytes, PLAINER_LEVEL, &plainer));
	if (plainer.size < out->size - start) {
		out->size = start;
		buffer_put_span(out, buffer_span(&plainer));
	}
	return buffer_check(out);
}
