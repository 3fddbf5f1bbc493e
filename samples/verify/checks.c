#include "samples/verify/checks.h"

#include <inttypes.h>

#include "format/sections/checksums.h"
#include "readers/btf/btf.h"
#include "readers/tracing_data.h"

#define PIECE_SIZE KIB(256)

// Make a fault of an error that does not yet say where it is.
static struct pdata_error *note(struct reader *reader, uint64_t offset, struct pdata_error *error)
{
	error = error_prefix(error, "%s: offset %#" PRIx64, reader_recording(reader)->name, offset);
	return reader_tolerate(reader, offset, error);
}

static struct pdata_error *check_records(struct reader *reader, struct findings *findings)
{
	for (;;) {
		const struct record *record;
		TRY(reader_next(reader, &record));
		if (!record)
			return NULL;
		struct pdata_error *fault = record_check(reader_recording(reader), record);
		findings->records += !fault;
		findings->samples += !fault && record->type == RECORD_SAMPLE;
		TRY(reader_tolerate(reader, record->offset, fault));
	}
}

static struct pdata_error *check_tracing_data(struct span bytes)
{
	AUTO(tracing_data_deinit) struct tracing_data data;
	TRY(tracing_data_decode(bytes, &data));
	vector_for_each(file, &data.files) {
		AUTO(trace_format_deinit) struct trace_format format;
		TRY(trace_format_parse(file, data.order, &format));
	}
	return NULL;
}

static struct pdata_error *check_btf(const struct recording *recording)
{
	struct btf_feature feature;
	struct btf_entry entry;
	if (!feature_decode(recording, FEATURE_BPF_BTF, &feature))
		return NULL;
	for (struct list_items it = list_items(&feature.blobs, btf_entry_layout, NULL);
	     list_next(&it, &entry);) {
		AUTO(btf_types_deinit) struct btf_types btf = {0};
		TRY(error_prefix(btf_types_init(&btf, entry.data), "BTF %" PRIu32, entry.id));
	}
	return NULL;
}

static struct pdata_error *check_sections(const struct recording *recording)
{
	vector_for_each(section, &recording->sections) {
		layout_fn *layout = section_layout(section->kind);
		struct cursor c = cursor_over(section->bytes, ORDER_LITTLE);
		union any_value value;
		if (layout && !layout_decode(layout, NULL, &c, &value))
			return error_new(ERROR_FORMAT, "the section %s ends before its fields do",
					 section_name(section->kind));
	}
	return NULL;
}

static struct pdata_error *check_features(struct reader *reader)
{
	const struct recording *recording = reader_recording(reader);
	const struct feature *tracing = &recording->features[FEATURE_TRACING_DATA];
	const struct feature *btf = &recording->features[FEATURE_BPF_BTF];
	if (tracing->present)
		TRY(note(reader, tracing->offset,
			 check_tracing_data(buffer_span(&tracing->bytes))));
	TRY(note(reader, btf->offset, check_btf(recording)));
	return note(reader, btf->offset + btf->bytes.size, check_sections(recording));
}

static struct pdata_error *part_matches(const struct reader *reader, progress_fn *progress,
					const struct part_checksum *part, bool *ret)
{
	*ret = false;
	// A stream's size is known by how much of it has been read.
	uint64_t file_size = reader_container(reader)->size ?: reader_position(reader);
	if (!range_fits(part->offset, part->size, file_size))
		return NULL;
	AUTO_FREE struct checksum *checksum = checksum_create();
	AUTO_FREE uint8_t *piece = malloc(PIECE_SIZE);
	if (!checksum || !piece)
		return error_no_memory();
	for (uint64_t done = 0; done < part->size; done += PIECE_SIZE) {
		size_t size = MIN(PIECE_SIZE, part->size - done);
		TRY(reader_read_at(reader, part->offset + done, piece, size));
		checksum_add(checksum, span_of(piece, size));
		if (progress)
			progress("Checking", part->offset + done, file_size);
	}
	*ret = checksum_value(checksum) == part->checksum;
	return NULL;
}

static struct pdata_error *mismatch(const struct part_checksum *part)
{
	static const char *const names[] = {
		[PART_HEADER] = "header",
		[PART_ATTRS] = "attrs",
		[PART_RECORDS] = "records",
		[PART_FEATURE_TABLE] = "feature table",
	};
	AUTO(buffer_deinit) struct buffer name = {0};
	if (part->part < ARRAY_SIZE(names) && names[part->part])
		buffer_put_string(&name, names[part->part]);
	else if (part->feature < FEATURE_BITS && feature_name(part->feature))
		buffer_printf(&name, "feature %s", feature_name(part->feature));
	else
		buffer_printf(&name, "feature %" PRIu32, part->feature);
	return error_new(ERROR_FORMAT, "the checksum of the %s (%" PRIu64 " bytes) does not match",
			 buffer_string(&name), part->size);
}

// A tool that rewrites a file drops the marker, which changes the header. A missing marker under
// the same header is damage.
static struct pdata_error *was_rewritten(const struct reader *reader,
					 const struct checksums_section *checksums, bool *ret)
{
	*ret = !reader_container(reader)->has_marker && !reader_faults(reader)->total;
	struct part_checksum part;
	for (struct list_items it = list_items(&checksums->parts, part_checksum_layout, NULL);
	     *ret && list_next(&it, &part);) {
		bool matches = false;
		if (part.part == PART_HEADER || part.part == PART_RECORDS)
			TRY(part_matches(reader, NULL, &part, &matches));
		*ret = !matches;
	}
	return NULL;
}

struct pdata_error *checks_compare_checksums(struct reader *reader, progress_fn *progress,
					     enum checksum_coverage *ret)
{
	const struct recording *recording = reader_recording(reader);
	*ret = recording->sections.count ? CHECKSUMS_SECTIONS : CHECKSUMS_NONE;
	struct checksums_section checksums;
	if (!recording_next_section(recording, SECTION_CHECKSUMS, &(size_t){0}, &checksums))
		return NULL;
	bool rewritten;
	TRY(was_rewritten(reader, &checksums, &rewritten));
	if (rewritten)
		return NULL;

	*ret = CHECKSUMS_ALL;
	struct part_checksum part;
	for (struct list_items it = list_items(&checksums.parts, part_checksum_layout, NULL);
	     list_next(&it, &part);) {
		bool matches;
		TRY(part_matches(reader, progress, &part, &matches));
		if (!matches)
			TRY(note(reader, part.offset, mismatch(&part)));
	}
	return NULL;
}

struct pdata_error *checks_run(struct reader *reader, progress_fn *progress, struct findings *ret)
{
	*ret = (struct findings){0};
	TRY(check_records(reader, ret));
	TRY(checks_compare_checksums(reader, progress, &ret->checksums));
	return check_features(reader);
}
