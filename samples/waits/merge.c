#include "samples/waits/merge.h"

struct run {
	const uint8_t *next, *end;
	uint64_t position;
	uint64_t marks[];
};

// A run, with the time of its next mark.
struct merge_head {
	uint64_t time;
	struct run *run;
};

static inline bool is_before(const struct merge_head *a, const struct merge_head *b)
{
	return likely(a->time != b->time) ? a->time < b->time : a->run->position < b->run->position;
}

static struct pdata_error *add_run(struct merge *merge, const struct run_header *header)
{
	TRY(vector_reserve(&merge->heap, merge->heap.count + 1));
	struct run *run = malloc(sizeof(*run) + header->size);
	if (!run)
		return error_no_memory();
	memcpy(run->marks, header + 1, header->size);
	run->next = (const uint8_t *)run->marks;
	run->end = run->next + header->size;
	run->position = header->position;

	struct merge_head *heap = merge->heap.items;
	struct merge_head head = {((const struct mark *)run->next)->time, run};
	size_t at = merge->heap.count++;
	for (; at && is_before(&head, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = head;
	return NULL;
}

static inline void replace_first(struct merge_head *heap, size_t count, struct merge_head head)
{
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
		if (!is_before(&heap[child], &head))
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

static struct pdata_error *hand_on(struct merge *merge, uint64_t last_time)
{
	struct merge_head *heap = merge->heap.items;
	while (merge->heap.count && heap->time <= last_time) {
		struct run *run = heap->run;
		const struct mark *mark = (const struct mark *)run->next;
		TRY(merge->take(merge->context, mark));
		run->next += mark->size;
		if (likely(run->next < run->end)) {
			__builtin_prefetch(run->next + 128);
			struct merge_head head = {((const struct mark *)run->next)->time, run};
			replace_first(heap, merge->heap.count, head);
		} else {
			merge->heap.count--;
			replace_first(heap, merge->heap.count, heap[merge->heap.count]);
			free(run);
		}
	}
	return NULL;
}

struct pdata_error *merge_add(struct merge *merge, struct span runs)
{
	for (size_t at = 0; at < runs.size;) {
		const struct run_header *header = (const struct run_header *)(runs.data + at);
		if (header->settled)
			TRY(hand_on(merge, header->settled - 1));
		TRY(add_run(merge, header));
		at += sizeof(*header) + header->size;
	}
	return NULL;
}

struct pdata_error *merge_finish(struct merge *merge)
{
	return hand_on(merge, UINT64_MAX);
}

void merge_deinit(struct merge *merge)
{
	vector_for_each(head, &merge->heap)
		free(head->run);
	vector_deinit(&merge->heap);
}
