#include "samples/rewrite/rewrite.h"

#include "format/sections/chunk.h"
#include "readers/container/walk.h"
#include "samples/rewrite/downgrade.h"
#include "samples/rewrite/mend.h"
#include "samples/verify/checks.h"

enum {
	DEFAULT_LEVEL = 1, // perf's.
	// A file may not choose what its copy costs: level 22 takes 700 MiB for each thread.
	HIGHEST_INHERITED_LEVEL = 9,
	PROGRESS_INTERVAL = 4096, // Records.
};

struct copy {
	struct reader *reader;
	struct writer *writer;
	const struct rewrite_options *options;
	bool verbatim, drops_carriers;
};

static bool is_compressed(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

struct check {
	const struct recording *recording;
	bool compressed;
};

static struct pdata_error *check_record(void *context, const struct record *record)
{
	struct check *check = context;
	check->compressed |= is_compressed(record);
	return record_check(check->recording, record);
}

struct pdata_error *rewrite_prepare(struct reader *reader, progress_fn *progress,
				    struct recording *ret)
{
	const struct recording *original = reader_recording(reader);
	struct check check = {original};
	TRY(walk_records(reader, check_record, &check));
	TRY(checks_compare_checksums(reader, progress, &(enum checksum_coverage){0}));

	TRY(recording_copy(ret, original));
	for (unsigned bit = 0; bit < FEATURE_BITS; bit++) {
		if (original->features[bit].damaged || bit == FEATURE_DIR_FORMAT)
			recording_drop_feature(ret, bit);
	}
	if (!check.compressed || ret->features[FEATURE_COMPRESSED].present)
		return NULL;
	struct compression_feature lost = {.method = COMPRESSION_ZSTD, .level = DEFAULT_LEVEL};
	return feature_encode(ret, FEATURE_COMPRESSED, &lost);
}

struct rewrite_options rewrite_options_like(const struct reader *reader,
					    const struct recording *prepared)
{
	const struct container *container = reader_container(reader);
	struct rewrite_options options = {
		.writer = {.section_level = DEFAULT_LEVEL,
			   .bare = !container->has_marker && !container->has_tail}};
	struct compression_feature compression;
	if (feature_decode(prepared, FEATURE_COMPRESSED, &compression))
		options.writer.level = MAX(1, MIN(compression.level, HIGHEST_INHERITED_LEVEL));
	return options;
}

// Whether the reader has moved all that a record says into the recording.
static bool is_carrier(const struct record *record)
{
	return (record->type >= RECORD_HEADER_ATTR && record->type <= RECORD_HEADER_BUILD_ID) ||
	       record->type == RECORD_HEADER_FEATURE;
}

static struct pdata_error *copy_record(const struct copy *copy, const struct record *record)
{
	if (copy->verbatim ? record->compressed : is_compressed(record))
		return NULL;
	if (record_is_chunk(record) || (copy->drops_carriers && is_carrier(record)))
		return NULL;
	if (reader_faults(copy->reader)->total) {
		struct pdata_error *fault = record_check(reader_recording(copy->reader), record);
		if (fault)
			return reader_tolerate(copy->reader, record->offset, fault);
	}
	bool kept;
	TRY(cut_keeps(&copy->options->cut, record, &kept));
	if (!kept)
		return NULL;
	if (copy->options->insert)
		TRY(copy->options->insert(copy->options->context, record, copy->writer));
	if (copy->options->edit)
		TRY(copy->options->edit(copy->options->context, &record));
	if (!record)
		return NULL;
	if (record_type_name(record->type) && !perf_release_reads(PERF_RELEASE(6, 1), record->type))
		TRY(warnings_add(
			copy->options->warnings,
			"older perfs stop at a %s record; `pdata convert --for-perf VERSION` makes a file for them",
			record_type_name(record->type)));
	return writer_put_record(copy->writer, record);
}

static bool is_too_large(const struct copy *copy)
{
	return copy->options->most_bytes && writer_size(copy->writer) > copy->options->most_bytes;
}

static struct pdata_error *copy_records(const struct copy *copy)
{
	TRY(reader_rewind(copy->reader));
	for (uint64_t count = 0;; count++) {
		const struct record *record;
		TRY(reader_next(copy->reader, &record));
		if (!record || is_too_large(copy))
			return NULL;
		TRY(copy_record(copy, record));
		if (count % PROGRESS_INTERVAL == 0 && copy->options->progress)
			copy->options->progress("Writing", reader_position(copy->reader),
						reader_container(copy->reader)->size);
	}
}

// Each file of a directory is a zstd stream of its own, and pdata's hold chunks that are made anew.
// perf before 6.16 cannot read COMPRESSED2.
static bool can_copy_verbatim(const struct reader *reader)
{
	const struct container *container = reader_container(reader);
	return !container->directory && !container->has_marker && !container->has_compressed2 &&
	       !reader_faults(reader)->total;
}

// perf reads compressed records only if it gets as far as the feature that says so.
static struct pdata_error *keep_compression_readable(struct recording *recording,
						     struct warnings *warnings, int *level)
{
	if (feature_layout(recording, FEATURE_CMDLINE) != hiperf_command_line_feature_layout)
		return mend_host_name(recording);
	*level = 0;
	return warnings_add(
		warnings,
		"the records stay uncompressed, since perf could not read hiperf's otherwise");
}

struct pdata_error *rewrite_to_file(struct reader *reader, struct recording *recording,
				    const struct output_file *file,
				    const struct rewrite_options *options)
{
	const struct container *container = reader_container(reader);
	struct writer_options how = options->writer;
	how.pipe |= file->is_stream;
	struct copy copy = {
		.reader = reader,
		.options = options,
		.verbatim = options->verbatim && how.level && can_copy_verbatim(reader),
		.drops_carriers = how.pipe || container->pipe || container->has_marker ||
				  container->has_tail || container->unfinished,
	};
	how.precompressed = copy.verbatim;
	if (how.level && !copy.verbatim)
		TRY(keep_compression_readable(recording, options->warnings, &how.level));

	AUTO(writer_guard) struct writer *writer = NULL;
	TRY(writer_create(file->fd, file->name, recording, &how, &writer));
	copy.writer = writer;
	TRY(copy_records(&copy));
	return is_too_large(&copy) ? writer_flush(writer) : writer_finish(writer);
}
