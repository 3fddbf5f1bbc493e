#include "samples/replay/batcher.h"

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

static size_t window_of(const struct batcher *batcher, struct record_order order)
{
	size_t low = 0, high = batcher->window_starts.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (record_order_compare(&batcher->window_starts.items[middle], &order) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct pdata_error *cut_windows(struct batcher *batcher, const mark_vector *marks,
				       size_t size, uint64_t *reads)
{
	batcher->window_starts.count = 0;
	size_t filled = 0;
	vector_for_each(mark, marks) {
		if (filled >= size) {
			TRY(vector_append(&batcher->window_starts, mark->order));
			filled = 0;
		}
		filled += mark->size;
	}
	*reads = 0;
	vector_for_each(reach, &batcher->wanted) {
		const struct record_extent *extent = reach->extent;
		struct record_order first = {extent->times.first, extent->position};
		struct record_order last = {extent->times.last,
					    extent->position + extent->size - 1};
		reach->first_window = window_of(batcher, first);
		reach->last_window = window_of(batcher, last);
		*reads += reach->last_window - reach->first_window + 1;
	}
	return NULL;
}

static struct pdata_error *plan_windows(struct batcher *batcher)
{
	AUTO(vector_deinit) mark_vector marks = {0};
	vector_for_each(reach, &batcher->wanted) {
		const struct record_extent *extent = reach->extent;
		TRY(vector_append(&marks, (struct mark){{extent->leading_time, extent->position},
							extent->size}));
	}
	vector_sort(&marks, compare_marks);
	for (size_t size = LEAST_WINDOW_BYTES; size <= MOST_WINDOW_BYTES; size *= 2) {
		uint64_t reads;
		TRY(cut_windows(batcher, &marks, size, &reads));
		if (reads <= TOLERABLE_READS * (uint64_t)marks.count)
			break;
	}
	vector_sort(&batcher->wanted, compare_reaches);
	return NULL;
}

static bool is_wanted(const struct batcher *batcher, const struct record_extent *extent)
{
	const range_vector *times = batcher->options.times;
	if (!(extent->types & batcher->options.types))
		return false;
	if (!times || !times->count || batcher->reads_counters)
		return true;
	vector_for_each(range, times)
		if (range->first <= extent->times.last && range->last >= extent->times.first)
			return true;
	return false;
}

struct pdata_error *batcher_init(struct batcher *batcher, const struct extents *extents,
				 const struct batcher_options *options)
{
	*batcher = (struct batcher){.extents = extents, .options = *options};
	batcher->reads_counters = types_have(options->types, RECORD_SAMPLE) &&
				  recording_reads_counters(extents->recording);
	batcher->options.in_order |= batcher->reads_counters;
	vector_for_each(extent, &extents->list)
		if (is_wanted(batcher, extent))
			TRY(vector_append(&batcher->wanted, (struct extent_reach){extent}));
	return batcher->options.in_order ? plan_windows(batcher) : NULL;
}

void batcher_deinit(struct batcher *batcher)
{
	table_deinit(&batcher->counts);
	vector_deinit(&batcher->wanted);
	vector_deinit(&batcher->window_starts);
	vector_deinit(&batcher->active);
	batch_deinit(&batcher->loaded);
	batch_deinit(&batcher->window);
}

// Add what an extent has of a window.
static struct pdata_error *gather(struct batcher *batcher, const struct extent_reach *reach,
				  size_t window)
{
	if (reach->first_window == reach->last_window)
		return extents_load(batcher->extents, reach->extent, batcher->options.types,
				    &batcher->window);
	batch_clear(&batcher->loaded);
	TRY(extents_load(batcher->extents, reach->extent, batcher->options.types,
			 &batcher->loaded));
	const struct record_order *starts = batcher->window_starts.items;
	vector_for_each(entry, &batcher->loaded.entries) {
		if (window > reach->first_window &&
		    record_order_compare(&entry->order, &starts[window - 1]) < 0)
			continue;
		if (window < reach->last_window &&
		    record_order_compare(&entry->order, &starts[window]) >= 0)
			continue;
		struct record record =
			batch_record(&batcher->loaded, entry, batcher->extents->recording->order);
		TRY(batch_add(&batcher->window, record.bytes, entry));
	}
	return NULL;
}

static struct pdata_error *load_window(struct batcher *batcher)
{
	size_t window = batcher->next_window++;
	while (batcher->started < batcher->wanted.count &&
	       batcher->wanted.items[batcher->started].first_window == window) {
		TRY(vector_append(&batcher->active, batcher->wanted.items[batcher->started]));
		batcher->started++;
	}
	batch_clear(&batcher->window);
	batcher->dealt = 0;
	size_t kept = 0;
	vector_for_each(reach, &batcher->active) {
		TRY(gather(batcher, reach, window));
		if (reach->last_window > window)
			batcher->active.items[kept++] = *reach;
	}
	batcher->active.count = kept;
	return batch_sort(&batcher->window);
}

static struct pdata_error *deal_in_order(struct batcher *batcher, struct batch *batch)
{
	const struct recording *recording = batcher->extents->recording;
	const struct batch *window = &batcher->window;
	while (batcher->dealt == window->entries.count &&
	       batcher->next_window <= batcher->window_starts.count)
		TRY(load_window(batcher));
	while (batcher->dealt < window->entries.count && batch->bytes.size < BATCH_BYTES) {
		const struct batch_entry *entry = &window->entries.items[batcher->dealt++];
		TRY(batch_add(batch, batch_record(window, entry, recording->order).bytes, entry));
	}
	return batcher->reads_counters ? batch_read_counters(batch, recording, &batcher->counts)
				       : NULL;
}

struct pdata_error *batcher_claim(struct batcher *batcher, struct batch *batch, struct claim *ret)
{
	batch_clear(batch);
	batch->number = batcher->batch_count++;
	*ret = (struct claim){.first = batcher->started};
	if (batcher->options.in_order) {
		TRY(deal_in_order(batcher, batch));
	} else {
		for (size_t size = 0;
		     size < BATCH_BYTES && batcher->started < batcher->wanted.count; ret->count++)
			size += batcher->wanted.items[batcher->started++].extent->size;
	}
	ret->is_end = !ret->count && !batch->entries.count;
	return NULL;
}

struct pdata_error *batcher_fill(const struct batcher *batcher, const struct claim *claim,
				 struct batch *batch)
{
	for (size_t i = claim->first; i < claim->first + claim->count; i++)
		TRY(extents_load(batcher->extents, batcher->wanted.items[i].extent,
				 batcher->options.types, batch));
	return NULL;
}

struct pdata_error *batcher_next(struct batcher *batcher, struct batch *batch)
{
	struct claim claim;
	TRY(batcher_claim(batcher, batch, &claim));
	return batcher_fill(batcher, &claim, batch);
}
