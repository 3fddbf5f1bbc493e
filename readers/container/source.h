// Where a reader's bytes come from: a file or memory, which can be read anywhere, or a stream,
// which may be wrapped in a compressor and can be read again only where it has been spooled.
#pragma once

#include "readers/container/reader.h"
#include "readers/unwrap.h"

struct source {
	const char *name;
	struct span memory; // If `fd` is -1.
	int fd;
	uint64_t size; // Unwrapped. Of a stream, what has come so far.
	struct read_watch watch;

	bool is_stream, ended;
	int spool; // A copy of the stream, or -1.
	const char *wrapper;
	struct unwrapper *unwrapper;
	struct buffer waiting; // Read but not yet handed out; still wrapped.
	size_t waiting_used;
	struct pdata_error *damage; // Why the wrapper ended early.
};

// The descriptor stays the caller's. With -1, the bytes are `memory`.
MUST_USE struct pdata_error *source_init(struct source *source, const char *name, int fd,
					 struct span memory);
void source_deinit(struct source *source);

// Append up to `most` bytes; none only at the end.
MUST_USE struct pdata_error *source_read(struct source *source, uint64_t offset, size_t most,
					 struct buffer *out);

// Exactly these bytes, of a stream only from its spool. Any thread may call this.
MUST_USE struct pdata_error *source_read_at(const struct source *source, uint64_t offset,
					    void *bytes, size_t size);

// Start keeping a copy of a stream, of which `so_far` is all that has been read.
MUST_USE struct pdata_error *source_spool(struct source *source, struct span so_far);

// Spool the rest of a stream, so that its size is known.
MUST_USE struct pdata_error *source_drain(struct source *source);

// A moving view of a source.
struct window {
	struct source *source;
	struct buffer bytes;
	size_t used;	 // Of `bytes`.
	uint64_t origin; // The offset of the first of `bytes`.
	uint64_t end;	 // Nothing is read from here on.
	bool pinned;	 // Keep what was used, so that even a stream can go back to it.
};

static inline uint64_t window_offset(const struct window *window)
{
	return window->origin + window->used;
}

// What is at hand from the current offset on. It moves with the next window_fill().
static inline struct span window_ahead(const struct window *window)
{
	return span_slice(buffer_span(&window->bytes), window->used, SIZE_MAX);
}

// Have `size` bytes ahead, or all that there are.
MUST_USE struct pdata_error *window_fill(struct window *window, size_t size);
void window_seek(struct window *window, struct source *source, uint64_t offset, uint64_t end);
