// The parts of a file around its records:
//
//	header | ids | attrs | records | feature table | features | BPF_BTF | pdata's tail
#include "format/sections/chunk.h"
#include "writers/output_file.h"
#include "writers/writer_state.h"

enum {
	PART_CHECKSUM_SIZE = 32,
};

static struct pdata_error *note_part(struct writer *writer, enum file_part part, unsigned feature,
				     uint64_t offset, struct span bytes)
{
	struct part_checksum noted = {
		.part = part,
		.feature = feature,
		.offset = offset,
		.size = bytes.size,
		.checksum = checksum_of(bytes),
	};
	return vector_append(&writer->parts, noted);
}

static void put_extent(struct buffer *out, uint64_t offset, uint64_t size)
{
	layout_encode(extent_layout, NULL, &(struct extent){.offset = offset, .size = size}, out);
}

// Append the ids, the attrs and any old event types to `out`, which goes at `base` in the file.
static struct pdata_error *put_events(struct writer *writer, uint64_t base, struct buffer *out)
{
	const struct recording *recording = writer->recording;
	struct file_header *header = &writer->header;
	size_t start = out->size;
	vector_for_each(event, &recording->events)
		buffer_put_span(out, (*event)->ids.bytes);

	uint32_t attr_size = recording_attr_size(recording);
	uint64_t ids_offset = base + start;
	header->attr_stride = attr_size + EXTENT_SIZE;
	header->attrs_offset = base + out->size;
	header->attrs_size = recording->events.count * header->attr_stride;
	vector_for_each(each, &recording->events) {
		const struct event *event = *each;
		if (event->attr_bytes.size == attr_size)
			buffer_put_span(out, event->attr_bytes);
		else
			event_put_attr(event, attr_size, out);
		put_extent(out, ids_offset, event->ids.bytes.size);
		ids_offset += event->ids.bytes.size;
	}
	header->event_types_offset = recording->event_types.size ? base + out->size : 0;
	header->event_types_size = recording->event_types.size;
	buffer_put_span(out, recording->event_types);

	writer->events_written = recording->events.count;
	TRY(buffer_check(out));
	return note_part(writer, PART_ATTRS, 0, base + start,
			 span_slice(buffer_span(out), start, out->size));
}

static struct pdata_error *encode_header(struct writer *writer, const uint64_t bits[4],
					 struct buffer *out)
{
	struct file_header header = writer->header;
	header.feature_bits = list_of_words(bits, FEATURE_BITS / 64);
	layout_encode(file_header_layout, NULL, &header, out);
	return buffer_check(out);
}

static const uint64_t no_features[FEATURE_BITS / 64];

struct pdata_error *file_form_begin(struct writer *writer)
{
	AUTO(buffer_deinit) struct buffer events = {.order = writer->recording->order};
	AUTO(buffer_deinit) struct buffer head = {.order = writer->recording->order};
	writer->header = (struct file_header){.magic = FILE_MAGIC, .size = FILE_HEADER_SIZE};
	TRY(put_events(writer, FILE_HEADER_SIZE, &events));
	writer->written = writer->header.data_offset = FILE_HEADER_SIZE + events.size;
	TRY(encode_header(writer, no_features, &head));
	buffer_put_span(&head, buffer_span(&events));
	TRY(buffer_check(&head));
	TRY(write_all(writer->fd, writer->name, buffer_span(&head)));

	if (writer->marked)
		chunk_put(&writer->pending, CHUNK_MARKER, 0, span_of(NULL, 0));
	return writer->options.live ? pipe_form_put_description(writer) : NULL;
}

struct pdata_error *file_form_update_header(struct writer *writer)
{
	AUTO(buffer_deinit) struct buffer header = {.order = writer->recording->order};
	writer->header.data_size = writer->written - writer->header.data_offset;
	TRY(encode_header(writer, no_features, &header));
	return write_all_at(writer->fd, writer->name, 0, buffer_span(&header));
}

// pdata's sections, their directory and the trailer.
struct tail {
	struct buffer bytes, directory;
};

static void tail_deinit(struct tail *tail)
{
	buffer_deinit(&tail->bytes);
	buffer_deinit(&tail->directory);
}

static struct pdata_error *tail_add(struct tail *tail, uint32_t kind, struct span bytes,
				    const struct writer_options *options)
{
	struct section_entry entry = {.kind = kind, .offset = tail->bytes.size, .size = bytes.size};
	if (options->section_level) {
		TRY(section_cache_compress(options->section_cache, bytes, options->section_level,
					   &tail->bytes));
		entry.flags = tail->bytes.size - entry.offset < bytes.size ? SECTION_COMPRESSED : 0;
	}
	if (!entry.flags) {
		tail->bytes.size = entry.offset;
		buffer_put_span(&tail->bytes, bytes);
	}
	entry.stored_size = tail->bytes.size - entry.offset;
	entry.checksum =
		checksum_of(span_slice(buffer_span(&tail->bytes), entry.offset, entry.stored_size));
	layout_encode(section_entry_layout, NULL, &entry, &tail->directory);
	TRY(buffer_check(&tail->bytes));
	return buffer_check(&tail->directory);
}

// The size that the tail will have once it is closed with this many checksums.
static uint64_t tail_final_size(const struct tail *tail, size_t parts)
{
	return tail->bytes.size + sizeof(uint32_t) + parts * PART_CHECKSUM_SIZE +
	       tail->directory.size + SECTION_ENTRY_SIZE + TAIL_TRAILER_SIZE;
}

static struct pdata_error *tail_close(struct tail *tail, const struct writer *writer)
{
	AUTO(buffer_deinit) struct buffer section = {0};
	struct tail_trailer trailer = {
		.tail_size = tail_final_size(tail, writer->parts.count),
		.section_count = tail->directory.size / SECTION_ENTRY_SIZE + 1,
		.version = PDATA_FORMAT_VERSION,
		.magic = span_of(PDATA_MAGIC, PDATA_MAGIC_SIZE),
	};
	TRY(checksums_encode(writer->parts.items, writer->parts.count, &section));
	TRY(tail_add(tail, SECTION_CHECKSUMS, buffer_span(&section), &(struct writer_options){0}));

	struct buffer *end = &tail->directory;
	layout_encode(tail_trailer_layout, NULL, &trailer, end);
	TRY(buffer_check(end));
	size_t covered = end->size - PDATA_MAGIC_SIZE - sizeof(trailer.checksum);
	store_u64(end->data + covered, checksum_of(span_of(end->data, covered)), ORDER_LITTLE);
	buffer_put_span(&tail->bytes, buffer_span(end));
	return buffer_check(&tail->bytes);
}

// Append the features to `out`, which goes at `base` in the file, and note where each is.
// BPF_BTF comes last, so that pdata's trailer ends the file and can be found without the header.
static struct pdata_error *put_features(struct writer *writer, uint64_t base, struct buffer *out,
					struct extent extents[FEATURE_BITS])
{
	for (unsigned i = 0; i <= FEATURE_BITS; i++) {
		unsigned bit = i < FEATURE_BITS ? i : FEATURE_BPF_BTF;
		const struct feature *feature = &writer->recording->features[bit];
		if (!feature->present || i == FEATURE_BPF_BTF)
			continue;
		extents[bit] =
			(struct extent){.offset = base + out->size, .size = feature->bytes.size};
		TRY(note_part(writer, PART_FEATURE, bit, base + out->size,
			      buffer_span(&feature->bytes)));
		buffer_put_span(out, buffer_span(&feature->bytes));
	}
	return buffer_check(out);
}

static struct pdata_error *begin_tail(struct writer *writer, struct tail *tail)
{
	struct recording *recording = writer->recording;
	if (recording->features[FEATURE_BPF_BTF].bytes.size < sizeof(uint32_t))
		TRY(feature_encode(recording, FEATURE_BPF_BTF, &(struct btf_feature){0}));
	vector_for_each(section, &recording->sections)
		if (section->kind != SECTION_CHECKSUMS)
			TRY(tail_add(tail, section->kind, section->bytes, &writer->options));
	struct part_checksum records = {
		.part = PART_RECORDS,
		.offset = writer->header.data_offset,
		.size = writer->header.data_size,
		.checksum = checksum_value(writer->records_checksum),
	};
	return vector_append(&writer->parts, records);
}

struct pdata_error *file_form_finish(struct writer *writer, bool with_tail)
{
	const struct recording *recording = writer->recording;
	AUTO(tail_deinit) struct tail tail = {0};
	AUTO(buffer_deinit) struct buffer header = {.order = recording->order};
	AUTO(buffer_deinit) struct buffer table = {.order = recording->order};
	AUTO(buffer_deinit) struct buffer body = {.order = recording->order};
	if (with_tail)
		TRY(begin_tail(writer, &tail));

	uint64_t bits[FEATURE_BITS / 64] = {0}, body_offset = writer->written;
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		if (recording->features[bit].present) {
			bits[bit / 64] |= BIT(bit % 64);
			body_offset += EXTENT_SIZE;
		}
	}
	// A pipe can announce an event late. All the attrs are then written again.
	if (writer->events_written != recording->events.count)
		TRY(put_events(writer, body_offset, &body));
	struct extent extents[FEATURE_BITS] = {0};
	TRY(put_features(writer, body_offset, &body, extents));
	if (with_tail) // The table and the header are the two parts still to come.
		extents[FEATURE_BPF_BTF].size += tail_final_size(&tail, writer->parts.count + 2);
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++)
		if (recording->features[bit].present)
			put_extent(&table, extents[bit].offset, extents[bit].size);
	TRY(buffer_check(&table));
	TRY(encode_header(writer, bits, &header));
	TRY(note_part(writer, PART_FEATURE_TABLE, 0, writer->written, buffer_span(&table)));
	TRY(note_part(writer, PART_HEADER, 0, 0, buffer_span(&header)));
	if (with_tail)
		TRY(tail_close(&tail, writer));

	const struct buffer *rest[] = {&table, &body, &tail.bytes};
	for (size_t i = 0; i < ARRAY_SIZE(rest); i++) {
		TRY(write_all(writer->fd, writer->name, buffer_span(rest[i])));
		writer->written += rest[i]->size;
	}
	return write_all_at(writer->fd, writer->name, 0, buffer_span(&header));
}
