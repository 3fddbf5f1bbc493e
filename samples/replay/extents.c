#include "samples/replay/extents.h"

#include <zstd.h>

#include "readers/file.h"

#define PLAIN_COPIES MIB(8) // Later ones are compressed.
#define COPIES_IN_MEMORY MIB(32)

static const char SCRATCH_NAME[] = "a temporary file";

void extents_init(struct extents *extents, struct reader *reader)
{
	*extents = (struct extents){
		.reader = reader,
		.recording = reader_recording(reader),
		.is_directory = reader_container(reader)->directory,
		.fd = -1,
	};
}

void extents_deinit(struct extents *extents)
{
	vector_deinit(&extents->list);
	buffer_deinit(&extents->open_copy);
	buffer_deinit(&extents->copies);
	if (extents->reader)
		fd_guard(&extents->fd);
}

static struct pdata_error *write_copies(struct extents *extents)
{
	if (extents->fd < 0 && !extents->has_no_file)
		TRY(error_forgive(file_open_scratch(&extents->fd)));
	extents->has_no_file = extents->fd < 0;
	if (extents->has_no_file)
		return NULL;
	TRY(file_append_scratch(extents->fd, buffer_span(&extents->copies)));
	extents->written += extents->copies.size;
	extents->copies.size = 0;
	return NULL;
}

struct pdata_error *extents_finish(struct extents *extents)
{
	struct span records = buffer_span(&extents->open_copy);
	if (!records.size)
		return NULL;
	uint8_t *copy = buffer_reserve(&extents->copies, records.size);
	if (!copy)
		return error_no_memory();

	size_t size = records.size;
	if (extents->written + extents->copies.size >= PLAIN_COPIES)
		size = ZSTD_compress(copy, records.size, records.data, records.size, -1);
	if (ZSTD_isError(size) || size >= records.size) {
		size = records.size;
		memcpy(copy, records.data, size);
	}
	struct record_extent *extent = vector_last(&extents->list);
	extent->copy_offset = extents->written + extents->copies.size;
	extent->copy_size = size;
	extents->copies.size += size;
	extents->open_copy.size = 0;
	return extents->copies.size >= COPIES_IN_MEMORY ? write_copies(extents) : NULL;
}

static bool continues(const struct extents *extents, const struct record *record, bool is_copied)
{
	if (!extents->list.count)
		return false;
	const struct record_extent *last = vector_last(&extents->list);
	if (last->size >= EXTENT_BYTES || is_copied != (extents->open_copy.size > 0))
		return false;
	return is_copied || record->offset == last->offset + last->size;
}

void extents_pass(struct extents *extents, const struct record *record)
{
	if (record->type == RECORD_FINISHED_ROUND && !record->compressed &&
	    continues(extents, record, false))
		vector_last(&extents->list)->size += record->bytes.size;
}

static struct pdata_error *put_extent(struct extents *extents, struct record_extent extent)
{
	TRY(extents_finish(extents));
	if (extents->list.count)
		extent.position =
			vector_last(&extents->list)->position + vector_last(&extents->list)->size;
	return vector_append(&extents->list, extent);
}

struct pdata_error *extents_append(struct extents *extents, const struct extents *later)
{
	vector_for_each(extent, &later->list)
		TRY(put_extent(extents, *extent));
	return NULL;
}

struct pdata_error *extents_add_slowly(struct extents *extents, const struct record *record,
				       uint64_t time)
{
	bool is_copied = record->compressed || extents->is_directory;
	if (!continues(extents, record, is_copied))
		TRY(put_extent(extents, (struct record_extent){.offset = record->offset,
							       .times = {time, time},
							       .leading_time = time}));

	extent_include(vector_last(&extents->list), record, time);
	if (!is_copied)
		return NULL;
	buffer_put_span(&extents->open_copy, record->bytes);
	return buffer_check(&extents->open_copy);
}

uint64_t extents_position(const struct extents *extents, uint64_t offset)
{
	size_t rank = vector_rank(&extents->list, offset, offset);
	if (!rank)
		return 0;
	const struct record_extent *extent = &extents->list.items[rank - 1];
	return extent->position + (extent->copy_size ? extent->size - 1 : offset - extent->offset);
}

static struct pdata_error *read_copy(const struct extents *extents,
				     const struct record_extent *extent, uint8_t *ret)
{
	if (extent->copy_offset < extents->written)
		return file_read_at(extents->fd, SCRATCH_NAME, extent->copy_offset, ret,
				    extent->copy_size);
	memcpy(ret, extents->copies.data + (extent->copy_offset - extents->written),
	       extent->copy_size);
	return NULL;
}

struct pdata_error *extents_read(const struct extents *extents, const struct record_extent *extent,
				 uint8_t *ret)
{
	if (!extent->copy_size)
		return reader_read_at(extents->reader, extent->offset, ret, extent->size);
	if (extent->copy_size == extent->size)
		return read_copy(extents, extent, ret);

	AUTO_FREE uint8_t *packed = malloc(extent->copy_size);
	if (!packed)
		return error_no_memory();
	TRY(read_copy(extents, extent, packed));
	size_t size = ZSTD_decompress(ret, extent->size, packed, extent->copy_size);
	return size == extent->size ? NULL : error_no_memory();
}

struct pdata_error *extents_load(const struct extents *extents, const struct record_extent *extent,
				 uint64_t types, struct batch *batch)
{
	const struct recording *recording = extents->recording;
	size_t base = batch->bytes.size;
	uint8_t *bytes = buffer_extend(&batch->bytes, extent->size);
	if (!bytes)
		return error_no_memory();
	TRY(extents_read(extents, extent, bytes));

	for (size_t at = 0; at + RECORD_HEADER_SIZE <= extent->size;) {
		struct record record = record_at(bytes + at, recording->order);
		if (record.bytes.size < RECORD_HEADER_SIZE || record.bytes.size > extent->size - at)
			return error_new(ERROR_FORMAT, "%s changed while it was being read",
					 recording->name);
		if (types_have(types, record.type)) {
			// The bounds matter only for a record that came before its event.
			uint64_t time = record_time(&record, record_event(recording, &record),
						    recording->order);
			time = MIN(MAX(time, extent->times.first), extent->times.last);
			struct batch_entry entry = {
				.order = {time, extent->position + at},
				.offset = extent->offset + (extent->copy_size ? 0 : at),
				.at = base + at,
			};
			TRY(vector_append(&batch->entries, entry));
		}
		at += record.bytes.size;
	}
	return NULL;
}
