#include "samples/replay/preload.h"

#include <stdatomic.h>

#include "format/base/team.h"
#include "samples/replay/state.h"

enum {
	PROBES = 32,
};

struct preload {
	struct replay *replay;
	struct pdata_error *(*load)(const void *context, const struct replayed_sample *sample);
	const void *context;

	struct object *_Atomic taken[PROBES];
	struct pdata_error *errors[PROBES];
};

static bool take(struct preload *preload, struct object *object)
{
	for (size_t i = 0; i < PROBES; i++) {
		struct object *holder = NULL;
		if (atomic_compare_exchange_strong(&preload->taken[i], &holder, object))
			return true;
		if (holder == object)
			break;
	}
	return false;
}

// Gives the first sample of a probed extent, or its first in the kernel; or NULL.
static struct pdata_error *find_sample(const struct preload *preload, struct resolver *resolver,
				       struct batch *batch, size_t number, bool in_kernel,
				       const struct replayed_sample **ret)
{
	const struct extents *extents = &preload->replay->first_pass.extents;
	batch_clear(batch);
	TRY(extents_load(extents, &extents->list.items[extents->list.count / PROBES * number],
			 BIT(RECORD_SAMPLE), batch));
	vector_for_each(entry, &batch->entries) {
		struct record record = batch_record(batch, entry, extents->recording->order);
		if (!in_kernel || (record.misc & MISC_MODE_MASK) == MODE_KERNEL)
			return resolver_resolve(
				resolver, &record,
				shared_moment(&preload->replay->shared, &entry->order), false, ret);
	}
	return NULL;
}

// The kernel's names take longest, so the first probe looks for those.
static struct pdata_error *probe(struct preload *preload, struct resolver *resolver,
				 struct batch *batch, size_t number)
{
	const struct replayed_sample *sample = NULL;
	bool seeks_kernel = !number && preload->replay->first_pass.has_kernel_samples;
	do
		TRY(find_sample(preload, resolver, batch, number, seeks_kernel, &sample));
	while (seeks_kernel && !sample && ++number < PROBES);
	if (!sample || !sample->leaf.object || !take(preload, sample->leaf.object))
		return NULL;
	return preload->load(preload->context, sample);
}

static void work(void *context, unsigned worker, size_t number)
{
	struct preload *preload = context;
	AUTO(batch_deinit) struct batch batch = {0};
	preload->errors[number] =
		probe(preload, preload->replay->resolvers.items[worker], &batch, number);
}

struct pdata_error *replay_preload(
	struct replay *replay,
	struct pdata_error *(*load)(const void *context, const struct replayed_sample *sample),
	const void *context)
{
	// A sample that reads counters may stand for no event, so its object may never be needed.
	if (replay_workers(replay) == 1 || replay->first_pass.extents.list.count < PROBES ||
	    recording_reads_counters(replay_recording(replay)))
		return NULL;
	struct preload preload = {replay, load, context};
	team_run_jobs(replay_workers(replay), PROBES, work, &preload);
	struct pdata_error *first = NULL;
	for (size_t i = 0; i < PROBES; i++) {
		if (first)
			error_destroy(preload.errors[i]);
		else
			first = preload.errors[i];
	}
	return first;
}

static struct pdata_error *load_names(const void *stacks, const struct replayed_sample *sample)
{
	struct object *object = sample->leaf.object;
	uint64_t address;
	if (!object_address(object, sample->leaf.offset, &address))
		return NULL;
	object_symbol(object, address);
	if (*(const bool *)stacks && sample->fields->stack_user.size &&
	    object_is_mapped_file(object))
		object_unwind_row(object, address);
	return NULL;
}

struct pdata_error *replay_preload_names(struct replay *replay, bool stacks)
{
	return replay_preload(replay, load_names, &stacks);
}
