#include "readers/unwrap.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>
#if HAVE_LZMA
#include <lzma.h>
#endif

#include "format/limits.h"

struct unwrapper {
	const struct wrapper *wrapper;
	union {
		ZSTD_DStream *zstd;
		z_stream gzip;
#if HAVE_LZMA
		lzma_stream xz;
#endif
	};
	bool at_boundary;
	uint64_t consumed, produced;
};

// One call to a decompressor, which says how much of each side it used.
struct step {
	struct span input;
	uint8_t *output;
	size_t room;
	size_t consumed, produced;
};

struct wrapper {
	const char *name, *magic;
	size_t magic_size;
	struct pdata_error *(*start)(struct unwrapper *unwrapper);
	struct pdata_error *(*step)(struct unwrapper *unwrapper, struct step *step);
	void (*end)(struct unwrapper *unwrapper);
};

// A flipped bit asks for such a window too, so this counts as damage, and later frames are read.
static struct pdata_error *window_too_large(const struct unwrapper *unwrapper)
{
	return error_new(ERROR_FORMAT, "the %s data needs a window past the limit of %d MiB",
			 unwrapper->wrapper->name, 1 << (LIMIT_ZSTD_WINDOW_LOG - 20));
}

static struct pdata_error *zstd_start(struct unwrapper *unwrapper)
{
	unwrapper->zstd = ZSTD_createDStream();
	if (!unwrapper->zstd)
		return error_no_memory();
	// This cannot fail: every zstd takes a window of this size.
	ZSTD_DCtx_setParameter(unwrapper->zstd, ZSTD_d_windowLogMax, LIMIT_ZSTD_WINDOW_LOG);
	return NULL;
}

static struct pdata_error *zstd_step(struct unwrapper *unwrapper, struct step *step)
{
	ZSTD_inBuffer in = {step->input.data, step->input.size, 0};
	ZSTD_outBuffer out = {step->output, step->room, 0};
	// Without input, a finished frame has nothing more to give.
	if (!in.size && unwrapper->at_boundary)
		return NULL;
	size_t result = ZSTD_decompressStream(unwrapper->zstd, &out, &in);
	step->consumed = in.pos;
	step->produced = out.pos;
	unwrapper->at_boundary = result == 0;
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return error_no_memory();
	if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
		return window_too_large(unwrapper);
	if (ZSTD_isError(result))
		return error_new(ERROR_FORMAT, "bad zstd data: %s", ZSTD_getErrorName(result));
	return NULL;
}

static void zstd_end(struct unwrapper *unwrapper)
{
	ZSTD_freeDStream(unwrapper->zstd);
}

static struct pdata_error *gzip_start(struct unwrapper *unwrapper)
{
	return inflateInit2(&unwrapper->gzip, 16 + MAX_WBITS) == Z_OK ? NULL : error_no_memory();
}

static struct pdata_error *gzip_step(struct unwrapper *unwrapper, struct step *step)
{
	z_stream *stream = &unwrapper->gzip;
	if (unwrapper->at_boundary && !step->input.size)
		return NULL;
	if (unwrapper->at_boundary)
		inflateReset(stream);
	stream->next_in = step->input.data;
	stream->avail_in = MIN(step->input.size, MIB(64));
	stream->next_out = step->output;
	stream->avail_out = MIN(step->room, MIB(64));
	step->consumed = stream->avail_in;
	int result = inflate(stream, Z_NO_FLUSH);
	step->consumed -= stream->avail_in;
	step->produced = stream->next_out - step->output;
	unwrapper->at_boundary = result == Z_STREAM_END;
	if (result == Z_MEM_ERROR)
		return error_no_memory();
	if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		return error_new(ERROR_FORMAT, "bad gzip data: %s",
				 stream->msg ? stream->msg : zError(result));
	return NULL;
}

static void gzip_end(struct unwrapper *unwrapper)
{
	inflateEnd(&unwrapper->gzip);
}

#if HAVE_LZMA
static struct pdata_error *xz_start(struct unwrapper *unwrapper)
{
	uint64_t memory = BIT(LIMIT_ZSTD_WINDOW_LOG);
	return lzma_stream_decoder(&unwrapper->xz, memory, 0) == LZMA_OK ? NULL : error_no_memory();
}

static struct pdata_error *xz_step(struct unwrapper *unwrapper, struct step *step)
{
	lzma_stream *stream = &unwrapper->xz;
	if (unwrapper->at_boundary && !step->input.size)
		return NULL;
	if (unwrapper->at_boundary)
		TRY(xz_start(unwrapper));
	stream->next_in = step->input.data;
	stream->avail_in = step->input.size;
	stream->next_out = step->output;
	stream->avail_out = step->room;
	lzma_ret result = lzma_code(stream, LZMA_RUN);
	step->consumed = step->input.size - stream->avail_in;
	step->produced = step->room - stream->avail_out;
	unwrapper->at_boundary = result == LZMA_STREAM_END;
	if (result == LZMA_MEM_ERROR)
		return error_no_memory();
	if (result == LZMA_MEMLIMIT_ERROR)
		return window_too_large(unwrapper);
	if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
		return error_new(ERROR_FORMAT, "bad xz data (liblzma's error %d)", result);
	return NULL;
}

static void xz_end(struct unwrapper *unwrapper)
{
	lzma_end(&unwrapper->xz);
}
#endif

static const struct wrapper wrappers[] = {
	{"zstd", "\x28\xb5\x2f\xfd", 4, zstd_start, zstd_step, zstd_end},
	// pzstd starts with a skippable frame.
	{"zstd", "\x50\x2a\x4d\x18", 4, zstd_start, zstd_step, zstd_end},
	{"gzip", "\x1f\x8b", 2, gzip_start, gzip_step, gzip_end},
#if HAVE_LZMA
	{"xz", "\3757zXZ", 6, xz_start, xz_step, xz_end},
#else
	{"xz", "\3757zXZ", 6},
#endif
};

static const struct wrapper *find_wrapper(struct span start)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (span_starts_with(start, span_of(wrappers[i].magic, wrappers[i].magic_size)))
			return &wrappers[i];
	return NULL;
}

const char *wrapper_name(struct span start)
{
	const struct wrapper *wrapper = find_wrapper(start);
	return wrapper ? wrapper->name : NULL;
}

struct pdata_error *unwrapper_create(struct span start, struct unwrapper **ret)
{
	const struct wrapper *wrapper = find_wrapper(start);
	if (!wrapper)
		return error_new(ERROR_FORMAT, "the data is not gzip, xz or zstd");
	if (!wrapper->start)
		return error_new(ERROR_UNSUPPORTED,
				 "this pdata was built without %s; decompress the file first",
				 wrapper->name);
	AUTO_FREE struct unwrapper *unwrapper = calloc(1, sizeof(*unwrapper));
	if (!unwrapper)
		return error_no_memory();
	unwrapper->wrapper = wrapper;
	TRY(wrapper->start(unwrapper));
	*ret = HAND_OVER(unwrapper);
	return NULL;
}

void unwrapper_destroy(struct unwrapper *unwrapper)
{
	if (unwrapper)
		unwrapper->wrapper->end(unwrapper);
	free(unwrapper);
}

struct pdata_error *unwrapper_run(struct unwrapper *unwrapper, struct span *input, size_t room,
				  struct buffer *out)
{
	struct step step;
	do {
		step = (struct step){*input, buffer_reserve(out, room), room};
		if (!step.output)
			return error_no_memory();
		struct pdata_error *error = unwrapper->wrapper->step(unwrapper, &step);
		*input = span_slice(*input, step.consumed, input->size);
		out->size += step.produced;
		room -= step.produced;
		unwrapper->consumed += step.consumed;
		unwrapper->produced += step.produced;
		TRY(error);
	} while (room && input->size && (step.consumed || step.produced));

	if (unwrapper->produced > LIMIT_EXPANSION_ALLOWANCE + unwrapper->consumed * LIMIT_EXPANSION)
		return error_new(ERROR_LIMIT, "the %s data expands past the limit of %d to 1",
				 unwrapper->wrapper->name, LIMIT_EXPANSION);
	return NULL;
}

bool unwrapper_at_boundary(const struct unwrapper *unwrapper)
{
	return unwrapper->at_boundary;
}

struct pdata_error *unwrap_all(struct span bytes, size_t limit, struct buffer *out)
{
	size_t start = out->size;
	if (!wrapper_name(bytes)) {
		buffer_put_span(out, bytes);
		return buffer_check(out);
	}
	AUTO(unwrapper_guard) struct unwrapper *unwrapper = NULL;
	struct pdata_error *error = unwrapper_create(bytes, &unwrapper);
	if (!unwrapper)
		return error;
	for (size_t before = SIZE_MAX; before != out->size;) {
		before = out->size;
		TRY(unwrapper_run(unwrapper, &bytes, MAX(KIB(16), (before - start) / 2), out));
		if (out->size - start > limit)
			return error_new(ERROR_LIMIT,
					 "the data expands past the limit of %zu bytes", limit);
	}
	if (!unwrapper->at_boundary)
		return error_new(ERROR_FORMAT, "the %s data is cut short",
				 unwrapper->wrapper->name);
	return NULL;
}
