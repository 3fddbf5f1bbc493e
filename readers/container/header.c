// The header, and the events and the extent of the records that it points to.
#include <inttypes.h>

#include "format/limits.h"
#include "format/sections/chunk.h"
#include "readers/container/internal.h"

enum {
	SNIFF_SIZE = 512,
};

static bool find_order(struct span start, enum byte_order *ret)
{
	if (start.size < sizeof(uint64_t))
		return false;
	if (span_starts_with(start, span_of_string(FILE_OLD_MAGIC))) {
		bool is_big = start.size >= PIPE_HEADER_SIZE &&
			      load_u64(start.data + 8, ORDER_BIG) <= UINT16_MAX;
		*ret = is_big ? ORDER_BIG : ORDER_LITTLE;
		return true;
	}
	*ret = load_u64(start.data, ORDER_BIG) == FILE_MAGIC ? ORDER_BIG : ORDER_LITTLE;
	return load_u64(start.data, *ret) == FILE_MAGIC;
}

static struct pdata_error *decode_header(struct reader *reader)
{
	struct window *window = &reader->window;
	struct recording *recording = &reader->recording;
	TRY(window_fill(window, PIPE_HEADER_SIZE));
	if (!find_order(window_ahead(window), &recording->order)) {
		TRY(window_fill(window, SNIFF_SIZE));
		return foreign_describe(&reader->main,
					span_slice(window_ahead(window), 0, SNIFF_SIZE));
	}

	struct cursor c = cursor_over(span_slice(window_ahead(window), 8, 8), recording->order);
	uint64_t size = cursor_u64(&c);
	if (!c.overrun && size != PIPE_HEADER_SIZE && size < FILE_HEADER_SIZE_WITHOUT_FEATURES)
		return error_new(ERROR_FORMAT,
				 "%s: offset 0x8: the header claims to be %" PRIu64 " bytes",
				 recording->name, size);
	if (size != PIPE_HEADER_SIZE)
		size = size < FILE_HEADER_SIZE ? FILE_HEADER_SIZE_WITHOUT_FEATURES
					       : FILE_HEADER_SIZE;
	TRY(window_fill(window, size));
	struct span stored = span_slice(window_ahead(window), 0, size);
	if (stored.size < size)
		return error_new(ERROR_FORMAT, "%s ends inside its header, after %zu bytes",
				 recording->name, stored.size);
	stored.data = arena_copy(&recording->arena, stored);
	c = cursor_over(stored, recording->order);
	if (!stored.data || !layout_decode(file_header_layout, NULL, &c, &reader->container.header))
		return error_no_memory();
	reader->container.pipe = size == PIPE_HEADER_SIZE;
	return NULL;
}

// An entry is an attr, perhaps padding, and the extent of its ids.
static struct pdata_error *read_event(struct reader *reader, struct span entry, uint64_t offset)
{
	enum byte_order order = reader->recording.order;
	size_t room = entry.size - EXTENT_SIZE;
	uint32_t size = load_u32(entry.data + sizeof(uint32_t), order);
	uint64_t ids_offset = load_u64(entry.data + room, order);
	uint64_t ids_size = load_u64(entry.data + room + sizeof(uint64_t), order);

	AUTO(buffer_deinit) struct buffer ids = {.order = order};
	if (range_fits(ids_offset, ids_size, reader->main.size))
		TRY(features_load(reader, ids_offset, ids_size, &ids));
	else if (ids_size)
		TRY(reader_fault(reader, offset + room,
				 "the ids of one of the attrs lie outside the file"));
	entry.size = size >= ATTR_SIZE_SMALLEST && size <= room ? size : room;
	return error_prefix(recording_add_stored_event(&reader->recording, entry,
						       list_of_buffer(&ids, ids.size / 8)),
			    "%s: offset %#" PRIx64 " in the attrs", reader->main.name, offset);
}

static struct pdata_error *read_events(struct reader *reader)
{
	const struct file_header *header = &reader->container.header;
	uint64_t stride = header->attr_stride;
	if (header->attrs_size &&
	    (stride < ATTR_SIZE_SMALLEST + EXTENT_SIZE || stride > header->attrs_size ||
	     !range_fits(header->attrs_offset, header->attrs_size, reader->main.size)))
		return error_new(ERROR_FORMAT,
				 "%s: the header puts %" PRIu64 " bytes of attrs, %" PRIu64
				 " to each, at offset %#" PRIx64 " of a file of %" PRIu64
				 " bytes; without them no record can be read",
				 reader->main.name, header->attrs_size, stride,
				 header->attrs_offset, reader->main.size);
	AUTO(buffer_deinit) struct buffer attrs = {0};
	TRY(features_load(reader, header->attrs_offset, header->attrs_size, &attrs));
	for (size_t at = 0; attrs.size && attrs.size - at >= stride; at += stride)
		TRY(read_event(reader, span_of(attrs.data + at, stride),
			       header->attrs_offset + at));

	if (!header->event_types_size)
		return NULL;
	if (!range_fits(header->event_types_offset, header->event_types_size, reader->main.size))
		return reader_fault(reader, 0, "the header puts the event types outside the file");
	TRY(features_load(reader, header->event_types_offset, header->event_types_size,
			  &reader->event_types));
	reader->recording.event_types = buffer_span(&reader->event_types);
	return NULL;
}

static struct pdata_error *find_marker(struct reader *reader)
{
	struct window *window = &reader->window;
	TRY(window_fill(window, RECORD_HEADER_SIZE));
	if (window_ahead(window).size < RECORD_HEADER_SIZE)
		return NULL;
	struct record first = record_at(window_ahead(window).data, reader->recording.order);
	struct chunk chunk;
	reader->container.has_marker = first.bytes.size >= RECORD_HEADER_SIZE &&
				       first.bytes.size <= window_ahead(window).size &&
				       chunk_decode(&first, &chunk) &&
				       chunk.content == CHUNK_MARKER;
	return NULL;
}

static struct pdata_error *read_file(struct reader *reader)
{
	struct container *container = &reader->container;
	const struct file_header *header = &container->header;
	uint64_t file_size = container->size = reader->main.size;
	TRY(read_events(reader));
	reader->data_start = MIN(header->data_offset, file_size);
	reader->data_end = MIN(add_saturating(header->data_offset, header->data_size), file_size);
	window_seek(&reader->window, &reader->main, reader->data_start, file_size);
	TRY(find_marker(reader));

	TRY(features_read(reader));
	if (!container->has_tail && !container->unfinished)
		TRY(tail_recover(reader));
	if (container->has_marker && !container->has_tail && !container->unfinished)
		TRY(reader_fault(reader, file_size,
				 "pdata's sections, which should end the file, are missing"));
	return NULL;
}

struct pdata_error *header_read(struct reader *reader, bool rewindable)
{
	struct container *container = &reader->container;
	window_seek(&reader->window, &reader->main, 0, UINT64_MAX);
	TRY(decode_header(reader));
	container->wrapper = reader->main.wrapper;
	if (rewindable || !container->pipe)
		TRY(source_spool(&reader->main, buffer_span(&reader->window.bytes)));
	if (container->pipe) {
		container->size = reader->main.is_stream ? 0 : reader->main.size;
		reader->data_start = PIPE_HEADER_SIZE;
		reader->data_end = UINT64_MAX;
		reader->is_cut = true;
	} else {
		TRY(source_drain(&reader->main));
		TRY(read_file(reader));
	}
	reader->takes_events = !reader->recording.events.count;
	reader->takes_description = container->pipe || container->unfinished ||
				    (container->has_marker && !container->has_tail);
	window_seek(&reader->window, &reader->main, reader->data_start, reader->data_end);
	return NULL;
}
