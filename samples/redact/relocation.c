#include "samples/redact/relocation.h"

enum {
	// The largest page in common use. Even the low bits of generated code's address are random.
	RUN_ALIGNMENT = 64 << 10,
};

void relocation_deinit(struct relocation *space)
{
	vector_deinit(&space->runs);
}

struct pdata_error *relocation_add(struct relocation *space, uint64_t start, uint64_t size)
{
	struct run run = {start, add_saturating(start, MAX(size, 1)), .order = space->runs.count};
	return vector_append(&space->runs, run);
}

static int compare_starts(const void *left, const void *right)
{
	const struct run *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

static int compare_orders(const void *left, const void *right)
{
	const struct run *a = left, *b = right;
	return COMPARE(a->order, b->order);
}

static void join_overlapping(struct relocation *space)
{
	vector_sort(&space->runs, compare_starts);
	size_t kept = 0;
	vector_for_each(run, &space->runs) {
		struct run *last = kept ? &space->runs.items[kept - 1] : NULL;
		if (last && run->start < last->end) {
			last->end = MAX(last->end, run->end);
			last->order = MIN(last->order, run->order);
		} else {
			space->runs.items[kept++] = *run;
		}
	}
	space->runs.count = kept;
}

struct pdata_error *relocation_lay_out(struct relocation *space, uint64_t low, uint64_t high)
{
	const uint64_t first_high = high;
	join_overlapping(space);
	vector_sort(&space->runs, compare_orders);
	vector_for_each(run, &space->runs) {
		uint64_t *next = run->start <= UINT32_MAX ? &low : &high;
		run->moved_to = *next;
		// A gap follows each run, so that no return address falls in the next.
		uint64_t end =
			add_saturating(add_saturating(*next, run->end - run->start), RUN_ALIGNMENT);
		if (end > UINT64_MAX - RUN_ALIGNMENT || (next == &low && end > first_high))
			return error_new(ERROR_LIMIT, "its maps leave no room to move them");
		*next = ALIGN_UP(end, RUN_ALIGNMENT);
	}
	vector_sort(&space->runs, compare_starts);
	return NULL;
}

const struct run *relocation_find(const struct relocation *space, uint64_t address)
{
	size_t rank = vector_rank(&space->runs, start, address);
	const struct run *run = rank ? &space->runs.items[rank - 1] : NULL;
	return run && address < run->end ? run : NULL;
}
