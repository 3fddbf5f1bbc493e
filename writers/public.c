// The public interface: writing a recording.
#include "format/limits.h"
#include "format/public/handles.h"
#include "format/sections/chunk.h"
#include "writers/output_file.h"
#include "writers/writer.h"

enum {
	LEVEL = 3,
};

struct pdata_writer {
	struct recording recording;
	struct output_file file;
	struct writer_options options;
	struct writer *writer; // From the first record on.
	bool has_new_events, finished;
};

DEFINE_GUARD(public_writer_guard, struct pdata_writer, pdata_writer_close)

struct pdata_error *pdata_writer_open(const char *path, const struct pdata_reader *like,
				      unsigned flags, struct pdata_writer **ret)
{
	TRY(public_check_flags(flags, PDATA_WRITER_PIPE | PDATA_WRITER_COMPRESS));
	AUTO(public_writer_guard) struct pdata_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return error_no_memory();
	writer->recording.order = ORDER_HOST;
	if (like) {
		TRY(public_check_complete(like));
		TRY(recording_copy(&writer->recording, like->recording));
	}
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++)
		if (writer->recording.features[bit].damaged)
			recording_drop_feature(&writer->recording, bit);
	TRY(output_file_open(&writer->file, path));
	writer->recording.name = writer->file.name;
	writer->options = (struct writer_options){
		.pipe = (flags & PDATA_WRITER_PIPE) || writer->file.is_stream,
		.level = flags & PDATA_WRITER_COMPRESS ? LEVEL : 0,
		.section_level = LEVEL,
	};
	*ret = HAND_OVER(writer);
	return NULL;
}

void pdata_writer_close(struct pdata_writer *writer)
{
	if (!writer)
		return;
	writer_destroy(writer->writer);
	output_file_deinit(&writer->file);
	recording_deinit(&writer->recording);
	free(writer);
}

struct pdata_error *pdata_writer_add_event(struct pdata_writer *writer, const void *attr,
					   size_t attr_size, const uint64_t *ids, size_t id_count,
					   const char *name)
{
	struct recording *recording = &writer->recording;
	if (writer->writer)
		return error_new(ERROR_USAGE, "%s: events come before the first record",
				 recording->name);
	TRY(recording_add_stored_event(recording, span_of(attr, attr_size),
				       list_of_words(ids, id_count)));
	writer->has_new_events = true;
	return recording_name_event(recording, *vector_last(&recording->events),
				    span_of_string(name));
}

struct pdata_error *pdata_writer_set_feature(struct pdata_writer *writer, unsigned bit,
					     const void *data, size_t size)
{
	if (bit >= FEATURE_BITS)
		return error_new(ERROR_USAGE, "there is no feature bit %u", bit);
	return recording_set_feature(&writer->recording, bit, span_of(data, size));
}

static struct pdata_error *start(struct pdata_writer *writer)
{
	if (writer->finished)
		return error_new(ERROR_USAGE, "%s is already finished", writer->recording.name);
	if (writer->writer)
		return NULL;
	if (writer->has_new_events)
		TRY(feature_describe_events(&writer->recording));
	return writer_create(writer->file.fd, writer->file.name, &writer->recording,
			     &writer->options, &writer->writer);
}

// Whether the writer makes a record anew, from the recording or from the records inside it.
static bool is_made_anew(const struct record *record)
{
	switch (record->type) {
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
	case RECORD_HEADER_ATTR:
	case RECORD_HEADER_FEATURE:
		return true;
	case RECORD_HEADER_TRACING_DATA:
		return record->payload.size;
	default:
		return record_is_chunk(record);
	}
}

struct pdata_error *pdata_writer_put(struct pdata_writer *writer, const void *record, size_t size,
				     const void *payload, size_t payload_size)
{
	struct record framed = {0};
	if (size >= RECORD_HEADER_SIZE)
		framed = record_at(record, writer->recording.order);
	if (!framed.bytes.size || framed.bytes.size != size)
		return error_new(ERROR_USAGE, "a record of %zu bytes has a header that says %zu",
				 size, framed.bytes.size);
	if (payload_size > LIMIT_PAYLOAD_SIZE)
		return error_new(ERROR_LIMIT, "a payload of %zu bytes is past the limit of %zu MiB",
				 payload_size, LIMIT_PAYLOAD_SIZE / MIB(1));
	framed.payload = span_of(payload, payload_size);
	TRY(start(writer));
	return is_made_anew(&framed) ? NULL : writer_put_record(writer->writer, &framed);
}

struct pdata_error *pdata_writer_finish(struct pdata_writer *writer)
{
	TRY(start(writer));
	writer->finished = true;
	TRY(writer_finish(writer->writer));
	return output_file_commit(&writer->file);
}
