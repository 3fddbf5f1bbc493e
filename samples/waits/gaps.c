// The kernel tells of a loss once a buffer has room again. So the gap runs from that buffer's last
// record to the notice, and other CPUs' events may have ended a wait by then: hence a pass of its
// own.
#include "samples/waits/gaps.h"

#include "samples/waits/marks.h"

struct search {
	range_vector *gaps;
	struct table last_times; // By buffer.
	struct table overflowed; // The buffers whose losses were summed up at the end.
};

static void search_deinit(struct search *search)
{
	table_deinit(&search->last_times);
	table_deinit(&search->overflowed);
}

static struct pdata_error *take_mark(void *context, const struct mark *mark)
{
	struct search *search = context;
	uint64_t buffer = mark->cpu < 0 ? BIT(32) | (uint32_t)mark->tid : (uint32_t)mark->cpu;
	struct table_slot *last = table_insert(&search->last_times, buffer);
	if (!last)
		return error_no_memory();
	struct range gap = {last->value, mark->time};
	last->value = mark->time;
	if (mark->role != MARK_LOST)
		return NULL;
	return mark->time ? vector_append(search->gaps, gap)
			  : table_set(&search->overflowed, buffer, true);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct range *a = left, *b = right;
	return COMPARE(a->first, b->first);
}

static void merge(range_vector *gaps)
{
	vector_sort(gaps, compare_gaps);
	size_t kept = 0;
	vector_for_each(gap, gaps) {
		if (kept && gap->first <= gaps->items[kept - 1].last)
			gaps->items[kept - 1].last = MAX(gaps->items[kept - 1].last, gap->last);
		else
			gaps->items[kept++] = *gap;
	}
	gaps->count = kept;
}

struct pdata_error *gaps_find(struct stage *stage, range_vector *ret)
{
	const struct losses *losses = stage_losses(stage);
	if (!losses->lost_records && !losses->lost_samples)
		return NULL;
	AUTO(search_deinit) struct search search = {ret};
	struct mark_reading reading = {
		.record_types = BIT(RECORD_LOST) | BIT(RECORD_LOST_SAMPLES) | BIT(RECORD_SWITCH) |
				BIT(RECORD_SWITCH_CPU_WIDE),
		.context = &search,
		.take = take_mark,
	};
	TRY(marks_read(stage->replay, &reading));

	// A buffer that was still full at the end never had room for its notice.
	if (losses->lost_samples > losses->lost_records) {
		table_for_each(slot, &search.overflowed) {
			uint64_t last = table_find(&search.last_times, slot->key)->value;
			TRY(vector_append(ret, (struct range){last, UINT64_MAX}));
		}
	}
	merge(ret);
	return NULL;
}
