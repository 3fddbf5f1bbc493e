// Tracing data, or one format's text; then, after the input's first 00 00 ff, a payload.
#include "writers/tracing_data.h"
#include "samples/tracepoints.h"
#include "tests/fuzz/fuzz.h"

static const char *find_symbol(void *context, uint64_t address, uint64_t *start)
{
	*start = address & ~(uint64_t)0xff;
	return address & 0x100 ? NULL : "function";
}

static struct pdata_error *print_all(struct recording *recording, struct span payload)
{
	AUTO(tracing_data_deinit) struct tracing_data data;
	AUTO(tracepoints_guard) struct tracepoints *tracepoints = NULL;
	TRY(tracepoints_create(recording, find_symbol, NULL, &tracepoints));
	TRY(tracing_data_decode(buffer_span(&recording->features[FEATURE_TRACING_DATA].bytes),
				&data));
	vector_for_each(file, &data.files) {
		struct event event = {.attr.type = ATTR_TYPE_TRACEPOINT};
		if (!format_file_identity(file, &(struct span){0}, &event.attr.config))
			continue;
		AUTO(buffer_deinit) struct buffer raw = {.order = data.order}, text = {0};
		buffer_put_uint(&raw, 2, event.attr.config);
		buffer_put_span(&raw, payload);
		buffer_fill(&raw, 0, 256);
		tracepoints_print(tracepoints, &event, buffer_span(&raw), &text);
	}
	return NULL;
}

FUZZ(input)
{
	const uint8_t *mark = input.size ? memmem(input.data, input.size, "\0\0\xff", 3) : NULL;
	struct span text = span_slice(input, 0, mark ? (size_t)(mark - input.data) : input.size);
	AUTO(recording_deinit) struct recording recording = {0};
	struct buffer *bytes = &recording.features[FEATURE_TRACING_DATA].bytes;
	if (span_starts_with(text, span_of_string(TRACING_MAGIC))) {
		buffer_put_span(bytes, text);
	} else {
		AUTO(tracing_data_deinit) struct tracing_data data = {.long_size = 8};
		TRY(vector_append(&data.files,
				  (struct format_file){span_of_string("system"), text}));
		TRY(tracing_data_encode(&data, bytes));
	}
	return print_all(&recording, span_slice(input, text.size + 3, SIZE_MAX));
}
