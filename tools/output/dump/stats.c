// How many records there are of each type, and how many samples of each event.
#include <inttypes.h>

#include "format/text/text.h"
#include "readers/container/scan.h"
#include "tools/output/console.h"
#include "tools/output/dump/dumper.h"

struct type_count {
	uint32_t type;
	uint64_t count;
};

typedef VECTOR(struct type_count) type_counts;

void stats_deinit(struct stats *stats)
{
	table_deinit(&stats->others);
	vector_deinit(&stats->samples);
}

static struct pdata_error *add_sample(struct stats *stats, const struct record *record)
{
	const struct recording *recording = stats->recording;
	const struct event *event = record_event(recording, record);
	if (unlikely(!event))
		return record_split(recording, record, &(struct record_parts){0});
	if (unlikely(event->index >= stats->samples.count))
		TRY(vector_resize(&stats->samples, recording->events.count));
	stats->samples.items[event->index]++;
	return NULL;
}

static struct pdata_error *add_other(struct stats *stats, uint32_t type)
{
	struct table_slot *slot = table_insert(&stats->others, type);
	if (!slot)
		return error_no_memory();
	slot->value++;
	return NULL;
}

struct pdata_error *stats_add(struct stats *stats, const struct record *record)
{
	if (unlikely(record->type >= ARRAY_SIZE(stats->common)))
		return add_other(stats, record->type);
	stats->common[record->type]++;
	return record->type == RECORD_SAMPLE ? add_sample(stats, record) : NULL;
}

static struct pdata_error *add_to_tally(void *stats, const struct record *record)
{
	return stats_add(stats, record);
}

// A stripe holds only common types.
static struct pdata_error *append_tally(void *tally, void *later_tally)
{
	struct stats *stats = tally;
	const struct stats *later = later_tally;
	for (size_t type = 0; type < ARRAY_SIZE(stats->common); type++)
		stats->common[type] += later->common[type];
	TRY(vector_resize(&stats->samples, stats->recording->events.count));
	for (size_t i = 0; i < later->samples.count; i++)
		stats->samples.items[i] += later->samples.items[i];
	return NULL;
}

static void deinit_tally(void *stats)
{
	stats_deinit(stats);
}

struct pdata_error *stats_scan(struct stats *stats, struct reader *reader, unsigned threads)
{
	struct stats blank = {stats->recording};
	struct scanner scanner = {threads,	console_progress, &blank,      sizeof(blank),
				  add_to_tally, append_tally,	  deinit_tally};
	return reader_scan(reader, &scanner, stats);
}

static int compare_types(const void *left, const void *right)
{
	const struct type_count *a = left, *b = right;
	return COMPARE(a->type, b->type);
}

static struct pdata_error *sort_counts(const struct stats *stats, type_counts *counts)
{
	for (uint32_t type = 0; type < ARRAY_SIZE(stats->common); type++) {
		if (stats->common[type])
			TRY(vector_append(counts, (struct type_count){type, stats->common[type]}));
	}
	table_for_each(slot, &stats->others)
		TRY(vector_append(counts, (struct type_count){slot->key, slot->value}));
	vector_sort(counts, compare_types);
	return NULL;
}

static uint64_t samples_of(const struct stats *stats, const struct event *event)
{
	return event->index < stats->samples.count ? stats->samples.items[event->index] : 0;
}

static void print_json(const struct stats *stats, const type_counts *counts, struct dumper *dumper)
{
	struct json *json = &dumper->listing.json;
	json_open_object(json, NULL);
	json_open_object(json, "records");
	vector_for_each(each, counts)
		json_unsigned(json, type_name_of(each->type).text, each->count);
	json_close_object(json);
	json_open_array(json, "events");
	vector_for_each(event, &dumper->recording->events) {
		json_open_object(json, NULL);
		json_string(json, "name", (*event)->name);
		json_unsigned(json, "samples", samples_of(stats, *event));
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
	json_end_line(json);
}

static void print_text(const struct stats *stats, const type_counts *counts, struct dumper *dumper)
{
	struct buffer *out = dumper->listing.out;
	uint64_t total = 0;
	vector_for_each(each, counts)
		total += each->count;
	buffer_printf(out, "%12s  %6s  %s\n", "Records", "Share", "Type");
	vector_for_each(each, counts) {
		buffer_printf(out, "%12" PRIu64 "  %5.1f%%  %s\n", each->count,
			      100.0 * (double)each->count / (double)total,
			      type_name_of(each->type).text);
	}
	buffer_printf(out, "%12" PRIu64 "  %6s  in all\n\n%12s  %s\n", total, "", "Samples",
		      "Event");
	vector_for_each(event, &dumper->recording->events) {
		buffer_printf(out, "%12" PRIu64 "  ", samples_of(stats, *event));
		text_safe_string(out, (*event)->name);
		buffer_put_byte(out, '\n');
	}
}

struct pdata_error *stats_print(const struct stats *stats, struct dumper *dumper)
{
	AUTO(vector_deinit) type_counts counts = {0};
	TRY(sort_counts(stats, &counts));
	if (dumper->listing.is_json)
		print_json(stats, &counts, dumper);
	else
		print_text(stats, &counts, dumper);
	return NULL;
}
