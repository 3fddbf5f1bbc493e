#include "readers/container/source.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "readers/file.h"

// Small enough to stay in the cache between the kernel's copy and our use.
#define READ_SIZE KIB(128)

// Refill `waiting` from beneath any wrapper.
static struct pdata_error *read_more(struct source *source)
{
	struct buffer *waiting = &source->waiting;
	buffer_drop_front(waiting, source->waiting_used);
	source->waiting_used = 0;
	if (source->fd >= 0)
		return file_read_some(source->fd, source->name, READ_SIZE, waiting, &source->ended);
	buffer_put_span(waiting, source->memory);
	source->ended = true;
	return buffer_check(waiting);
}

static struct pdata_error *start_stream(struct source *source)
{
	source->is_stream = true;
	source->size = 0;
	while (!source->ended && source->waiting.size < WRAPPER_MAGIC_SIZE)
		TRY(read_more(source));
	struct span start = buffer_span(&source->waiting);
	source->wrapper = wrapper_name(start);
	if (!source->wrapper)
		return NULL;
	return error_prefix(unwrapper_create(start, &source->unwrapper), "%s", source->name);
}

struct pdata_error *source_init(struct source *source, const char *name, int fd, struct span memory)
{
	*source = (struct source){
		.name = name, .memory = memory, .fd = fd, .size = memory.size, .spool = -1};
	if (fd >= 0) {
		struct stat status;
		if (fstat(fd, &status) < 0)
			return error_system(errno, "cannot read %s", name);
		if (!S_ISREG(status.st_mode))
			return start_stream(source);
		source->size = status.st_size;
	}
	uint8_t start[WRAPPER_MAGIC_SIZE];
	size_t size = MIN(sizeof(start), source->size);
	TRY(source_read_at(source, 0, start, size));
	if (!wrapper_name(span_of(start, size)))
		return NULL;
	if (fd >= 0 && lseek(fd, 0, SEEK_SET) < 0)
		return error_system(errno, "cannot read %s", name);
	return start_stream(source);
}

void source_deinit(struct source *source)
{
	if (source->is_stream && source->spool >= 0)
		close(source->spool);
	unwrapper_destroy(source->unwrapper);
	buffer_deinit(&source->waiting);
	error_destroy(source->damage);
	*source = (struct source){0};
}

static struct pdata_error *ask_watch(const struct source *source)
{
	return source->watch.check ? source->watch.check(source->watch.context) : NULL;
}

struct pdata_error *source_read_at(const struct source *source, uint64_t offset, void *bytes,
				   size_t size)
{
	TRY(ask_watch(source));
	if (source->is_stream || source->fd >= 0)
		return file_read_at(source->is_stream ? source->spool : source->fd, source->name,
				    offset, bytes, size);
	if (!range_fits(offset, size, source->memory.size))
		return error_new(ERROR_FORMAT, "%s: offset %#" PRIx64 " is past the end",
				 source->name, offset);
	if (size)
		memcpy(bytes, source->memory.data + offset, size);
	return NULL;
}

// Hand out some of what is waiting.
static struct pdata_error *take_waiting(struct source *source, size_t most, struct buffer *out)
{
	struct span input =
		span_slice(buffer_span(&source->waiting), source->waiting_used, SIZE_MAX);
	if (!source->unwrapper) {
		buffer_put_span(out, span_slice(input, 0, most));
		source->waiting_used += MIN(most, input.size);
		return buffer_check(out);
	}
	struct pdata_error *error = unwrapper_run(source->unwrapper, &input, most, out);
	source->waiting_used = source->waiting.size - input.size;
	if (!error || error->code != ERROR_FORMAT)
		return error_prefix(error, "%s", source->name);
	source->damage = error;
	return NULL;
}

static struct pdata_error *pull(struct source *source, size_t most, struct buffer *out)
{
	size_t start = out->size;
	TRY(ask_watch(source));
	while (!source->damage) {
		TRY(take_waiting(source, most, out));
		if (out->size > start || source->damage)
			break;
		if (!source->ended)
			TRY(read_more(source));
		else if (source->unwrapper && !unwrapper_at_boundary(source->unwrapper))
			source->damage = error_new(ERROR_FORMAT, "the %s data is cut short",
						   source->wrapper);
		else
			break;
	}
	source->size += out->size - start;
	if (source->spool < 0)
		return NULL;
	return file_append_scratch(source->spool, span_slice(buffer_span(out), start, SIZE_MAX));
}

struct pdata_error *source_read(struct source *source, uint64_t offset, size_t most,
				struct buffer *out)
{
	if (offset >= source->size)
		return source->is_stream && offset == source->size ? pull(source, most, out) : NULL;
	if (source->is_stream && source->spool < 0)
		return error_new(ERROR_USAGE, "%s is a pipe, and cannot be read twice",
				 source->name);
	size_t size = MIN(most, source->size - offset);
	uint8_t *room = buffer_extend(out, size);
	return room ? source_read_at(source, offset, room, size) : error_no_memory();
}

struct pdata_error *source_spool(struct source *source, struct span so_far)
{
	if (!source->is_stream)
		return NULL;
	TRY(file_open_scratch(&source->spool));
	return file_append_scratch(source->spool, so_far);
}

struct pdata_error *source_drain(struct source *source)
{
	AUTO(buffer_deinit) struct buffer piece = {0};
	do {
		piece.size = 0;
		TRY(source_read(source, source->size, READ_SIZE, &piece));
	} while (piece.size);
	return NULL;
}

struct pdata_error *window_fill(struct window *window, size_t size)
{
	struct buffer *bytes = &window->bytes;
	while (bytes->size - window->used < size) {
		if (!window->pinned && window->used) {
			buffer_drop_front(bytes, window->used);
			window->origin += window->used;
			window->used = 0;
		}
		size_t before = bytes->size;
		uint64_t offset = window->origin + before;
		if (offset < window->end)
			TRY(source_read(window->source, offset,
					MIN(READ_SIZE, window->end - offset), bytes));
		if (bytes->size == before)
			break;
	}
	return NULL;
}

void window_seek(struct window *window, struct source *source, uint64_t offset, uint64_t end)
{
	bool is_at_hand = source == window->source && end == window->end &&
			  offset >= window->origin && offset - window->origin <= window->bytes.size;
	if (!is_at_hand) {
		window->bytes.size = 0;
		window->origin = offset;
	}
	window->source = source;
	window->used = offset - window->origin;
	window->end = end;
}
