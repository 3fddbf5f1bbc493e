// Finds where records start and end, and finds them again after damage.
#include <inttypes.h>

#include "format/limits.h"
#include "readers/container/internal.h"

enum {
	LOOKAHEAD = 4, // Records.
	TRACING_RECORD_SIZE = 16,
	PADDING_SIZE = 8,
	GROWTH_SIZE = 64, // What a newer writer may have added to a record.
};

// perf from 6.16 puts the size of all that one flush compressed into the first of the records that
// hold it, where more than 16 bits wrap around. That record is really as long as can be, or as the
// whole flush.
static size_t unwrapped_size(struct span start, enum byte_order order, size_t stored)
{
	if (start.size < COMPRESSED2_HEAD_SIZE)
		return stored;
	uint64_t data_size = load_u64(start.data + RECORD_HEADER_SIZE, order);
	uint64_t size = COMPRESSED2_HEAD_SIZE + data_size, padded = ALIGN_UP(size, 8);
	bool has_wrapped =
		data_size <= UINT32_MAX && padded > RECORD_MAX_SIZE && (uint16_t)padded == stored;
	return has_wrapped ? MIN(size, RECORD_MAX_SIZE) : stored;
}

// The record `skip` bytes ahead, whose header is in the window.
static struct record record_ahead(const struct reader *reader, size_t skip)
{
	struct span ahead = span_slice(window_ahead(&reader->window), skip, SIZE_MAX);
	struct record record = record_at(ahead.data, reader->recording.order);
	if (record.type == RECORD_COMPRESSED2)
		record.bytes.size =
			unwrapped_size(ahead, reader->recording.order, record.bytes.size);
	return record;
}

// Its header, if there is one.
static struct pdata_error *peek_header(struct reader *reader, size_t skip, struct record *ret,
				       bool *found)
{
	TRY(window_fill(&reader->window, skip + RECORD_HEADER_SIZE));
	struct span ahead = window_ahead(&reader->window);
	*found = ahead.size >= skip + RECORD_HEADER_SIZE;
	if (!*found)
		return NULL;
	if (record_ahead(reader, skip).type == RECORD_COMPRESSED2)
		TRY(window_fill(&reader->window, skip + COMPRESSED2_HEAD_SIZE));
	*ret = record_ahead(reader, skip);
	return NULL;
}

static bool is_sane(const struct record *header)
{
	return header->type && header->bytes.size >= RECORD_HEADER_SIZE;
}

// A type that we do not know is a record only if known ones, or the end, follow it.
static struct pdata_error *is_believable(struct reader *reader, size_t skip, bool *ret)
{
	for (int i = 0; i <= LOOKAHEAD; i++) {
		struct record header;
		bool found;
		TRY(peek_header(reader, skip, &header, &found));
		*ret = found ? is_sane(&header) : window_ahead(&reader->window).size >= skip;
		if (!found || !*ret || record_type_name(header.type))
			return NULL;
		skip += header.bytes.size;
	}
	return NULL;
}

static uint64_t payload_size(const struct record *record, enum byte_order order)
{
	struct cursor c = cursor_over(record_body(record), order);
	if (record->type == RECORD_AUXTRACE)
		return cursor_u64(&c);
	// Old simpleperf has the data inside the record.
	if (record->type == RECORD_HEADER_TRACING_DATA && record->bytes.size <= TRACING_RECORD_SIZE)
		return cursor_u32(&c);
	return 0;
}

// Whether the records go on for `size` more bytes, as far as can be told without reading them.
static bool has_room(const struct window *window, uint64_t size)
{
	uint64_t end =
		window->source->is_stream ? window->end : MIN(window->end, window->source->size);
	return range_fits(window_offset(window), size, end);
}

// Bring the record ahead into the window with its payload. Its size is 0 if it is not all there.
static struct pdata_error *frame(struct reader *reader, size_t size, struct record *ret)
{
	struct window *window = &reader->window;
	enum byte_order order = reader->recording.order;
	*ret = (struct record){0};
	TRY(window_fill(window, size));
	if (window_ahead(window).size < size)
		return NULL;
	struct record record = record_ahead(reader, 0);
	uint64_t payload = payload_size(&record, order);
	if (payload > LIMIT_PAYLOAD_SIZE || !has_room(window, size + payload))
		return NULL;
	TRY(window_fill(window, size + payload));
	if (window_ahead(window).size < size + payload)
		return NULL;
	*ret = record_ahead(reader, 0);
	ret->payload = span_slice(window_ahead(window), size, payload);
	ret->offset = window_offset(window);
	return NULL;
}

// Whether the fields of a known type use up the record, but for `slack` bytes.
static bool fits(const struct recording *recording, const struct record *record, size_t slack)
{
	struct record_parts parts;
	AUTO(error_guard) struct pdata_error *error = record_split(recording, record, &parts);
	struct cursor c = cursor_over(parts.body, recording->order);
	union any_value value;
	return !error &&
	       layout_decode(record_type_layout(record->type), &parts.scope, &c, &value) &&
	       cursor_left(&c) <= slack && (record->misc & MISC_MODE_MASK) <= MODE_GUEST_USER;
}

struct pdata_error *framing_is_certain(struct reader *reader, bool *ret)
{
	struct record record, next;
	bool found;
	*ret = false;
	TRY(peek_header(reader, 0, &record, &found));
	if (!found || !is_sane(&record) || !record_type_name(record.type))
		return NULL;
	TRY(frame(reader, record.bytes.size, &record));
	if (!record.bytes.size || !fits(&reader->recording, &record, PADDING_SIZE))
		return NULL;

	size_t skip = record.bytes.size + record.payload.size;
	// A sample that fits is evidence enough; other types have few constraints.
	int needed = record.type == RECORD_SAMPLE ? 1 : 2;
	for (int i = 0; i < needed; i++, skip += next.bytes.size) {
		TRY(peek_header(reader, skip, &next, &found));
		if (!found)
			break;
		if (!is_sane(&next) || !record_type_name(next.type))
			return NULL;
		if (next.type == RECORD_AUXTRACE)
			break;
	}
	*ret = true;
	return NULL;
}

static struct pdata_error *skip_damage(struct reader *reader)
{
	struct window *window = &reader->window;
	uint64_t start = window_offset(window);
	bool found = false;
	while (!found && window_ahead(window).size) {
		window->used++;
		TRY(framing_is_certain(reader, &found));
	}
	// What follows may refer to compressed data that was in the gap.
	if (reader->inflater.zstd && found)
		inflater_reset(&reader->inflater, true);
	return reader_fault(reader, start, "%" PRIu64 " bytes %s are not records",
			    window_offset(window) - start,
			    found ? "among the records" : "at the end of the records");
}

static struct pdata_error *skip_cut_record(struct reader *reader)
{
	struct window *window = &reader->window;
	uint64_t start = window_offset(window);
	while (window_ahead(window).size) {
		window->used = window->bytes.size;
		TRY(window_fill(window, 1));
	}
	return reader_fault(reader, start, "the last record is cut short");
}

// The size of the payload ahead if it is all there but past the limit, or else 0. A stream cannot
// show that it is there.
static uint64_t large_payload(const struct reader *reader, size_t size)
{
	const struct window *window = &reader->window;
	if (window->source->is_stream || window_ahead(window).size < size)
		return 0;
	struct record record = record_ahead(reader, 0);
	uint64_t payload = payload_size(&record, reader->recording.order);
	if (payload <= LIMIT_PAYLOAD_SIZE || !has_room(window, add_saturating(size, payload)))
		return 0;
	return payload;
}

static struct pdata_error *skip_large_record(struct reader *reader, size_t size, uint64_t payload)
{
	struct window *window = &reader->window;
	uint64_t start = window_offset(window);
	window_seek(window, window->source, start + size + payload, window->end);
	return reader_fault(reader, start,
			    "a record's %" PRIu64 " bytes of trace are past the limit of %zu MiB",
			    payload, LIMIT_PAYLOAD_SIZE / MIB(1));
}

// A damaged size would swallow the records behind it. So where damage follows a record, its own
// fields must vouch for its size.
static struct pdata_error *size_is_credible(struct reader *reader, const struct record *header,
					    bool *ret)
{
	size_t size = header->bytes.size;
	// Do not wait for the next record of a live stream.
	bool would_wait = reader->window.source->is_stream && reader->container.pipe &&
			  window_ahead(&reader->window).size < size + RECORD_HEADER_SIZE;
	*ret = true;
	if (would_wait || !record_type_name(header->type) || header->type == RECORD_AUXTRACE ||
	    header->type == RECORD_HEADER_TRACING_DATA)
		return NULL;
	TRY(is_believable(reader, size, ret));
	struct span ahead = window_ahead(&reader->window);
	if (*ret || ahead.size < size) {
		*ret = true;
		return NULL;
	}
	struct record record = record_ahead(reader, 0);
	*ret = !record_layout(&reader->recording, &record) ||
	       fits(&reader->recording, &record, GROWTH_SIZE);
	return NULL;
}

struct pdata_error *framing_next(struct reader *reader)
{
	struct record *record = &reader->record;
	for (;;) {
		struct record header = {0};
		bool found, believable;
		*record = (struct record){0};
		TRY(peek_header(reader, 0, &header, &found));
		if (!found)
			return window_ahead(&reader->window).size ? skip_cut_record(reader) : NULL;
		TRY(is_believable(reader, 0, &believable));
		if (believable)
			TRY(size_is_credible(reader, &header, &believable));
		if (believable)
			TRY(frame(reader, header.bytes.size, record));
		if (record->bytes.size) {
			reader->window.used += record->bytes.size + record->payload.size;
			return NULL;
		}
		uint64_t payload = believable ? large_payload(reader, header.bytes.size) : 0;
		if (payload) {
			TRY(skip_large_record(reader, header.bytes.size, payload));
			continue;
		}
		// Stack copies can hold what looks like a record, so do not search a cut one.
		if (believable && (reader->is_cut || reader->next_part))
			return skip_cut_record(reader);
		TRY(skip_damage(reader));
	}
}
