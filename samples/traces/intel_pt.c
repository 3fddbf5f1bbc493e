// Intel Processor Trace: how it was set up, and where it can be cut.
#include "samples/traces/intel_pt.h"

#if HAVE_IPT

#define CHUNK_SIZE KIB(32) // A chunk goes on to the first sync point after this.
#define LONGEST_CHUNK MIB(1)
#define READ_SIZE KIB(8)

enum {
	SYNC_HEADER_SIZE = 512, // Room for the packets that belong to a sync point.
};

// The words of AUXTRACE_INFO.
enum {
	INFO_TIME_SHIFT = 1,
	INFO_TIME_MULT,
	INFO_TIME_ZERO,
	INFO_HAS_TIME_ZERO,
	INFO_TSC_BIT,
	INFO_MTC_BIT = 10,
	INFO_MTC_PERIOD_BITS,
	INFO_TSC_TICKS,
	INFO_CRYSTAL_TICKS,
	INFO_CYC_BIT,
	INFO_NOMINAL_RATIO,
	INFO_FILTER_SIZE,
	INFO_FILTER,
};

size_t pt_find_sync_point(struct span bytes, size_t from)
{
	static const char psb[] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202";
	const uint8_t *end = bytes.data + bytes.size;
	const uint8_t *at = from < bytes.size
				    ? memmem(bytes.data + from, bytes.size - from, psb, PSB_SIZE)
				    : NULL;
	if (!at)
		return bytes.size;
	// The packet before it may end in the same two bytes.
	for (int i = 0; i < 4 && end - at >= PSB_SIZE + 2 && !memcmp(at + PSB_SIZE, psb, 2); i++)
		at += 2;
	return at - bytes.data;
}

// A chunk's bytes include the sync point that ends it, which tells how far its last stride goes.
static struct pdata_error *cut(struct decoder *decoder, struct chunk *chunk)
{
	uint64_t left =
		aux_stream_piece(chunk->stream, chunk->position)->stretch_end - chunk->position;
	struct buffer *bytes = &chunk->bytes;
	for (size_t from = CHUNK_SIZE;;) {
		size_t size = MIN(left, from + READ_SIZE + SYNC_HEADER_SIZE);
		TRY(aux_stream_read(chunk->stream, chunk->position + bytes->size,
				    chunk->position + size, bytes));
		size_t found = pt_find_sync_point(buffer_span(bytes), from);
		from += READ_SIZE;
		if (found < from || size == left || from >= LONGEST_CHUNK) {
			chunk->end = chunk->position + (size == left ? found : MIN(found, from));
			return NULL;
		}
	}
}

// The filter is text for the kernel, such as "filter 0x1139/0x2f@/bin/program".
static struct pdata_error *read_filters(struct intel_pt *pt, const struct traces *traces)
{
	struct span text = span_slice(traces->info.bytes, INFO_FILTER * sizeof(uint64_t),
				      traces_info(traces, INFO_FILTER_SIZE));
	if (!text.size)
		return NULL;
	AUTO_FREE char *copy = strndup((const char *)text.data, text.size);
	if (!copy)
		return error_no_memory();
	for (char *at = copy; (at = strstr(at, "filter "));) {
		struct pt_filter filter = {strtoull(at + strlen("filter "), &at, 0)};
		if (*at == '/')
			filter.size = strtoull(at + 1, &at, 0);
		if (*at == '@')
			filter.path = span_slice(text, at + 1 - copy, strcspn(at + 1, " ,"));
		TRY(vector_append(&pt->filters, filter));
	}
	return NULL;
}

static void destroy(struct decoder *decoder)
{
	struct intel_pt *pt = CONTAINER_OF(decoder, struct intel_pt, decoder);
	vector_deinit(&pt->filters);
	free(pt);
}

struct pdata_error *intel_pt_create(struct traces *traces, struct decoder **ret)
{
	struct intel_pt *pt = calloc(1, sizeof(*pt));
	if (!pt)
		return error_no_memory();
	*ret = &pt->decoder;
	uint64_t config = traces->event->attr.config;
	pt->decoder = (struct decoder){
		.traces = traces,
		.has_clock = config & traces_info(traces, INFO_TSC_BIT) &&
			     traces_info(traces, INFO_HAS_TIME_ZERO),
		.cut = cut,
		.decode = pt_decode,
		.destroy = destroy,
	};
	traces->clock = (struct time_conv_record){
		.time_shift = traces_info(traces, INFO_TIME_SHIFT),
		.time_mult = traces_info(traces, INFO_TIME_MULT),
		.time_zero = traces_info(traces, INFO_TIME_ZERO),
	};
	uint64_t period_bits = traces_info(traces, INFO_MTC_PERIOD_BITS);
	pt->rates = (struct pt_rates){
		period_bits ? (config & period_bits) >> __builtin_ctzll(period_bits) & 15 : 0,
		traces_info(traces, INFO_TSC_TICKS),
		traces_info(traces, INFO_CRYSTAL_TICKS),
		traces_info(traces, INFO_NOMINAL_RATIO),
	};
	pt->is_coarse =
		!(config & (traces_info(traces, INFO_MTC_BIT) | traces_info(traces, INFO_CYC_BIT)));
	return read_filters(pt, traces);
}

#else

struct pdata_error *intel_pt_create(struct traces *traces, struct decoder **ret)
{
	return error_remedy(error_new(ERROR_UNSUPPORTED,
				      "this pdata was built without libipt, which Intel PT needs"),
			    "Install libipt-dev and build it again.");
}

#endif
