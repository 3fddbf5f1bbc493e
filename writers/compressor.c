#include "writers/compressor.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "format/records/record.h"

// Damage costs the rest of its zstd frame, so frames end now and then.
#define FRAME_SIZE MIB(8)

enum {
	WRAPPED_MAX_SIZE = 0xfff0,
};

struct compressor {
	ZSTD_CCtx *zstd;
	struct buffer batch;  // Not yet compressed.
	struct buffer packed; // Scratch.
	uint64_t frame_size, plain_total, packed_total;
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

struct pdata_error *compressor_create(int level, struct compressor **ret)
{
	AUTO_FREE struct compressor *compressor = calloc(1, sizeof(*compressor));
	if (!compressor || !(compressor->zstd = ZSTD_createCCtx()))
		return error_no_memory();
	ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, level);
	*ret = HAND_OVER(compressor);
	return NULL;
}

void compressor_destroy(struct compressor *compressor)
{
	if (!compressor)
		return;
	ZSTD_freeCCtx(compressor->zstd);
	buffer_deinit(&compressor->batch);
	buffer_deinit(&compressor->packed);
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

// Compress the batch's whole records. A frame thus starts with a record, and a reader can resume.
struct pdata_error *compressor_flush(struct compressor *compressor, struct buffer *out)
{
	struct buffer *batch = &compressor->batch, *packed = &compressor->packed;
	ZSTD_inBuffer plain = {batch->data, 0, 0};
	while (batch->size - plain.size >= RECORD_HEADER_SIZE) {
		size_t size = record_at(batch->data + plain.size, out->order).bytes.size;
		if (size < RECORD_HEADER_SIZE)
			return error_new(ERROR_USAGE, "a record of %zu bytes cannot be written",
					 size);
		if (size > batch->size - plain.size)
			break;
		plain.size += size;
	}
	if (!plain.size)
		return NULL;

	compressor->frame_size += plain.size;
	bool ends_frame = compressor->frame_size >= FRAME_SIZE;
	packed->size = 0;
	for (size_t left = 1; left;) {
		ZSTD_outBuffer room = {buffer_reserve(packed, KIB(256)), KIB(256), 0};
		TRY(buffer_check(packed));
		left = ZSTD_compressStream2(compressor->zstd, &room, &plain,
					    ends_frame ? ZSTD_e_end : ZSTD_e_flush);
		TRY(check(left));
		packed->size += room.pos;
	}
	if (ends_frame)
		compressor->frame_size = 0;
	compressor->plain_total += plain.size;
	compressor->packed_total += packed->size;
	buffer_drop_front(batch, plain.size);
	put_wrappers(buffer_span(packed), out);
	return buffer_check(out);
}

struct pdata_error *compressor_put(struct compressor *compressor, struct span bytes,
				   struct buffer *out)
{
	while (bytes.size) {
		struct span piece =
			span_slice(bytes, 0, COMPRESSOR_BATCH_SIZE - compressor->batch.size);
		buffer_put_span(&compressor->batch, piece);
		TRY(buffer_check(&compressor->batch));
		bytes = span_slice(bytes, piece.size, bytes.size);
		if (compressor->batch.size == COMPRESSOR_BATCH_SIZE)
			TRY(compressor_flush(compressor, out));
	}
	return NULL;
}

uint32_t compressor_ratio(const struct compressor *compressor)
{
	return MAX(compressor->plain_total / MAX(compressor->packed_total, 1), 1);
}

struct pdata_error *compress_whole(struct span bytes, int level, struct buffer *out)
{
	size_t bound = ZSTD_compressBound(bytes.size);
	uint8_t *room = buffer_reserve(out, bound);
	TRY(buffer_check(out));
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	if (!zstd)
		return error_no_memory();
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
	// Sections are mostly machine code, whose repeats are short.
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 4);
	size_t size = ZSTD_compress2(zstd, room, bound, bytes.data, bytes.size);
	ZSTD_freeCCtx(zstd);
	TRY(check(size));
	out->size += size;
	return NULL;
}
