#include "samples/replay/batcher.h"

#define BATCH_BYTES KIB(128)
// Windows grow from the least size until no extent is read more than a few times on average.
#define LEAST_WINDOW_BYTES KIB(64)
#define LEAST_WIDE_WINDOW_BYTES KIB(512)
#define MOST_WINDOW_BYTES MIB(64)
#define SMALL_WINDOW_BYTES MIB(2) // Of all the extents that reach into it.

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
	size_t least = batcher->options.wide_windows ? LEAST_WIDE_WINDOW_BYTES : LEAST_WINDOW_BYTES;
	for (size_t size = least; size <= MOST_WINDOW_BYTES; size *= 2) {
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
	batch_deinit(&batcher->large_window);
}

void claim_deinit(struct claim *claim)
{
	vector_deinit(&claim->reaches);
}

// Add what an extent has of a window.
static struct pdata_error *gather(const struct batcher *batcher, const struct extent_reach *reach,
				  size_t window, struct batch *batch)
{
	size_t kept = batch->entries.count, size = batch->bytes.size;
	TRY(extents_load(batcher->extents, reach->extent, batcher->options.types, batch));
	if (reach->first_window == reach->last_window)
		return NULL;
	const struct record_order *starts = batcher->window_starts.items;
	for (size_t i = kept; i < batch->entries.count; i++) {
		struct batch_entry entry = batch->entries.items[i];
		if ((window > reach->first_window &&
		     record_order_compare(&entry.order, &starts[window - 1]) < 0) ||
		    (window < reach->last_window &&
		     record_order_compare(&entry.order, &starts[window]) >= 0))
			continue;
		struct span bytes =
			batch_record(batch, &entry, batcher->extents->recording->order).bytes;
		memmove(batch->bytes.data + size, bytes.data, bytes.size);
		entry.at = size;
		size += bytes.size;
		batch->entries.items[kept++] = entry;
	}
	batch->entries.count = kept;
	batch->bytes.size = size;
	return NULL;
}

struct pdata_error *batcher_fill(const struct batcher *batcher, const struct claim *claim,
				 struct batch *batch)
{
	vector_for_each(reach, &claim->reaches)
		TRY(gather(batcher, reach, claim->window, batch));
	return batcher->options.in_order && claim->reaches.count ? batch_sort(batch) : NULL;
}

// Gives the size of the extents.
static struct pdata_error *claim_window(struct batcher *batcher, struct claim *claim, size_t *size)
{
	claim->window = batcher->next_window++;
	while (batcher->started < batcher->wanted.count &&
	       batcher->wanted.items[batcher->started].first_window == claim->window) {
		TRY(vector_append(&batcher->active, batcher->wanted.items[batcher->started]));
		batcher->started++;
	}
	size_t kept = 0;
	vector_for_each(reach, &batcher->active) {
		TRY(vector_append(&claim->reaches, *reach));
		*size += reach->extent->size;
		if (reach->last_window > claim->window)
			batcher->active.items[kept++] = *reach;
	}
	batcher->active.count = kept;
	return NULL;
}

static struct pdata_error *deal_in_order(struct batcher *batcher, struct batch *batch,
					 struct claim *claim)
{
	const struct recording *recording = batcher->extents->recording;
	struct batch *window = &batcher->large_window;
	while (batcher->dealt == window->entries.count &&
	       batcher->next_window <= batcher->window_starts.count) {
		size_t size = 0;
		TRY(claim_window(batcher, claim, &size));
		if (size && size <= SMALL_WINDOW_BYTES && !batcher->reads_counters)
			return NULL;
		batch_clear(window);
		batcher->dealt = 0;
		TRY(batcher_fill(batcher, claim, window));
		claim->reaches.count = 0;
	}
	while (batcher->dealt < window->entries.count && batch->bytes.size < BATCH_BYTES) {
		const struct batch_entry *entry = &window->entries.items[batcher->dealt++];
		TRY(batch_add(batch, batch_record(window, entry, recording->order).bytes, entry));
	}
	return batcher->reads_counters ? batch_read_counters(batch, recording, &batcher->counts)
				       : NULL;
}

static struct pdata_error *deal_as_they_lie(struct batcher *batcher, struct claim *claim)
{
	for (size_t size = 0; size < BATCH_BYTES && batcher->started < batcher->wanted.count;) {
		const struct extent_reach *reach = &batcher->wanted.items[batcher->started++];
		TRY(vector_append(&claim->reaches, *reach));
		size += reach->extent->size;
	}
	return NULL;
}

struct pdata_error *batcher_claim(struct batcher *batcher, struct batch *batch, struct claim *claim)
{
	batch_clear(batch);
	batch->number = batcher->batch_count++;
	claim->reaches.count = 0;
	TRY(batcher->options.in_order ? deal_in_order(batcher, batch, claim)
				      : deal_as_they_lie(batcher, claim));
	claim->is_end = !claim->reaches.count && !batch->entries.count;
	return NULL;
}

struct pdata_error *batcher_next(struct batcher *batcher, struct batch *batch)
{
	AUTO(claim_deinit) struct claim claim = {0};
	do {
		TRY(batcher_claim(batcher, batch, &claim));
		TRY(batcher_fill(batcher, &claim, batch));
	} while (!batch->entries.count && !claim.is_end);
	return NULL;
}
