#include "writers/output_file.h"
#include "writers/writer_state.h"

#define PENDING_MAX_SIZE KIB(256)

static struct pdata_error *write_records(struct writer *writer, struct span bytes)
{
	checksum_add(writer->records_checksum, bytes);
	writer->written += bytes.size;
	return write_all(writer->fd, writer->name, bytes);
}

static struct pdata_error *drain(struct writer *writer)
{
	TRY(buffer_check(&writer->pending));
	struct span bytes = buffer_span(&writer->pending);
	writer->pending.size = 0;
	return write_records(writer, bytes);
}

static struct pdata_error *spill(struct writer *writer)
{
	return writer->pending.size >= PENDING_MAX_SIZE ? drain(writer)
							: buffer_check(&writer->pending);
}

static struct pdata_error *put_plain(struct writer *writer, struct span bytes)
{
	if (bytes.size >= PENDING_MAX_SIZE / 4) {
		TRY(drain(writer));
		return write_records(writer, bytes);
	}
	buffer_put_span(&writer->pending, bytes);
	return spill(writer);
}

// What comes next is plain, and must follow all that was put before it.
static struct pdata_error *flush_compressor(struct writer *writer)
{
	return writer->compressor ? compressor_flush(writer->compressor, &writer->pending) : NULL;
}

static struct pdata_error *describe_compression(struct writer *writer)
{
	if (writer->options.precompressed)
		return NULL;
	if (!writer->compressor) {
		recording_drop_feature(writer->recording, FEATURE_COMPRESSED);
		return NULL;
	}
	struct compression_feature feature = {
		.method = COMPRESSION_ZSTD,
		.level = writer->options.level,
		.ratio = compressor_ratio(writer->compressor),
		.mmap_len = COMPRESSOR_BATCH_SIZE + RECORD_MAX_SIZE + 1,
	};
	return feature_encode(writer->recording, FEATURE_COMPRESSED, &feature);
}

static struct pdata_error *index_auxtrace(struct writer *writer)
{
	const struct buffer *places = &writer->auxtrace_places;
	TRY(buffer_check(places));
	if (!places->size && !writer->recording->features[FEATURE_AUXTRACE].present)
		return NULL;
	struct auxtrace_index_feature index = {
		.records = list_of_buffer(places, places->size / EXTENT_SIZE),
	};
	return feature_encode(writer->recording, FEATURE_AUXTRACE, &index);
}

static bool has_own_sections(const struct recording *recording)
{
	vector_for_each(section, &recording->sections)
		if (section->kind != SECTION_CHECKSUMS)
			return true;
	return false;
}

struct pdata_error *writer_create(int fd, const char *name, struct recording *recording,
				  const struct writer_options *options, struct writer **ret)
{
	AUTO(writer_guard) struct writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return error_no_memory();
	writer->fd = fd;
	writer->name = name;
	writer->recording = recording;
	writer->options = *options;
	writer->marked = !options->bare || has_own_sections(recording);
	writer->pending.order = writer->auxtrace_places.order = recording->order;
	if (!(writer->records_checksum = checksum_create()))
		return error_no_memory();
	if (options->level && !options->precompressed)
		TRY(compressor_create(options->level, options->threads, &writer->compressor));

	recording_drop_feature(recording, FEATURE_DIR_FORMAT);
	TRY(describe_compression(writer));
	TRY(index_auxtrace(writer));
	TRY(options->pipe ? pipe_form_begin(writer) : file_form_begin(writer));
	if (options->live)
		TRY(writer_flush(writer));
	*ret = HAND_OVER(writer);
	return NULL;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	compressor_destroy(writer->compressor);
	buffer_deinit(&writer->pending);
	buffer_deinit(&writer->auxtrace_places);
	table_deinit(&writer->streamed_sections);
	vector_deinit(&writer->parts);
	free(writer->records_checksum);
	free(writer);
}

struct pdata_error *writer_put(struct writer *writer, struct span records)
{
	if (!writer->compressor)
		return put_plain(writer, records);
	TRY(compressor_put(writer->compressor, records, &writer->pending));
	return spill(writer);
}

static struct pdata_error *put_record(struct writer *writer, const struct record *record)
{
	if (record->type < RECORD_FIRST_USER_TYPE || record->type == RECORD_FINISHED_ROUND)
		return writer_put(writer, record->bytes);
	TRY(flush_compressor(writer));
	if (record->type == RECORD_AUXTRACE && !writer->options.pipe) {
		struct auxtrace_place place = {.file_offset = writer_size(writer),
					       .size = record->bytes.size};
		layout_encode(auxtrace_place_layout, NULL, &place, &writer->auxtrace_places);
	}
	TRY(put_plain(writer, record->bytes));
	return put_plain(writer, record->payload);
}

// perf 7.2 stops at a record that is not whole words, as some that older recorders wrote are not.
// A trailer, and the size of compressed bytes, count from a record's end, which then has to stay.
static bool needs_padding(const struct record *record)
{
	return record->bytes.size % 8 && ALIGN_UP(record->bytes.size, 8) <= RECORD_MAX_SIZE &&
	       (record->type == RECORD_SAMPLE || record->type >= RECORD_FIRST_USER_TYPE) &&
	       record_type_name(record->type) && record->type != RECORD_COMPRESSED &&
	       record->type != RECORD_COMPRESSED2;
}

struct pdata_error *writer_put_record(struct writer *writer, const struct record *record)
{
	if (likely(!needs_padding(record)))
		return put_record(writer, record);
	AUTO(buffer_deinit) struct buffer bytes = {.order = writer->recording->order};
	buffer_put_span(&bytes, record->bytes);
	TRY(record_end(&bytes, 0));
	struct record padded = *record;
	padded.bytes = buffer_span(&bytes);
	return put_record(writer, &padded);
}

struct pdata_error *writer_add_feature(struct writer *writer, unsigned bit, struct span bytes)
{
	TRY(recording_merge_feature(writer->recording, bit, bytes));
	if (!writer->options.live)
		return NULL;
	TRY(flush_compressor(writer));
	TRY(pipe_form_put_feature(writer, bit, bytes));
	return spill(writer);
}

struct pdata_error *writer_add_section(struct writer *writer, uint32_t kind, struct span bytes)
{
	TRY(recording_add_section(writer->recording, kind, bytes));
	if (!writer->options.live)
		return NULL;
	TRY(flush_compressor(writer));
	TRY(pipe_form_put_section(writer, vector_last(&writer->recording->sections)));
	return spill(writer);
}

struct pdata_error *writer_flush(struct writer *writer)
{
	TRY(flush_compressor(writer));
	TRY(drain(writer));
	return writer->options.pipe ? NULL : file_form_update_header(writer);
}

struct pdata_error *writer_finish(struct writer *writer)
{
	TRY(writer_flush(writer));
	if (writer->options.pipe) {
		TRY(pipe_form_put_description(writer));
		TRY(drain(writer));
		if (writer->marked)
			TRY(pipe_form_put_end(writer));
		return drain(writer);
	}
	TRY(describe_compression(writer));
	TRY(index_auxtrace(writer));
	return file_form_finish(writer, writer->marked || has_own_sections(writer->recording));
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->written + writer->pending.size;
}
