// Opening and closing a reader, and stepping through its files.
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "format/limits.h"
#include "readers/container/internal.h"
#include "readers/file.h"

// How much of a stream's leading records is held back for describing it.
#define PRELUDE_SIZE MIB(16)

static void close_part(struct reader *reader)
{
	source_deinit(&reader->part);
	if (reader->part_fd >= 0)
		close(fd_hand_over(&reader->part_fd));
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	close_part(reader);
	source_deinit(&reader->main);
	fd_guard(&reader->owned_fd);
	inflater_reset(&reader->inflater, false);
	buffer_deinit(&reader->window.bytes);
	buffer_deinit(&reader->chunks.bytes);
	buffer_deinit(&reader->split);
	buffer_deinit(&reader->event_types);
	vector_deinit(&reader->parts);
	vector_for_each(fault, &reader->faults.kept)
		free(fault->message);
	vector_deinit(&reader->faults.kept);
	table_deinit(&reader->faults_seen);
	pthread_mutex_destroy(&reader->fault_lock);
	recording_deinit(&reader->recording);
	free(reader);
}

// What can be known only once a file's last record has been read.
static struct pdata_error *finish_file(struct reader *reader)
{
	const struct source *source = reader->window.source;
	struct inflater *inflater = &reader->inflater;
	if (inflater->used < inflater->bytes.size)
		TRY(reader_fault(reader, inflater->offset,
				 "the last of the compressed records is cut short"));
	inflater_reset(inflater, false);
	if (source->damage)
		TRY(reader_fault(reader, source->size, "%s", source->damage->message));
	bool lacks_end =
		reader->container.has_marker ? !reader->saw_end : !reader->recording.events.count;
	if (!reader->container.pipe || !lacks_end)
		return NULL;
	reader->container.unfinished = true;
	return reader_fault(reader, source->size,
			    "the stream is unfinished: it was cut, or its recorder was killed");
}

static struct pdata_error *open_next_part(struct reader *reader)
{
	const char *path = reader->parts.items[reader->next_part++];
	reader->earlier_parts_size += reader->window.source->size;
	window_seek(&reader->window, &reader->main, 0, 0);
	close_part(reader);
	TRY(file_open_regular(path, &reader->part_fd, NULL));
	TRY(source_init(&reader->part, path, reader->part_fd, span_of(NULL, 0)));
	reader->part.watch = reader->main.watch;
	window_seek(&reader->window, &reader->part, 0, UINT64_MAX);
	return NULL;
}

// Leaves the reader's record empty at the end.
static struct pdata_error *advance(struct reader *reader)
{
	if (reader->inflater.active) {
		TRY(inflater_next(reader));
		if (reader->inflater.active)
			return NULL;
	}
	for (;;) {
		TRY(framing_next(reader));
		if (reader->record.bytes.size)
			break;
		TRY(finish_file(reader));
		if (reader->next_part == reader->parts.count) {
			reader->finished_once = true;
			return NULL;
		}
		TRY(open_next_part(reader));
	}
	uint32_t type = reader->record.type;
	reader->container.has_compressed2 |= type == RECORD_COMPRESSED2;
	if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
		return inflater_start(reader, &reader->record);
	return NULL;
}

// Nearly every record is a sample that lies whole in the window or among the inflated bytes, with
// another record behind it.
// Members are set one by one, since copying a struct that was just built stalls the CPU.
static bool advance_quickly(struct reader *reader)
{
	struct inflater *inflater = &reader->inflater;
	bool compressed = inflater->active;
	const struct buffer *bytes = compressed ? &inflater->bytes : &reader->window.bytes;
	size_t *used = compressed ? &inflater->used : &reader->window.used;
	size_t left = bytes->size - *used;
	if (left < RECORD_HEADER_SIZE)
		return false;
	const uint8_t *start = bytes->data + *used;
	enum byte_order order = reader->recording.order;
	size_t size = load_u16(start + 6, order);
	if (load_u32(start, order) != RECORD_SAMPLE || size < RECORD_HEADER_SIZE ||
	    size + RECORD_HEADER_SIZE > left)
		return false;
	uint32_t next_type = load_u32(start + size, order);
	if (!next_type || next_type > UINT8_MAX)
		return false;

	struct record *record = &reader->record;
	record->type = RECORD_SAMPLE;
	record->misc = load_u16(start + 4, order);
	record->compressed = compressed;
	record->bytes = span_of(start, size);
	record->payload.size = 0;
	record->offset = compressed ? inflater->offset : window_offset(&reader->window);
	*used += size;
	return true;
}

// Not inlined, so that the quick way saves no registers.
__attribute__((noinline)) static struct pdata_error *next_slowly(struct reader *reader,
								 const struct record **ret)
{
	TRY(advance(reader));
	if (!reader->record.bytes.size) {
		*ret = NULL;
		return NULL;
	}
	// Rounds carry nothing, and reader_scan() may leap over them.
	uint32_t type = reader->record.type;
	if (type < RECORD_FIRST_USER_TYPE || type == RECORD_FINISHED_ROUND ||
	    reader->passed++ < reader->described)
		return NULL;
	reader->described++;
	return carriers_take(reader, &reader->record);
}

struct pdata_error *reader_next(struct reader *reader, const struct record **ret)
{
	*ret = &reader->record;
	return likely(advance_quickly(reader)) ? NULL : next_slowly(reader, ret);
}

struct pdata_error *reader_rewind(struct reader *reader)
{
	window_seek(&reader->window, &reader->main, reader->data_start, reader->data_end);
	close_part(reader);
	inflater_reset(&reader->inflater, false);
	reader->passed = reader->next_part = reader->earlier_parts_size = 0;
	return NULL;
}

struct pdata_error *reader_complete(struct reader *reader)
{
	const struct record *record;
	while (reader->takes_description && !reader->finished_once)
		TRY(reader_next(reader, &record));
	return NULL;
}

static bool ends_prelude(const struct record *record)
{
	return !record || record->type < RECORD_FIRST_USER_TYPE || record->compressed ||
	       record->type == RECORD_AUXTRACE || record->type == RECORD_FINISHED_ROUND ||
	       record->type == RECORD_FINISHED_INIT;
}

// Look ahead at the leading records for what they carry, and go back to the first.
static struct pdata_error *read_prelude(struct reader *reader)
{
	const struct record *record;
	reader->in_prelude = reader->window.pinned = true;
	do
		TRY(reader_next(reader, &record));
	while (!ends_prelude(record) && reader->window.bytes.size < PRELUDE_SIZE);
	reader->in_prelude = reader->window.pinned = false;
	TRY(reader_rewind(reader));
	return carriers_name_events(reader);
}

static struct pdata_error *create(const char *name, struct reader **ret)
{
	struct reader *reader = *ret = calloc(1, sizeof(*reader));
	if (!reader)
		return error_no_memory();
	reader->owned_fd = reader->part_fd = -1;
	pthread_mutex_init(&reader->fault_lock, NULL);
	reader->recording.name = arena_copy(&reader->recording.arena, span_of_string(name));
	return reader->recording.name ? NULL : error_no_memory();
}

static struct pdata_error *start(struct reader *reader, int fd, struct span memory,
				 const struct reader_options *options)
{
	TRY(source_init(&reader->main, reader->recording.name, fd, memory));
	if (options)
		reader->main.watch = options->watch;
	TRY(header_read(reader, options && options->rewindable));
	struct directory_feature directory;
	if (feature_decode(&reader->recording, FEATURE_DIR_FORMAT, &directory) &&
	    directory.version && !reader->parts.count)
		TRY(reader_fault(reader, reader->recording.features[FEATURE_DIR_FORMAT].offset,
				 "the samples are in the files data.0, data.1 and so on; give the "
				 "directory that holds them all"));
	return read_prelude(reader);
}

static struct pdata_error *open_directory(struct reader *reader)
{
	struct arena *arena = &reader->recording.arena;
	const char *folder = reader->container.folder = reader->recording.name;
	reader->container.directory = true;
	const char *path = arena_printf(arena, "%s/data", folder);
	if (!path)
		return error_no_memory();
	close(fd_hand_over(&reader->owned_fd));
	TRY(error_prefix(file_open_regular(path, &reader->owned_fd, NULL),
			 "%s is a directory, but not one from `perf record`", folder));
	for (int i = 0; i < LIMIT_DIRECTORY_FILES; i++) {
		path = arena_printf(arena, "%s/data.%d", folder, i);
		if (!path)
			return error_no_memory();
		if (access(path, F_OK) < 0)
			return NULL;
		TRY(vector_append(&reader->parts, path));
	}
	return error_new(ERROR_LIMIT, "%s has more than the limit of %d files", folder,
			 LIMIT_DIRECTORY_FILES);
}

struct pdata_error *reader_open(const char *path, const struct reader_options *options,
				struct reader **ret)
{
	if (strcmp(path, "-") == 0)
		return reader_open_fd(STDIN_FILENO, "standard input", options, ret);
	AUTO(reader_guard) struct reader *reader = NULL;
	TRY(create(path, &reader));
	struct stat status;
	reader->owned_fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (reader->owned_fd < 0 || fstat(reader->owned_fd, &status) < 0)
		return error_system(errno, "cannot open %s", path);
	file_note_input(&status);
	if (S_ISDIR(status.st_mode))
		TRY(open_directory(reader));
	TRY(start(reader, reader->owned_fd, span_of(NULL, 0), options));
	*ret = HAND_OVER(reader);
	return NULL;
}

struct pdata_error *reader_open_fd(int fd, const char *name, const struct reader_options *options,
				   struct reader **ret)
{
	if (fd < 0 || isatty(fd))
		return error_new(ERROR_USAGE, "%s is %s, not a recording", name,
				 fd < 0 ? "closed" : "a terminal");
	AUTO(reader_guard) struct reader *reader = NULL;
	TRY(create(name, &reader));
	TRY(start(reader, fd, span_of(NULL, 0), options));
	*ret = HAND_OVER(reader);
	return NULL;
}

struct pdata_error *reader_open_memory(struct span bytes, const char *name, struct reader **ret)
{
	AUTO(reader_guard) struct reader *reader = NULL;
	TRY(create(name, &reader));
	TRY(start(reader, -1, bytes, &(struct reader_options){.rewindable = true}));
	*ret = HAND_OVER(reader);
	return NULL;
}

struct recording *reader_recording(struct reader *reader)
{
	return &reader->recording;
}

const struct container *reader_container(const struct reader *reader)
{
	return &reader->container;
}

struct pdata_error *reader_read_at(const struct reader *reader, uint64_t offset, void *bytes,
				   size_t size)
{
	return source_read_at(&reader->main, offset, bytes, size);
}

uint64_t reader_position(const struct reader *reader)
{
	return reader->earlier_parts_size + window_offset(&reader->window);
}
