#include "samples/traces/lanes.h"

struct pdata_error *lanes_init(struct lanes *lanes, struct decoder *decoder)
{
	lanes->decoder = decoder;
	vector_for_each(stream, &decoder->traces->streams)
		TRY(vector_append(&lanes->all, (struct lane){stream, .pace = 1}));
	vector_for_each(lane, &lanes->all)
		TRY(vector_append(&lanes->heap, lane));
	return NULL;
}

static void release_chunk(struct lanes *lanes, struct leg *leg)
{
	if (leg->chunk.state)
		lanes->decoder->release(lanes->decoder, &leg->chunk);
	leg->chunk.state = NULL;
}

static void destroy_legs(struct lanes *lanes, struct leg *leg)
{
	for (struct leg *next; leg; leg = next) {
		next = leg->next;
		release_chunk(lanes, leg);
		buffer_deinit(&leg->chunk.bytes);
		vector_deinit(&leg->path.marks);
		vector_deinit(&leg->path.strides);
		vector_deinit(&leg->path.operations);
		code_cache_release(leg->cache);
		error_guard(&leg->error);
		free(leg);
	}
}

void lanes_deinit(struct lanes *lanes)
{
	vector_for_each(lane, &lanes->all)
		destroy_legs(lanes, lane->first);
	destroy_legs(lanes, lanes->spent);
	destroy_legs(lanes, lanes->spare);
	vector_deinit(&lanes->all);
	vector_deinit(&lanes->heap);
	vector_deinit(&lanes->fresh);
}

static bool is_earlier(const struct lane *a, const struct lane *b)
{
	return a->moment != b->moment ? a->moment < b->moment : a < b;
}

static void sink_top(struct lanes *lanes)
{
	struct lane **heap = lanes->heap.items;
	for (size_t at = 0, child; (child = 2 * at + 1) < lanes->heap.count; at = child) {
		child += child + 1 < lanes->heap.count && is_earlier(heap[child + 1], heap[child]);
		if (is_earlier(heap[at], heap[child]))
			return;
		struct lane *later = heap[at];
		heap[at] = heap[child];
		heap[child] = later;
	}
}

static void push(struct leg **list, struct leg *leg)
{
	leg->next = *list;
	*list = leg;
}

struct lane *lanes_peek(struct lanes *lanes, struct mark **mark)
{
	*mark = NULL;
	while (lanes->heap.count) {
		struct lane *lane = lanes->heap.items[0];
		struct leg *leg = lane->first;
		if (!leg && lane->cut < lane->stream->size)
			return lane;
		if (!leg) {
			lanes->heap.items[0] = lanes->heap.items[--lanes->heap.count];
			sink_top(lanes);
		} else if (lane->next_mark == leg->path.marks.count) {
			lane->first = leg->next;
			lane->next_mark = 0;
			lanes->queued--;
			push(&lanes->spent, leg);
		} else {
			struct mark *next = &leg->path.marks.items[lane->next_mark];
			lane->time = next->setting.time = MAX(next->setting.time, lane->time);
			if (next->setting.moment <= lane->moment) {
				*mark = next;
				return lane;
			}
			lane->moment = next->setting.moment;
			sink_top(lanes);
		}
	}
	return NULL;
}

static struct pdata_error *cut_leg(struct lanes *lanes, struct lane *lane)
{
	if (!lanes->spare && !(lanes->spare = calloc(1, sizeof(*lanes->spare))))
		return error_no_memory();
	struct leg *leg = lanes->spare;
	leg->chunk = (struct chunk){lane->stream, lane->cut, lane->cut, leg->chunk.bytes};
	leg->chunk.bytes.size = 0;
	TRY(lanes->decoder->cut(lanes->decoder, &leg->chunk));
	lane->is_blocked = leg->chunk.end == lane->cut;
	if (lane->is_blocked)
		return NULL;
	TRY(vector_append(&lanes->fresh, leg));
	lanes->spare = leg->next;
	leg->next = NULL;
	*(lane->first ? &lane->last->next : &lane->first) = leg;
	lane->last = leg;
	lanes->cut_size += leg->chunk.end - lane->cut;
	lane->cut = leg->chunk.end;
	lane->horizon = add_saturating(lane->horizon, lane->pace);
	lanes->queued++;
	return NULL;
}

// The lane that will run out of legs first, among the first so many in the heap.
static struct lane *neediest(const struct lanes *lanes)
{
	struct lane *best = NULL;
	for (size_t i = 0; i < MIN(lanes->heap.count, 1024); i++) {
		struct lane *lane = lanes->heap.items[i];
		if (lane->cut < lane->stream->size && !lane->is_blocked &&
		    (!best || lane->horizon < best->horizon))
			best = lane;
	}
	return best;
}

struct pdata_error *lanes_cut(struct lanes *lanes, size_t count)
{
	struct lane *lane = lanes->heap.items[0];
	do
		TRY(cut_leg(lanes, lane));
	while (lanes->fresh.count < count && lanes->queued < lanes->heap.count + 2 * count &&
	       (lane = neediest(lanes)));
	return NULL;
}

static struct pdata_error *decode(struct leg *leg, const struct decoder *decoder,
				  struct walker *walker)
{
	const struct chunk *chunk = &leg->chunk;
	TRY(walker_start(walker, &leg->path, chunk->end - chunk->position));
	leg->cache = code_cache_hold(walker->code.cache);
	TRY(decoder->decode(decoder, chunk, walker));

	const struct aux_piece *last = aux_stream_piece(chunk->stream, chunk->end - 1);
	if (last->gap && chunk->end == last->stretch_end) {
		if (!leg->path.marks.count) {
			struct turn turn = traces_running(decoder->traces, chunk->stream, last, 0);
			walker->now =
				(struct setting){0, 0, turn.pid, turn.tid, chunk->stream->cpu};
		}
		walker_add_gap(walker, last->gap, 0);
	}
	return walker_finish(walker);
}

void leg_decode(struct leg *leg, const struct decoder *decoder, struct walker *walker)
{
	leg->error = decode(leg, decoder, walker);
}

struct pdata_error *lanes_tidy(struct lanes *lanes)
{
	vector_for_each(fresh, &lanes->fresh) {
		struct leg *leg = *fresh;
		TRY(HAND_OVER(leg->error));
		struct lane *lane =
			&lanes->all
				 .items[leg->chunk.stream - lanes->decoder->traces->streams.items];
		release_chunk(lanes, leg);
		lane->is_blocked = false;
		if (!leg->path.marks.count)
			continue;
		lane->horizon = vector_last(&leg->path.marks)->setting.moment;
		lane->pace = lane->horizon -
			     MIN(leg->path.marks.items->setting.moment, lane->horizon) + 1;
	}
	lanes->fresh.count = 0;
	for (struct leg *leg; (leg = lanes->spent);) {
		lanes->spent = leg->next;
		code_cache_release(HAND_OVER(leg->cache));
		push(&lanes->spare, leg);
	}
	return NULL;
}
