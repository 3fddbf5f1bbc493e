// Records that carry what a finished file has in its header: events, features and sections.
#include "format/limits.h"
#include "format/sections/checksums.h"
#include "format/sections/chunk.h"
#include "readers/container/internal.h"
#include "readers/tracing_data.h"

enum {
	SIMPLEPERF_SPLIT = 32772,
	SIMPLEPERF_SPLIT_END = 32773,
	SIMPLEPERF_TRACING_DATA = 32777,
};

struct pdata_error *carriers_name_events(struct reader *reader)
{
	if (reader->in_prelude)
		return NULL;
	TRY(recording_apply_features(&reader->recording));
	return tracing_data_name_events(&reader->recording);
}

static struct pdata_error *take_feature(struct reader *reader, uint64_t bit, struct span bytes,
					uint64_t offset)
{
	if (bit >= FEATURE_BITS)
		return error_new(ERROR_FORMAT, "a record carries a feature past the last");
	if (reader->from_table[bit])
		return NULL;
	TRY(features_charge(reader, bytes.size));
	TRY(recording_merge_feature(&reader->recording, bit, bytes));
	reader->recording.features[bit].offset = offset;
	// Merging has checked the entries of the first two, and hiperf's CMDLINE is known only
	// later.
	if (bit != FEATURE_BPF_PROG_INFO && bit != FEATURE_BPF_BTF && bit != FEATURE_BUILD_ID &&
	    bit != FEATURE_CMDLINE)
		TRY(features_check(reader, bit));
	bool names = bit == FEATURE_EVENT_DESC || bit == FEATURE_GROUP_DESC ||
		     bit == FEATURE_TRACING_DATA;
	return names ? carriers_name_events(reader) : NULL;
}

static struct pdata_error *take_chunk(struct reader *reader, const struct record *record)
{
	struct assembly *assembly = &reader->chunks;
	struct chunk chunk;
	if (!chunk_decode(record, &chunk))
		return error_new(ERROR_FORMAT, "one of pdata's chunks is cut short");
	reader->container.has_marker |= chunk.content == CHUNK_MARKER && reader->container.pipe;
	reader->saw_end |= chunk.content == CHUNK_END;
	bool is_section =
		chunk.content == CHUNK_SECTION || (chunk.content == CHUNK_END && chunk.total_size);
	if (!reader->takes_description || chunk.version != PDATA_FORMAT_VERSION ||
	    (!is_section && chunk.content != CHUNK_FEATURE))
		return NULL;

	if (!chunk.piece_offset) {
		if (assembly->open)
			TRY(reader_fault(reader, record->offset,
					 "the chunks before this lack their end"));
		assembly->bytes.size = 0;
		assembly->content = chunk.content;
		assembly->kind = chunk.kind;
	} else if (!assembly->open || chunk.piece_offset != assembly->bytes.size ||
		   chunk.content != assembly->content || chunk.kind != assembly->kind) {
		assembly->open = false;
		return error_new(ERROR_FORMAT, "one of pdata's chunks lacks those before it");
	}
	TRY(features_charge(reader, chunk.piece.size));
	buffer_put_span(&assembly->bytes, chunk.piece);
	TRY(buffer_check(&assembly->bytes));
	assembly->open = assembly->bytes.size < chunk.total_size;
	if (assembly->open)
		return NULL;

	struct span whole = buffer_span(&assembly->bytes);
	if (!checksum_matches(whole, chunk.checksum))
		return error_new(ERROR_FORMAT,
				 "a section or feature in chunks does not match its checksum");
	if (is_section)
		return recording_add_section(&reader->recording, chunk.kind, whole);
	reader->metadata_size -= whole.size;
	return take_feature(reader, chunk.kind, whole, record->offset);
}

static struct pdata_error *take_counted_tracing_data(struct reader *reader, struct span body,
						     uint64_t offset)
{
	struct cursor c = cursor_over(body, reader->recording.order);
	uint32_t size = cursor_u32(&c);
	struct span data = span_slice(cursor_rest(&c), 0, size);
	return data.size ? take_feature(reader, FEATURE_TRACING_DATA, data, offset) : NULL;
}

// The pieces make one record, header and all.
static struct pdata_error *take_split(struct reader *reader, const struct record *record)
{
	struct buffer *pieces = &reader->split;
	if (record->type == SIMPLEPERF_SPLIT) {
		buffer_put_span(pieces, span_slice(record_body(record), 0, MIB(64) - pieces->size));
		return buffer_check(pieces);
	}
	struct cursor c = cursor_over(buffer_span(pieces), reader->recording.order);
	pieces->size = 0;
	if (cursor_u32(&c) != SIMPLEPERF_TRACING_DATA || !cursor_take(&c, 2, sizeof(uint16_t)))
		return NULL;
	return take_counted_tracing_data(reader, cursor_rest(&c), record->offset);
}

static struct pdata_error *take_event_type(struct reader *reader, const struct record *record)
{
	struct buffer *types = &reader->event_types;
	if (types->size / OLD_EVENT_TYPE_SIZE >= LIMIT_OLD_EVENT_TYPES)
		return NULL;
	struct span entry = span_slice(record_body(record), 0, OLD_EVENT_TYPE_SIZE);
	buffer_put_span(types, entry);
	buffer_fill(types, 0, OLD_EVENT_TYPE_SIZE - entry.size);
	reader->recording.event_types = buffer_span(types);
	return buffer_check(types);
}

static struct pdata_error *take_update(struct reader *reader,
				       const struct event_update_record *update)
{
	struct event *event = recording_event_by_id(&reader->recording, update->id);
	if (!event || event->named || update->subtype != EVENT_UPDATE_NAME)
		return NULL;
	return recording_name_event(&reader->recording, event, update->name);
}

static struct pdata_error *take_decoded(struct reader *reader, const struct record *record)
{
	union {
		struct attr_record attr;
		struct feature_record feature;
		struct event_update_record update;
		struct build_id_record build_id;
	} value;
	struct pdata_error *error = record_decode(&reader->recording, record, &value, NULL);
	if (error)
		return reader_tolerate(reader, record->offset, error);
	switch (record->type) {
	case RECORD_HEADER_ATTR:
		TRY(features_charge(reader, record->bytes.size));
		return recording_add_stored_event(&reader->recording, value.attr.attr.bytes,
						  value.attr.ids);
	case RECORD_HEADER_FEATURE:
		// An empty one ends the features, unless it is of the oldest, which may be only
		// flags.
		if (!value.feature.data.size && value.feature.feature > FEATURE_CACHE)
			return NULL;
		return take_feature(reader, value.feature.feature, value.feature.data,
				    record->offset);
	case RECORD_HEADER_BUILD_ID:
		return take_feature(reader, FEATURE_BUILD_ID, record->bytes, record->offset);
	default:
		return take_update(reader, &value.update);
	}
}

static struct pdata_error *take(struct reader *reader, const struct record *record)
{
	switch (record->type) {
	case RECORD_HEADER_ATTR:
		return reader->takes_events ? take_decoded(reader, record) : NULL;
	case RECORD_HEADER_FEATURE:
	case RECORD_HEADER_BUILD_ID:
	case RECORD_EVENT_UPDATE:
		return reader->takes_description ? take_decoded(reader, record) : NULL;
	case RECORD_HEADER_EVENT_TYPE:
		if (record_is_chunk(record))
			return take_chunk(reader, record);
		return reader->container.pipe ? take_event_type(reader, record) : NULL;
	case RECORD_HEADER_TRACING_DATA:
		if (record->payload.size)
			return take_feature(reader, FEATURE_TRACING_DATA, record->payload,
					    record->offset);
		return take_counted_tracing_data(reader, record_body(record), record->offset);
	case SIMPLEPERF_TRACING_DATA:
		return take_counted_tracing_data(reader, record_body(record), record->offset);
	case SIMPLEPERF_SPLIT:
	case SIMPLEPERF_SPLIT_END:
		return take_split(reader, record);
	default:
		return NULL;
	}
}

struct pdata_error *carriers_take(struct reader *reader, const struct record *record)
{
	return reader_fault_from(reader, record->offset, take(reader, record));
}
