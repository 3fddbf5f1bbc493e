#include "samples/traces/walker.h"

// The limit on a path's strides, which only a crafted trace comes near. It depends on the chunk's
// size, because every stream holds a path.
enum {
	FREE_STRIDES = 1 << 15,
	STRIDES_PER_BYTE = 256,
	MOST_STRIDES = 1 << 23,
};

struct pdata_error *walker_start(struct walker *walker, struct path *path, uint64_t chunk_size)
{
	path->marks.count = path->strides.count = path->operations.count = 0;
	walker->path = path;
	walker->most_strides = MIN(FREE_STRIDES + STRIDES_PER_BYTE * chunk_size, MOST_STRIDES);
	walker->now = (struct setting){.pid = -1, .tid = -1, .cpu = -1};
	walker->has_stopped = walker->is_open = false;
	walker->next = walker->end = NULL;
	return code_finder_refresh(&walker->code);
}

static bool succeeds(struct walker *walker, struct pdata_error *error)
{
	if (!error)
		return true;
	error_destroy(error);
	walker->has_stopped = walker->code.lacks_memory = true;
	return false;
}

static void close_mark(struct walker *walker)
{
	walker->end = walker->next;
	if (!walker->is_open)
		return;
	struct path *path = walker->path;
	struct mark *mark = vector_last(&path->marks);
	path->strides.count = walker->next - path->strides.items;
	mark->strides.count = path->strides.count - mark->strides.first;
	mark->strides.instructions = walker->instructions;
	walker->is_open = false;
}

static struct mark *add_mark(struct walker *walker, enum mark_type type)
{
	struct path *path = walker->path;
	close_mark(walker);
	if (walker->has_stopped ||
	    !succeeds(walker, vector_append(&path->marks, (struct mark){walker->now, type})))
		return NULL;
	return vector_last(&path->marks);
}

void walker_open_mark(struct walker *walker)
{
	__auto_type strides = &walker->path->strides;
	close_mark(walker);
	if (strides->count >= walker->most_strides) {
		walker_add_gap(walker, GAP_TOO_LONG, 0);
		walker->has_stopped = true;
	}
	struct mark *mark =
		succeeds(walker, vector_reserve(strides, strides->count + MARK_STRIDES_MOST))
			? add_mark(walker, MARK_STRIDES)
			: NULL;
	if (mark)
		mark->strides.first = strides->count;
	walker->is_open = mark;
	walker->instructions = 0;
	walker->next = mark ? strides->items + strides->count : walker->waste;
	walker->end = walker->next + MARK_STRIDES_MOST;
}

struct pdata_error *walker_finish(struct walker *walker)
{
	close_mark(walker);
	return walker->code.lacks_memory ? error_no_memory() : NULL;
}

void walker_settle(struct walker *walker, struct setting setting, struct instruction_set set)
{
	const struct setting *old = &walker->now;
	if (setting.moment != old->moment || setting.time != old->time || setting.tid != old->tid ||
	    setting.pid != old->pid || setting.cpu != old->cpu ||
	    setting.in_transaction != old->in_transaction)
		close_mark(walker);
	code_finder_follow(&walker->code, setting.pid, setting.tid, setting.moment, set);
	setting.program = walker->code.locator.view.maps.current.space;
	walker->now = setting;
}

struct stride *walker_add_like(struct walker *walker, const struct stride *like)
{
	struct stride *stride = code_finder_stride(&walker->code, like);
	if (stride)
		walker_add(walker, stride);
	walker->has_stopped |= !stride;
	return stride;
}

bool walker_add_until(struct walker *walker, const struct block *block, uint64_t end, uint16_t kind,
		      uint64_t to)
{
	uint32_t count = block->count;
	while (count && block_address(block, count) != end)
		count--;
	if (count)
		walker_add_like(walker, &(struct stride){NULL, block, count, kind,
							 block_address(block, count - 1), to});
	return count;
}

void walker_add_gap(struct walker *walker, enum gap_cause cause, uint64_t ip)
{
	struct mark *mark = add_mark(walker, MARK_GAP);
	if (!mark)
		return;
	mark->gap.cause = cause;
	mark->gap.ip = ip;
	if (cause != GAP_NO_CODE)
		return;
	mark->gap.object = locator_find_at(&walker->code.locator, ip, walker->now.moment).object;
	if (!mark->gap.object)
		mark->gap.cause = GAP_UNMAPPED;
}

void walker_add_operation(struct walker *walker, const struct operation *operation)
{
	__auto_type operations = &walker->path->operations;
	struct mark *mark = succeeds(walker, vector_append(operations, *operation))
				    ? add_mark(walker, MARK_OPERATION)
				    : NULL;
	if (mark)
		mark->operation = operations->count - 1;
}
