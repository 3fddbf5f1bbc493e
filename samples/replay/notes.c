#include "samples/replay/notes.h"

#include "format/base/memory.h"

#define SMALLEST_FILE MIB(4)
#define LARGEST_POOL MIB(48)

struct pdata_error *note_pool_init(struct note_pool *pool, uint64_t file_size)
{
	if (file_size < SMALLEST_FILE)
		return NULL;
	pool->size = MIN(file_size, LARGEST_POOL);
	pool->bytes = memory_resize(NULL, pool->size, 1);
	return pool->bytes ? NULL : error_no_memory();
}

void note_pool_deinit(struct note_pool *pool)
{
	free(pool->bytes);
}

static void end_run(struct note_taker *taker)
{
	if (taker->run.count && !taker->notes.failed)
		memcpy(taker->notes.data + taker->run_at, &taker->run, sizeof(taker->run));
	taker->run.count = 0;
}

void note_taker_add(struct note_taker *taker, const struct event *event, const struct sample *head,
		    enum cpu_mode mode)
{
	struct note_run *run = &taker->run;
	if (!run->count || run->tid != head->tid || run->pid != head->pid ||
	    run->event != event->index || !note_fits(run, head->time, 0)) {
		end_run(taker);
		*run = (struct note_run){head->time, head->pid, head->tid, event->index};
		taker->run_at = taker->notes.size;
		buffer_extend(&taker->notes, sizeof(*run));
	}
	uint64_t period = event->plan.period ? head->period : event->attr.sample_period;
	struct note note = note_of(run, head->ip, mode, head->time, period);
	buffer_put(&taker->notes, &note, sizeof(note));
	taker->is_spoilt |= !note_fits(run, head->time, period) || !head->time;
	run->count++;
}

void note_taker_finish(struct note_taker *taker, struct record_extent *extent)
{
	end_run(taker);
	struct note_pool *pool = taker->pool;
	size_t size = taker->notes.size;
	// A sample may have joined an extent that was finished. Neither part of its notes is whole.
	bool is_part = extent->is_noted;
	if (is_part && (size || taker->is_spoilt))
		extent->notes = span_of(NULL, 0);
	extent->is_noted = true;
	if (size && !is_part && !taker->is_spoilt && !taker->notes.failed &&
	    pool->used < pool->size) {
		size_t at = atomic_fetch_add(&pool->used, size);
		if (range_fits(at, size, pool->size))
			extent->notes =
				span_of(memcpy(pool->bytes + at, taker->notes.data, size), size);
	}
	taker->notes.size = 0;
	taker->is_spoilt = false;
}
