// An index of the kernel's records, in extents of some 64 KiB that any thread can read again.
//
// An extent of a plain file is read from where it is. Records that are compressed or in another
// file of a directory are copied, at length to a temporary file, so memory stays flat for every
// input.
#pragma once

#include "readers/container/reader.h"
#include "samples/replay/batch.h"
#include "samples/replay/selection.h"

#define EXTENT_BYTES KIB(64)

struct record_extent {
	uint64_t position; // Of its first record; see struct record_order.
	uint64_t offset;   // Of its first record in the input.
	uint64_t types;	   // A bit for each type in it.
	struct range times;
	uint64_t leading_time; // Of its first record.
	uint64_t copy_offset;
	uint32_t size;
	uint32_t copy_size; // 0 if there is no copy; below `size` if the copy is compressed.
	struct span notes;  // Of all its samples, or empty; see notes.h.
	bool is_noted;
};

struct extents {
	struct reader *reader;
	const struct recording *recording;
	VECTOR(struct record_extent) list;
	bool is_directory;

	struct buffer open_copy; // The records of the last extent, until it is closed.
	struct buffer copies;	 // Those after the `written` bytes of the temporary file.
	uint64_t written;
	int fd;
	bool has_no_file; // None could be made, so all copies stay in memory.
};

void extents_init(struct extents *extents, struct reader *reader);
void extents_deinit(struct extents *extents);

static inline void extent_include(struct record_extent *extent, const struct record *record,
				  uint64_t time)
{
	extent->types |= BIT(record->type);
	extent->times.first = MIN(extent->times.first, time);
	extent->times.last = MAX(extent->times.last, time);
	extent->size += record->bytes.size;
}

MUST_USE struct pdata_error *extents_add_slowly(struct extents *extents,
						const struct record *record, uint64_t time);

// As the reader gives them, add the kernel's records and pass the others; then finish.
MUST_USE static inline struct pdata_error *extents_add(struct extents *extents,
						       const struct record *record, uint64_t time)
{
	if (unlikely(!extents->list.count || record->compressed || extents->open_copy.size))
		return extents_add_slowly(extents, record, time);
	struct record_extent *last = vector_last(&extents->list);
	if (unlikely(last->size >= EXTENT_BYTES || record->offset != last->offset + last->size))
		return extents_add_slowly(extents, record, time);
	extent_include(last, record, time);
	return NULL;
}

void extents_pass(struct extents *extents, const struct record *record);
// Or add an index of the records that come next, none of them copied.
MUST_USE struct pdata_error *extents_append(struct extents *extents, const struct extents *later);
MUST_USE struct pdata_error *extents_finish(struct extents *extents);

// The position of the record at an offset; for one that was copied, that of its extent's end.
uint64_t extents_position(const struct extents *extents, uint64_t offset);

// Read all of an extent's `size` bytes.
MUST_USE struct pdata_error *extents_read(const struct extents *extents,
					  const struct record_extent *extent, uint8_t *ret);

// Append an extent's bytes to a batch, with entries for the records of some types.
MUST_USE struct pdata_error *extents_load(const struct extents *extents,
					  const struct record_extent *extent, uint64_t types,
					  struct batch *batch);
