// The records inside compressed ones, which together are one zstd stream.
#include "readers/container/internal.h"

#define INFLATE_SIZE KIB(128)

void inflater_reset(struct inflater *inflater, bool broken)
{
	unwrapper_destroy(inflater->zstd);
	error_destroy(inflater->damage);
	buffer_deinit(&inflater->bytes);
	*inflater = (struct inflater){.broken = broken};
}

static struct span compressed_data(const struct record *record, enum byte_order order)
{
	if (record->type == RECORD_COMPRESSED)
		return record_body(record);
	struct cursor c = cursor_over(record_body(record), order);
	uint64_t size = cursor_u64(&c);
	struct span rest = cursor_rest(&c);
	// Where perf did not pad a record, it did not set this size either.
	return size <= rest.size && rest.size - size < 8 ? span_slice(rest, 0, size) : rest;
}

static struct pdata_error *give_up(struct reader *reader, struct pdata_error *cause)
{
	uint64_t offset = reader->inflater.offset;
	inflater_reset(&reader->inflater, true);
	return reader_fault_from(
		reader, offset,
		error_prefix(cause, "the compressed records are lost up to the next zstd frame"));
}

struct pdata_error *inflater_start(struct reader *reader, const struct record *record)
{
	struct inflater *inflater = &reader->inflater;
	struct span data = compressed_data(record, reader->recording.order);
	const char *wrapper = wrapper_name(data);
	bool starts_frame = wrapper && strcmp(wrapper, "zstd") == 0;
	if (!data.size || (inflater->broken && !starts_frame))
		return NULL;
	inflater->offset = record->offset;
	if (!inflater->zstd)
		TRY(unwrapper_create(span_of_string("\x28\xb5\x2f\xfd"), &inflater->zstd));
	inflater->input = data;
	inflater->active = true;
	inflater->broken = false;
	return NULL;
}

struct pdata_error *inflater_next(struct reader *reader)
{
	struct inflater *inflater = &reader->inflater;
	struct buffer *bytes = &inflater->bytes;
	for (;;) {
		size_t left = bytes->size - inflater->used;
		if (likely(left >= RECORD_HEADER_SIZE)) {
			struct record record =
				record_at(bytes->data + inflater->used, reader->recording.order);
			if (unlikely(record.bytes.size < RECORD_HEADER_SIZE || !record.type))
				return give_up(reader,
					       error_new(ERROR_FORMAT, "they hold something else"));
			if (likely(record.bytes.size <= left)) {
				record.compressed = true;
				record.offset = inflater->offset;
				reader->record = record;
				inflater->used += record.bytes.size;
				return NULL;
			}
		}
		if (inflater->damage)
			return give_up(reader, HAND_OVER(inflater->damage));
		buffer_drop_front(bytes, inflater->used);
		inflater->used = 0;
		inflater->damage =
			unwrapper_run(inflater->zstd, &inflater->input, INFLATE_SIZE, bytes);
		if (bytes->size == left && !inflater->damage) {
			inflater->active = false;
			return NULL;
		}
	}
}
