#include "samples/traces/traced_code.h"

#include "format/base/team.h"
#include "samples/replay/record_queue.h"
#include "samples/traces/lanes.h"

struct search {
	struct traces traces;
	struct decoder *decoder;
	struct lanes lanes;
	VECTOR(struct walker) walkers;
};

static void search_deinit(struct search *search)
{
	lanes_deinit(&search->lanes);
	vector_for_each(walker, &search->walkers)
		code_finder_deinit(&walker->code);
	vector_deinit(&search->walkers);
	if (search->decoder)
		search->decoder->destroy(search->decoder);
	traces_deinit(&search->traces);
}

static void decode_leg(void *context, unsigned worker, size_t at)
{
	struct search *search = context;
	leg_decode(search->lanes.fresh.items[at], search->decoder, &search->walkers.items[worker]);
}

static int compare_code(const void *first, const void *second)
{
	const struct traced_code *a = first, *b = second;
	return COMPARE(a->object->index, b->object->index) ?: COMPARE(a->offset, b->offset);
}

static void join(traced_code_vector *code)
{
	vector_sort(code, compare_code);
	size_t kept = 0;
	vector_for_each(item, code) {
		struct traced_code *last = kept ? &code->items[kept - 1] : NULL;
		if (last && last->object == item->object &&
		    item->offset - last->offset <= last->size)
			last->size = MAX(last->size, item->offset + item->size - last->offset);
		else
			code->items[kept++] = *item;
	}
	code->count = kept;
}

// Only the making of blocks matters here, which each worker's finder notes. Paths are dropped.
static struct pdata_error *decode_all(struct search *search, traced_code_vector *ret)
{
	size_t joined = 0;
	struct mark *mark;
	for (struct lane *lane; (lane = lanes_peek(&search->lanes, &mark));) {
		if (mark) {
			lane->next_mark = lane->first->path.marks.count;
			continue;
		}
		TRY(lanes_cut(&search->lanes, search->walkers.count * LEGS_PER_WORKER));
		team_run_jobs(search->walkers.count, search->lanes.fresh.count, decode_leg, search);
		TRY(lanes_tidy(&search->lanes));
		vector_for_each(walker, &search->walkers) {
			vector_for_each(item, &walker->code.noted)
				TRY(vector_append(ret, *item));
			walker->code.noted.count = 0;
		}
		if (ret->count > 2 * joined) {
			join(ret);
			joined = ret->count;
		}
	}
	join(ret);
	return NULL;
}

struct pdata_error *trace_find_code(struct replay *replay, traced_code_vector *ret)
{
	if (!replay_losses(replay)->undecoded_trace && !replay_losses(replay)->trace_gaps)
		return NULL;
	AUTO(search_deinit) struct search search = {0};
	struct pdata_error *error = decoder_open(&search.traces, replay, &search.decoder);
	if (error)
		return error_forgive(error);
	search.decoder->has_clock &= replay_is_timed(replay);
	TRY(lanes_init(&search.lanes, search.decoder));
	TRY(vector_resize(&search.walkers, replay_workers(replay)));
	vector_for_each(walker, &search.walkers) {
		code_finder_init(&walker->code, &search.traces);
		walker->code.notes_code = true;
	}
	return decode_all(&search, ret);
}
