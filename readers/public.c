// The public interface: opening a recording and stepping through its records.
#include "format/public/handles.h"
#include "readers/container/reader.h"

static struct pdata_error *options_of(unsigned flags, struct reader_options *ret)
{
	*ret = (struct reader_options){.rewindable = !(flags & PDATA_READER_STREAM)};
	return public_check_flags(flags, PDATA_READER_STREAM);
}

static struct pdata_error *make_public(struct reader *opened, unsigned flags,
				       struct pdata_reader **ret)
{
	AUTO(reader_guard) struct reader *reader = opened;
	bool streams = flags & PDATA_READER_STREAM;
	if (!streams) {
		TRY(reader_complete(reader));
		TRY(reader_rewind(reader));
	}
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->streams = streams;
	(*ret)->recording = reader_recording(reader);
	(*ret)->reader = HAND_OVER(reader);
	return NULL;
}

struct pdata_error *pdata_reader_open(const char *path, unsigned flags, struct pdata_reader **ret)
{
	struct reader_options options;
	struct reader *reader;
	TRY(options_of(flags, &options));
	TRY(reader_open(path, &options, &reader));
	return make_public(reader, flags, ret);
}

struct pdata_error *pdata_reader_open_fd(int fd, unsigned flags, struct pdata_reader **ret)
{
	struct reader_options options;
	struct reader *reader;
	TRY(options_of(flags, &options));
	TRY(reader_open_fd(fd, "the recording", &options, &reader));
	return make_public(reader, flags, ret);
}

struct pdata_error *pdata_reader_open_memory(const void *data, size_t size, unsigned flags,
					     struct pdata_reader **ret)
{
	struct reader *reader;
	TRY(public_check_flags(flags, PDATA_READER_STREAM));
	TRY(reader_open_memory(span_of(data, size), "the recording", &reader));
	return make_public(reader, flags, ret);
}

void pdata_reader_close(struct pdata_reader *reader)
{
	if (reader)
		reader_close(reader->reader);
	free(reader);
}

struct pdata_error *pdata_reader_next(struct pdata_reader *reader, const struct pdata_record **ret)
{
	const struct record *record;
	*ret = NULL;
	reader->current = NULL;
	TRY(reader_next(reader->reader, &record));
	if (!record)
		return NULL;
	const struct event *event = record->type < RECORD_FIRST_USER_TYPE
					    ? record_event(reader->recording, record)
					    : NULL;
	reader->current = record;
	reader->record = (struct pdata_record){
		.type = record->type,
		.misc = record->misc,
		.name = record_type_name(record->type),
		.data = record->bytes.data,
		.size = record->bytes.size,
		.payload = record->payload.data,
		.payload_size = record->payload.size,
		.event = event ? event->index : SIZE_MAX,
	};
	*ret = &reader->record;
	return NULL;
}

struct pdata_error *pdata_reader_rewind(struct pdata_reader *reader)
{
	TRY(public_check_complete(reader));
	reader->current = NULL;
	return reader_rewind(reader->reader);
}

const char *pdata_reader_fault(const struct pdata_reader *reader, size_t index)
{
	const struct faults *faults = reader_faults(reader->reader);
	return index < faults->kept.count ? faults->kept.items[index].message : NULL;
}
