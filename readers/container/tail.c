// pdata's sections at the end of a file; see format/sections/section.h.
#include <inttypes.h>

#include "format/sections/checksums.h"
#include "readers/container/internal.h"

enum {
	TRAILER_CHECKED_SIZE = 16,
};

static bool decode_trailer(struct span bytes, struct tail_trailer *ret)
{
	if (bytes.size < TAIL_TRAILER_SIZE)
		return false;
	struct cursor c = cursor_over(span_slice(bytes, bytes.size - TAIL_TRAILER_SIZE, SIZE_MAX),
				      ORDER_LITTLE);
	return layout_decode(tail_trailer_layout, NULL, &c, ret) &&
	       span_is(ret->magic, PDATA_MAGIC);
}

static struct pdata_error *take_section(struct reader *reader, const struct section_entry *entry,
					struct span sections)
{
	struct span stored = span_slice(sections, entry->offset, entry->stored_size);
	if (stored.size != entry->stored_size || !checksum_matches(stored, entry->checksum))
		return error_new(ERROR_FORMAT, "its checksum does not match");
	if (!(entry->flags & SECTION_COMPRESSED))
		return recording_add_section(&reader->recording, entry->kind, stored);

	AUTO(buffer_deinit) struct buffer plain = {0};
	TRY(features_charge(reader, entry->size));
	TRY(unwrap_all(stored, entry->size, &plain));
	if (plain.size != entry->size)
		return error_new(ERROR_FORMAT, "it expands to %zu bytes, not %" PRIu64, plain.size,
				 entry->size);
	return recording_add_section(&reader->recording, entry->kind, buffer_span(&plain));
}

static struct pdata_error *take_sections(struct reader *reader, uint64_t offset,
					 struct span sections, struct span directory)
{
	struct cursor c = cursor_over(directory, ORDER_LITTLE);
	struct section_entry entry;
	while (layout_decode(section_entry_layout, NULL, &c, &entry)) {
		struct pdata_error *error =
			error_prefix(take_section(reader, &entry, sections), "the section %s",
				     section_name(entry.kind) ?: "of an unknown kind");
		TRY(reader_fault_from(reader, offset + MIN(entry.offset, sections.size), error));
	}
	return NULL;
}

struct pdata_error *tail_read(struct reader *reader, uint64_t offset, struct span *bytes)
{
	struct tail_trailer trailer;
	if (!decode_trailer(*bytes, &trailer))
		return NULL;
	size_t before_trailer = bytes->size - TAIL_TRAILER_SIZE;
	uint64_t directory_size = (uint64_t)trailer.section_count * SECTION_ENTRY_SIZE;
	uint64_t directory = before_trailer - directory_size;
	if (trailer.tail_size > bytes->size ||
	    trailer.tail_size < directory_size + TAIL_TRAILER_SIZE ||
	    !checksum_matches(span_slice(*bytes, directory, directory_size + TRAILER_CHECKED_SIZE),
			      trailer.checksum))
		return reader_fault(
			reader, offset + before_trailer,
			"the directory of pdata's sections does not match its checksum");
	if (trailer.version != PDATA_FORMAT_VERSION)
		return error_remedy(error_new(ERROR_UNSUPPORTED,
					      "%s has pdata's sections in version %" PRIu32
					      ", and this pdata reads version %d",
					      reader->main.name, trailer.version,
					      PDATA_FORMAT_VERSION),
				    "Use a newer pdata.");

	size_t start = bytes->size - trailer.tail_size;
	reader->container.has_tail = true;
	TRY(take_sections(reader, offset + start, span_slice(*bytes, start, directory - start),
			  span_slice(*bytes, directory, directory_size)));
	bytes->size = start;
	return NULL;
}

struct pdata_error *tail_recover(struct reader *reader)
{
	uint8_t last[TAIL_TRAILER_SIZE];
	struct tail_trailer trailer;
	uint64_t file_size = reader->main.size;
	TRY(source_read_at(&reader->main, file_size - sizeof(last), last, sizeof(last)));
	if (!decode_trailer(span_of(last, sizeof(last)), &trailer) || trailer.tail_size > file_size)
		return NULL;

	uint64_t start = file_size - trailer.tail_size;
	AUTO(buffer_deinit) struct buffer tail = {0};
	TRY(features_load(reader, start, trailer.tail_size, &tail));
	struct span bytes = buffer_span(&tail);
	TRY(tail_read(reader, start, &bytes));
	if (!reader->container.has_tail)
		return NULL;
	// Where the records seemed to run to the end of the file, they stop before this at the
	// latest.
	reader->data_end = MAX(reader->data_start, MIN(reader->data_end, start));
	return reader_fault(reader, start,
			    "the header and the feature table do not lead to pdata's sections");
}
