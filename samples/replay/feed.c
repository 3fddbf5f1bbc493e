#include "samples/replay/feed.h"

#define BATCH_BYTES KIB(128)
// Windows grow from the least size until no extent is read more than a few times on average.
#define LEAST_WINDOW_BYTES KIB(512)
#define MOST_WINDOW_BYTES MIB(64)

enum {
	TOLERABLE_READS = 2,
};

// The first record of an extent, which stands for all its bytes.
struct mark {
	struct record_order order;
	size_t size;
};

typedef VECTOR(struct mark) mark_vector;

static int compare_marks(const void *a, const void *b)
{
	return record_order_compare(a, b);
}

static int compare_reaches(const void *left, const void *right)
{
	const struct extent_reach *a = left, *b = right;
	return COMPARE(a->first_window, b->first_window) ?: COMPARE(a->extent, b->extent);
}

static size_t window_of(const struct feed *feed, struct record_order order)
{
	size_t low = 0, high = feed->window_starts.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (record_order_compare(&feed->window_starts.items[middle], &order) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct pdata_error *cut_windows(struct feed *feed, const mark_vector *marks, size_t size,
				       uint64_t *reads)
{
	feed->window_starts.count = 0;
	size_t filled = 0;
	vector_for_each(mark, marks) {
		if (filled >= size) {
			TRY(vector_append(&feed->window_starts, mark->order));
			filled = 0;
		}
		filled += mark->size;
	}
	*reads = 0;
	vector_for_each(reach, &feed->wanted) {
		const struct record_extent *extent = reach->extent;
		struct record_order first = {extent->times.first, extent->position};
		struct record_order last = {extent->times.last,
					    extent->position + extent->size - 1};
		reach->first_window = window_of(feed, first);
		reach->last_window = window_of(feed, last);
		*reads += reach->last_window - reach->first_window + 1;
	}
	return NULL;
}

static struct pdata_error *plan_windows(struct feed *feed)
{
	AUTO(vector_deinit) mark_vector marks = {0};
	vector_for_each(reach, &feed->wanted) {
		const struct record_extent *extent = reach->extent;
		TRY(vector_append(&marks, (struct mark){{extent->leading_time, extent->position},
							extent->size}));
	}
	vector_sort(&marks, compare_marks);
	for (size_t size = LEAST_WINDOW_BYTES; size <= MOST_WINDOW_BYTES; size *= 2) {
		uint64_t reads;
		TRY(cut_windows(feed, &marks, size, &reads));
		if (reads <= TOLERABLE_READS * (uint64_t)marks.count)
			break;
	}
	vector_sort(&feed->wanted, compare_reaches);
	return NULL;
}

static bool is_wanted(const struct feed *feed, const struct record_extent *extent)
{
	const range_vector *times = feed->options.times;
	if (!(extent->types & feed->options.types))
		return false;
	if (!times || !times->count || feed->reads_counters)
		return true;
	vector_for_each(range, times)
		if (range->first <= extent->times.last && range->last >= extent->times.first)
			return true;
	return false;
}

struct pdata_error *feed_init(struct feed *feed, const struct extents *extents,
			      const struct feed_options *options)
{
	*feed = (struct feed){.extents = extents, .options = *options};
	feed->reads_counters = types_have(options->types, RECORD_SAMPLE) &&
			       recording_reads_counters(extents->recording);
	feed->options.in_order |= feed->reads_counters;
	vector_for_each(extent, &extents->list)
		if (is_wanted(feed, extent))
			TRY(vector_append(&feed->wanted, (struct extent_reach){extent}));
	return feed->options.in_order ? plan_windows(feed) : NULL;
}

void feed_deinit(struct feed *feed)
{
	table_deinit(&feed->counts);
	vector_deinit(&feed->wanted);
	vector_deinit(&feed->window_starts);
	vector_deinit(&feed->active);
	batch_deinit(&feed->loaded);
	batch_deinit(&feed->window);
}

// Add what an extent has of a window.
static struct pdata_error *gather(struct feed *feed, const struct extent_reach *reach,
				  size_t window)
{
	if (reach->first_window == reach->last_window)
		return extents_load(feed->extents, reach->extent, feed->options.types,
				    &feed->window);
	batch_clear(&feed->loaded);
	TRY(extents_load(feed->extents, reach->extent, feed->options.types, &feed->loaded));
	const struct record_order *starts = feed->window_starts.items;
	vector_for_each(entry, &feed->loaded.entries) {
		if (window > reach->first_window &&
		    record_order_compare(&entry->order, &starts[window - 1]) < 0)
			continue;
		if (window < reach->last_window &&
		    record_order_compare(&entry->order, &starts[window]) >= 0)
			continue;
		struct record record =
			batch_record(&feed->loaded, entry, feed->extents->recording->order);
		TRY(batch_add(&feed->window, record.bytes, entry));
	}
	return NULL;
}

static struct pdata_error *load_window(struct feed *feed)
{
	size_t window = feed->next_window++;
	while (feed->started < feed->wanted.count &&
	       feed->wanted.items[feed->started].first_window == window) {
		TRY(vector_append(&feed->active, feed->wanted.items[feed->started]));
		feed->started++;
	}
	batch_clear(&feed->window);
	feed->dealt = 0;
	size_t kept = 0;
	vector_for_each(reach, &feed->active) {
		TRY(gather(feed, reach, window));
		if (reach->last_window > window)
			feed->active.items[kept++] = *reach;
	}
	feed->active.count = kept;
	return batch_sort(&feed->window);
}

static struct pdata_error *deal_in_order(struct feed *feed, struct batch *batch)
{
	const struct recording *recording = feed->extents->recording;
	const struct batch *window = &feed->window;
	while (feed->dealt == window->entries.count &&
	       feed->next_window <= feed->window_starts.count)
		TRY(load_window(feed));
	while (feed->dealt < window->entries.count && batch->bytes.size < BATCH_BYTES) {
		const struct batch_entry *entry = &window->entries.items[feed->dealt++];
		TRY(batch_add(batch, batch_record(window, entry, recording->order).bytes, entry));
	}
	return feed->reads_counters ? batch_read_counters(batch, recording, &feed->counts) : NULL;
}

struct pdata_error *feed_claim(struct feed *feed, struct batch *batch, struct claim *ret)
{
	batch_clear(batch);
	batch->number = feed->batch_count++;
	*ret = (struct claim){.first = feed->started};
	if (feed->options.in_order) {
		TRY(deal_in_order(feed, batch));
	} else {
		for (size_t size = 0; size < BATCH_BYTES && feed->started < feed->wanted.count;
		     ret->count++)
			size += feed->wanted.items[feed->started++].extent->size;
	}
	ret->is_end = !ret->count && !batch->entries.count;
	return NULL;
}

struct pdata_error *feed_fill(const struct feed *feed, const struct claim *claim,
			      struct batch *batch)
{
	for (size_t i = claim->first; i < claim->first + claim->count; i++)
		TRY(extents_load(feed->extents, feed->wanted.items[i].extent, feed->options.types,
				 batch));
	return NULL;
}

struct pdata_error *feed_next(struct feed *feed, struct batch *batch)
{
	struct claim claim;
	TRY(feed_claim(feed, batch, &claim));
	return feed_fill(feed, &claim, batch);
}
