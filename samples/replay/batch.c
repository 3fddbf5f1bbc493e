#include "samples/replay/batch.h"

void batch_deinit(struct batch *batch)
{
	buffer_deinit(&batch->bytes);
	vector_deinit(&batch->entries);
	vector_deinit(&batch->readings);
}

void batch_clear(struct batch *batch)
{
	batch->bytes.size = batch->entries.count = batch->readings.count = 0;
}

struct pdata_error *batch_add(struct batch *batch, struct span record,
			      const struct batch_entry *entry)
{
	TRY(vector_append(&batch->entries,
			  (struct batch_entry){entry->order, entry->offset, batch->bytes.size}));
	buffer_put_span(&batch->bytes, record);
	return buffer_check(&batch->bytes);
}

static size_t run_end(const struct batch_entry *entries, size_t start, size_t count)
{
	size_t end = MIN(start + 1, count);
	while (end < count &&
	       record_order_compare(&entries[end - 1].order, &entries[end].order) < 0)
		end++;
	return end;
}

// Merge the sorted runs of `from` in pairs, and return how many runs that leaves.
static size_t merge_runs(const struct batch_entry *from, struct batch_entry *to, size_t count)
{
	size_t runs = 0;
	for (size_t start = 0; start < count; runs++) {
		size_t middle = run_end(from, start, count), end = run_end(from, middle, count);
		for (size_t left = start, right = middle; start < end; start++) {
			bool takes_left =
				right == end ||
				(left < middle &&
				 record_order_compare(&from[left].order, &from[right].order) < 0);
			to[start] = from[takes_left ? left++ : right++];
		}
	}
	return runs;
}

// Records come as a few long runs, one from each CPU's buffer, so a natural merge sort is several
// times faster than qsort().
struct pdata_error *batch_sort(struct batch *batch)
{
	size_t count = batch->entries.count;
	if (run_end(batch->entries.items, 0, count) == count)
		return NULL;
	TRY(vector_reserve(&batch->entries, 2 * count));
	struct batch_entry *entries = batch->entries.items, *spare = entries + count;
	do
		merge_runs(entries, spare, count);
	while (merge_runs(spare, entries, count) > 1);
	return NULL;
}

static bool event_reads_counters(const struct event *event)
{
	return event->attr.sample_type & SAMPLE_READ && event->attr.read_format & READ_ID;
}

bool recording_reads_counters(const struct recording *recording)
{
	vector_for_each(event, &recording->events)
		if (event_reads_counters(*event))
			return true;
	return false;
}

static struct pdata_error *read_counter(struct batch *batch, const struct recording *recording,
					struct table *counts, const struct read_member *counter,
					size_t entry, int32_t tid)
{
	const struct event *event = recording_event_by_id(recording, counter->id);
	if (!event)
		return NULL;
	// An inherited counter counts from 0 in each thread.
	uint32_t owner = event->attr.flags & ATTR_INHERIT ? tid : 0;
	struct table_slot *last = table_insert(counts, hash_u64(hash_u64(counter->id)) ^ owner);
	if (!last)
		return error_no_memory();
	uint64_t period = counter->value - (counter->value < last->value ? 0 : last->value);
	last->value = counter->value;
	return period ? vector_append(&batch->readings, (struct reading){entry, event, period})
		      : NULL;
}

static struct pdata_error *read_sample(struct batch *batch, const struct recording *recording,
				       struct table *counts, size_t entry)
{
	struct record record = batch_record(batch, &batch->entries.items[entry], recording->order);
	if (record.type != RECORD_SAMPLE)
		return NULL;
	struct sample sample;
	const struct event *event;
	struct pdata_error *damage = sample_decode(recording, &record, &sample, &event);
	if (damage || !event_reads_counters(event))
		return error_forgive(damage); // The worker finds it again.

	struct read_values read = {0};
	struct list_items it = list_items(&sample.read, read_values_layout, &event->scope);
	if (!list_next(&it, &read))
		return NULL;
	size_t before = batch->readings.count;
	struct read_member counter = {.value = read.value, .id = read.id};
	if (!(event->attr.read_format & READ_GROUP))
		TRY(read_counter(batch, recording, counts, &counter, entry, sample.tid));
	for (it = list_items(&read.values, read_member_layout, &event->scope);
	     list_next(&it, &counter);)
		TRY(read_counter(batch, recording, counts, &counter, entry, sample.tid));
	return batch->readings.count > before
		       ? NULL
		       : vector_append(&batch->readings, (struct reading){.entry = entry});
}

struct pdata_error *batch_read_counters(struct batch *batch, const struct recording *recording,
					struct table *counts)
{
	for (size_t entry = 0; entry < batch->entries.count; entry++)
		TRY(read_sample(batch, recording, counts, entry));
	return NULL;
}
