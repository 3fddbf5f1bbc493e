// A recording's description as records: the whole of a pipe's, and the copy in a live file.
#include "format/sections/chunk.h"
#include "writers/writer_state.h"

enum {
	USUAL_ATTR_SIZE = 136,
	BUILD_ID_ENTRY_MAX_SIZE = RECORD_MAX_SIZE - 7, // With room for padding.
};

// Ids that do not fit the record would lose their event, so that is an error.
static struct pdata_error *put_event(struct buffer *out, const struct event *event,
				     uint32_t attr_size)
{
	size_t start = record_begin(out, RECORD_HEADER_ATTR, 0);
	event_put_attr(event, attr_size, out);
	buffer_put_span(out, event->ids.bytes);
	return error_prefix(record_end(out, start), "the ids of %s", event->name);
}

static struct pdata_error *put_tracing_data(struct buffer *out, struct span bytes)
{
	struct tracing_data_record record = {.size = ALIGN_UP(bytes.size, 8)};
	TRY(record_encode(out, RECORD_HEADER_TRACING_DATA, 0, &record, NULL, NULL));
	buffer_put_span(out, bytes);
	buffer_fill(out, 0, record.size - bytes.size);
	return NULL;
}

// An entry is a whole record already, but for its type and its padding. False if the entries do not
// parse.
static bool put_build_ids(struct buffer *out, struct span bytes)
{
	struct cursor c = cursor_over(bytes, out->order);
	struct build_ids_feature feature;
	struct build_id_entry entry;
	if (!layout_decode(build_ids_feature_layout, NULL, &c, &feature) || !feature.objects.count)
		return false;
	for (struct list_items it = list_items(&feature.objects, build_id_entry_layout, NULL);
	     list_next(&it, &entry);) {
		entry.record_type = RECORD_HEADER_BUILD_ID;
		entry.size = ALIGN_UP(MIN(entry.size, BUILD_ID_ENTRY_MAX_SIZE), 8);
		layout_encode(build_id_entry_layout, NULL, &entry, out);
	}
	return true;
}

// The features that gain entries only grow, so their size tells whether they have changed.
static uint64_t fingerprint(const struct writer *writer, unsigned bit)
{
	struct span bytes = buffer_span(&writer->recording->features[bit].bytes);
	if (bit == FEATURE_BUILD_ID || bit == FEATURE_BPF_PROG_INFO || bit == FEATURE_BPF_BTF)
		return bytes.size + 1;
	return checksum_of(bytes) | 1;
}

// Only its length tells which parts CPU_TOPOLOGY has, so perf takes padding for one that it lacks.
static bool topology_bears_padding(const struct recording *recording)
{
	struct cpu_topology_feature topology;
	return recording->features[FEATURE_CPU_TOPOLOGY].bytes.size % 8 == 0 ||
	       (feature_decode(recording, FEATURE_CPU_TOPOLOGY, &topology) && topology.dies.count);
}

// perf stops at a feature record that it does not know or cannot parse, and at an index into a
// file.
static bool perf_takes_feature(const struct recording *recording, unsigned bit)
{
	return bit && bit < FEATURE_FIRST_UNPORTABLE && bit != FEATURE_AUXTRACE &&
	       feature_layout(recording, bit) != hiperf_command_line_feature_layout &&
	       (bit != FEATURE_CPU_TOPOLOGY || topology_bears_padding(recording));
}

struct pdata_error *pipe_form_put_feature(struct writer *writer, unsigned bit, struct span bytes)
{
	struct buffer *out = &writer->pending;
	bool is_pipe = writer->options.pipe;
	writer->streamed_features[bit] = fingerprint(writer, bit);
	if (is_pipe && bit == FEATURE_TRACING_DATA)
		return put_tracing_data(out, bytes);
	if (is_pipe && bit == FEATURE_BUILD_ID && put_build_ids(out, bytes))
		return NULL;
	if (is_pipe && perf_takes_feature(writer->recording, bit) &&
	    bytes.size <= RECORD_MAX_SIZE - 32)
		return record_encode(out, RECORD_HEADER_FEATURE, 0,
				     &(struct feature_record){.feature = bit, .data = bytes}, NULL,
				     NULL);
	chunk_put(out, CHUNK_FEATURE, bit, bytes);
	return NULL;
}

struct pdata_error *pipe_form_put_section(struct writer *writer, const struct section *section)
{
	uintptr_t key = (uintptr_t)section->bytes.data;
	if (section->kind == SECTION_CHECKSUMS || table_find(&writer->streamed_sections, key))
		return NULL;
	TRY(table_set(&writer->streamed_sections, key, true));
	// The objects are the bulk. A live stream keeps them plain, where damage costs the least.
	if (!writer->compressor || writer->options.live || section->kind != SECTION_OBJECT) {
		chunk_put(&writer->pending, CHUNK_SECTION, section->kind, section->bytes);
		return NULL;
	}
	AUTO(buffer_deinit) struct buffer chunks = {.order = writer->pending.order};
	chunk_put(&chunks, CHUNK_SECTION, section->kind, section->bytes);
	TRY(buffer_check(&chunks));
	TRY(compressor_put(writer->compressor, buffer_span(&chunks), &writer->pending));
	return compressor_flush(writer->compressor, &writer->pending);
}

struct pdata_error *pipe_form_put_description(struct writer *writer)
{
	const struct recording *recording = writer->recording;
	uint32_t attr_size = MAX(ALIGN_UP(recording_attr_size(recording), 8),
				 writer->options.pipe_attr_size ?: USUAL_ATTR_SIZE);
	while (writer->options.pipe && writer->events_written < recording->events.count)
		TRY(put_event(&writer->pending, recording->events.items[writer->events_written++],
			      attr_size));
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		const struct feature *feature = &recording->features[bit];
		if (feature->present && writer->streamed_features[bit] != fingerprint(writer, bit))
			TRY(pipe_form_put_feature(writer, bit, buffer_span(&feature->bytes)));
	}
	vector_for_each(section, &recording->sections)
		TRY(pipe_form_put_section(writer, section));
	return NULL;
}

static struct pdata_error *put_event_types(struct buffer *out, struct span table)
{
	for (size_t at = 0; table.size - at >= OLD_EVENT_TYPE_SIZE; at += OLD_EVENT_TYPE_SIZE) {
		size_t start = record_begin(out, RECORD_HEADER_EVENT_TYPE, 0);
		buffer_put(out, table.data + at, OLD_EVENT_TYPE_SIZE);
		TRY(record_end(out, start));
	}
	return NULL;
}

struct pdata_error *pipe_form_begin(struct writer *writer)
{
	buffer_put_uint(&writer->pending, sizeof(uint64_t), FILE_MAGIC);
	buffer_put_uint(&writer->pending, sizeof(uint64_t), PIPE_HEADER_SIZE);
	if (writer->marked)
		chunk_put(&writer->pending, CHUNK_MARKER, 0, span_of(NULL, 0));
	TRY(pipe_form_put_description(writer));
	// perf ends the features with an empty one past its last, a number that differs by release
	// and that another release warns of or stops at. None needs it.
	return put_event_types(&writer->pending, writer->recording->event_types);
}

struct pdata_error *pipe_form_put_end(struct writer *writer)
{
	struct part_checksum all = {
		.part = PART_RECORDS,
		.size = writer->written,
		.checksum = checksum_value(writer->records_checksum),
	};
	AUTO(buffer_deinit) struct buffer section = {0};
	TRY(checksums_encode(&all, 1, &section));
	chunk_put(&writer->pending, CHUNK_END, SECTION_CHECKSUMS, buffer_span(&section));
	return NULL;
}
