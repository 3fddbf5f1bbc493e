// The feature table of a file, and the features that it lists.
#include <inttypes.h>

#include "format/limits.h"
#include "readers/container/internal.h"

struct listed {
	unsigned bit;
	uint64_t offset, size;
	bool starts_well; // After the table, and within the file.
};

struct feature_table {
	struct listed entries[FEATURE_BITS];
	size_t count, readable, starting_well;
	uint64_t offset;
};

struct pdata_error *features_charge(struct reader *reader, uint64_t size)
{
	reader->metadata_size = add_saturating(reader->metadata_size, size);
	if (reader->metadata_size <= LIMIT_METADATA_SIZE)
		return NULL;
	return error_new(ERROR_LIMIT,
			 "%s: the attrs, features and sections pass the limit of %zu MiB",
			 reader->main.name, LIMIT_METADATA_SIZE / MIB(1));
}

struct pdata_error *features_load(struct reader *reader, uint64_t offset, uint64_t size,
				  struct buffer *out)
{
	TRY(features_charge(reader, size));
	return size ? source_read(&reader->main, offset, size, out) : NULL;
}

struct pdata_error *features_check(struct reader *reader, unsigned bit)
{
	struct feature *feature = &reader->recording.features[bit];
	union any_value value;
	if (!feature->bytes.size || !feature_layout(&reader->recording, bit) ||
	    feature_decode(&reader->recording, bit, &value))
		return NULL;
	feature->damaged = true;
	return reader_fault(reader, feature->offset, "the feature %s needs more than its %zu bytes",
			    feature_name(bit), feature->bytes.size);
}

static void list_bits(const struct file_header *header, struct feature_table *table)
{
	const struct list *words = &header->feature_bits;
	// A 32-bit big-endian writer has the halves of each word the other way round. Every perf
	// sets HOSTNAME, which gives it away.
	bool crossed = words->count && words->order == ORDER_BIG &&
		       !(list_u64(words, 0) & BIT(FEATURE_HOSTNAME)) &&
		       list_u64(words, 0) & BIT(FEATURE_HOSTNAME + 32);
	for (unsigned bit = 0; bit < words->count * 64; bit++)
		if (list_u64(words, bit / 64) & BIT((bit ^ (crossed ? 32 : 0)) % 64))
			table->entries[table->count++].bit = bit;
}

static struct pdata_error *read_table(struct reader *reader, struct feature_table *table)
{
	uint64_t file_size = reader->main.size;
	table->readable = MIN(table->count, (file_size - table->offset) / EXTENT_SIZE);
	AUTO(buffer_deinit) struct buffer bytes = {0};
	TRY(features_load(reader, table->offset, table->readable * EXTENT_SIZE, &bytes));
	struct cursor c = cursor_over(buffer_span(&bytes), reader->recording.order);
	for (struct listed *entry = table->entries; entry < table->entries + table->readable;
	     entry++) {
		entry->offset = cursor_u64(&c);
		entry->size = cursor_u64(&c);
		entry->starts_well = entry->offset >= table->offset + table->count * EXTENT_SIZE &&
				     entry->offset <= file_size;
		table->starting_well += entry->starts_well;
	}
	return NULL;
}

static struct pdata_error *read_feature(struct reader *reader, const struct listed *entry)
{
	struct feature *feature = &reader->recording.features[entry->bit];
	*feature = (struct feature){
		.present = true, .bytes.order = reader->recording.order, .offset = entry->offset};
	reader->from_table[entry->bit] = true;
	TRY(features_load(reader, entry->offset, entry->size, &feature->bytes));
	if (entry->bit != FEATURE_BPF_BTF)
		return NULL;
	struct span bytes = buffer_span(&feature->bytes);
	TRY(tail_read(reader, entry->offset, &bytes));
	feature->bytes.size = bytes.size;
	return NULL;
}

static struct pdata_error *read_listed(struct reader *reader, const struct feature_table *table)
{
	AUTO(buffer_deinit) struct buffer lost = {0};
	uint64_t first_lost = 0;
	for (size_t i = 0; i < table->count; i++) {
		const struct listed *entry = &table->entries[i];
		bool is_empty = i < table->readable && !entry->size && table->starting_well;
		if (is_empty || (entry->starts_well &&
				 range_fits(entry->offset, entry->size, reader->main.size))) {
			TRY(read_feature(reader, entry));
			continue;
		}
		first_lost = first_lost ?: table->offset + i * EXTENT_SIZE;
		if (feature_name(entry->bit))
			buffer_printf(&lost, " %s", feature_name(entry->bit));
		else
			buffer_printf(&lost, " %u", entry->bit);
	}
	for (size_t i = 0; i < table->count; i++)
		TRY(features_check(reader, table->entries[i].bit));
	if (!first_lost)
		return NULL;
	return reader_fault(reader, first_lost,
			    "the file is cut or its feature table is damaged; lost are:%s",
			    buffer_string(&lost));
}

static void read_to_the_end(struct reader *reader)
{
	reader->data_end = reader->main.size;
	reader->is_cut = true;
}

// Whether records go on where the header says that they end.
static struct pdata_error *records_go_on(struct reader *reader, bool *ret)
{
	window_seek(&reader->window, &reader->main, reader->data_end, reader->main.size);
	return framing_is_certain(reader, ret);
}

struct pdata_error *features_read(struct reader *reader)
{
	struct container *container = &reader->container;
	const struct file_header *header = &container->header;
	if (!range_fits(header->data_offset, header->data_size, container->size)) {
		read_to_the_end(reader);
		return reader_fault(reader, container->size,
				    "the file is cut: its header has the records end at %#" PRIx64
				    ", and the features after them are lost",
				    add_saturating(header->data_offset, header->data_size));
	}

	struct feature_table table = {.offset = reader->data_end};
	list_bits(header, &table);
	TRY(read_table(reader, &table));
	bool among_records;
	TRY(records_go_on(reader, &among_records));
	bool has_table =
		table.starting_well * 2 > table.count || (table.starting_well && !among_records);

	// perf sets the bits first and the size last, and pdata the other way round.
	bool is_bare = !table.count && table.offset == container->size;
	container->unfinished = (container->has_marker && !table.count) ||
				(!header->data_size && !has_table && !is_bare);
	if (container->unfinished) {
		read_to_the_end(reader);
		return reader_fault(
			reader, container->size,
			"the recording is unfinished: its recorder was killed, or is still running");
	}
	if (has_table || !among_records)
		return read_listed(reader, &table);
	read_to_the_end(reader);
	return reader_fault(
		reader, table.offset,
		"the header puts the feature table among the records, so the features are lost");
}
