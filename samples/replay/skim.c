#include "samples/replay/skim.h"

#include "samples/replay/pipeline.h"
#include "samples/replay/state.h"

struct skim {
	const struct batcher *batcher;
	const struct skimmer *skimmer;
};

static struct pdata_error *skim_claim(void *context, unsigned worker, const struct claim *claim,
				      struct batch *batch, struct buffer *out)
{
	const struct skim *skim = context;
	vector_for_each(reach, &claim->reaches) {
		const struct record_extent *extent = reach->extent;
		uint8_t *bytes = buffer_reserve(&batch->bytes, extent->size);
		if (!bytes)
			return error_no_memory();
		TRY(extents_read(skim->batcher->extents, extent, bytes));
		struct passage passage = {span_of(bytes, extent->size), extent->position,
					  extent->times.first, extent->offset, !extent->copy_size};
		TRY(skim->skimmer->read(skim->skimmer->context, worker, &passage, out));
	}
	return buffer_check(out);
}

static int compare_starts(const void *left, const void *right)
{
	const struct record_extent *a = ((const struct extent_reach *)left)->extent;
	const struct record_extent *b = ((const struct extent_reach *)right)->extent;
	return COMPARE(a->times.first, b->times.first) ?: COMPARE(a->position, b->position);
}

struct pdata_error *replay_skim(struct replay *replay, const struct skimmer *skimmer)
{
	AUTO(batcher_deinit) struct batcher batcher = {.extents = &replay->first_pass.extents};
	vector_for_each(extent, &batcher.extents->list)
		if (extent->types & skimmer->types)
			TRY(vector_append(&batcher.wanted, (struct extent_reach){extent}));
	vector_sort(&batcher.wanted, compare_starts);

	struct skim skim = {&batcher, skimmer};
	struct pipeline_job job = {&skim, skim_claim, skimmer->context, skimmer->emit};
	TRY(pipeline_run_job(&batcher, &job, replay_workers(replay), replay->progress));
	return replay_end_run(replay, true);
}

struct pdata_error *skim_resolve(struct replay *replay, unsigned worker,
				 const struct passage *passage, const struct record *record,
				 bool stacks, const struct replayed_sample **ret)
{
	const struct recording *recording = replay_recording(replay);
	struct record_order order = {
		record_time(record, record_event(recording, record), recording->order),
		passage->position + (record->bytes.data - passage->bytes.data)};
	return resolver_resolve(replay->resolvers.items[worker], record,
				shared_moment(&replay->shared, &order), stacks, ret);
}

struct pdata_error *skim_tolerate(struct replay *replay, const struct record *record,
				  struct pdata_error *error)
{
	return shared_tolerate(&replay->shared, record, error);
}
