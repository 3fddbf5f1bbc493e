#include "samples/branches/merging.h"

#include "format/base/interner.h"
#include "format/base/team.h"
#include "samples/branches/walk.h"
#include "samples/replay/locator.h"
#include "samples/replay/stage.h"

enum {
	FIRST_SLOTS = 1 << 13,
	MOST_SLOTS = 1 << 19, // A worker that has filled half of these gives its branches away.
	MOST_PROBES = 8,      // Past these a branch is not merged, so no input can make this slow.
	AT_A_TIME = 32,
	FLAG_BITS = 26, // Of an entry's flags, those that struct branch_flags holds.
};

// Samples share a setting while the same addresses mean the same code to them.
struct setting {
	const struct event *event;
	const struct thread *thread;
	int32_t pid, tid;
	uint64_t since; // The start of the thread's view.
};

struct branch_key {
	uint64_t from, to;
	uint64_t start; // Of its range, or 0.
	uint64_t rest;	// Its setting's index, above its flags.
};

struct merged_branch {
	struct branch_key key;
	uint32_t count;
};

// Kept apart from its branch, so that more of those fit in the cache.
struct first_sight {
	uint64_t time, moment, sequence;
};

struct merger {
	_Alignas(CACHE_LINES) const struct visitor *visitor;
	unsigned number;
	struct locator locator;
	uint64_t sequence;
	struct interner settings;
	uint32_t last_setting;
	VECTOR(struct merged_branch) branches; // In order of first appearance.
	VECTOR(struct first_sight) sights;     // One for each of those.
	VECTOR(uint32_t) slots;		       // Indexes of those, plus 1.
	struct pdata_error *error;
};

struct mergers {
	struct merger *list;
	unsigned count;
};

static void mergers_deinit(struct mergers *mergers)
{
	for (unsigned i = 0; i < mergers->count; i++) {
		interner_deinit(&mergers->list[i].settings);
		vector_deinit(&mergers->list[i].branches);
		vector_deinit(&mergers->list[i].sights);
		vector_deinit(&mergers->list[i].slots);
		error_destroy(mergers->list[i].error);
	}
	free(mergers->list);
}

static void locate(struct locator *locator, const struct replayed_sample *sample,
		   const struct branch_key *key, struct taken_branch *ret)
{
	struct branch entry = {.from = key->from, .to = key->to, .flags = key->rest};
	taken_branch_locate(locator, sample, &entry, key->start, ret);
}

static struct pdata_error *give_branches(struct merger *merger)
{
	static const struct record record = {.type = RECORD_SAMPLE};
	AUTO(buffer_deinit) struct buffer unused = {0};
	struct sample fields = {0};
	struct taken_branch branch;
	struct replayed_sample sample = {&record, &fields, .branch = &branch};
	vector_for_each(merged, &merger->branches) {
		const struct setting *setting =
			interner_key(&merger->settings, merged->key.rest >> FLAG_BITS);
		const struct first_sight *first =
			&merger->sights.items[merged - merger->branches.items];
		fields.pid = setting->pid;
		fields.tid = setting->tid;
		fields.time = first->time;
		sample.event = setting->event;
		sample.thread = setting->thread;
		sample.period = sample.count = merged->count;
		sample.moment = first->moment;
		sample.sequence = first->sequence;
		locator_follow(&merger->locator, &sample);
		locate(&merger->locator, &sample, &merged->key, &branch);
		sample.leaf = branch.to;
		TRY(merger->visitor->sample(merger->visitor->context, merger->number, &sample,
					    &unused));
	}
	merger->branches.count = merger->sights.count = 0;
	interner_deinit(&merger->settings);
	merger->settings = (struct interner){0};
	return NULL;
}

// Generated code comes and goes within one view. A kernel map of unknown extent may cover some.
static bool stays_in_place(const struct frame *frame)
{
	const struct object *object = frame->object;
	if (!object)
		return frame->mode != MODE_KERNEL;
	if (object->identity.kind == OBJECT_KERNEL)
		return object->identity.size < MIB(256) &&
		       range_holds(object->identity.start, object->identity.size, frame->ip);
	return object_is_mapped_file(object) || object->identity.kind == OBJECT_MODULE;
}

static inline size_t hash_of(const struct branch_key *key)
{
	return ((key->from + (key->start << 24)) * UINT64_C(0x9e3779b97f4a7c15) +
		(key->to + (key->rest << 24)) * UINT64_C(0x2545f4914f6cdd1d)) >>
	       40;
}

static inline bool is_same_key(const struct branch_key *a, const struct branch_key *b)
{
	return a->from == b->from && a->to == b->to && a->start == b->start && a->rest == b->rest;
}

// The slot that holds a branch with this key, or else a free one, or else NULL.
static uint32_t *find_slot(const struct merger *merger, const struct branch_key *key)
{
	size_t hash = hash_of(key);
	for (size_t probe = 0; probe < MOST_PROBES; probe++) {
		uint32_t *slot = &merger->slots.items[(hash + probe) & (merger->slots.count - 1)];
		if (!*slot || is_same_key(&merger->branches.items[*slot - 1].key, key))
			return slot;
	}
	return NULL;
}

static inline bool add_times(struct merged_branch *merged, uint32_t times)
{
	bool fits = merged->count <= UINT32_MAX - times;
	merged->count += fits ? times : 0;
	return fits;
}

static struct pdata_error *make_room(struct merger *merger)
{
	size_t slots = merger->slots.count;
	if (merger->branches.count < slots / 2)
		return NULL;
	TRY(give_branches(merger));
	merger->slots.count = 0;
	return vector_resize(&merger->slots, slots ? MOST_SLOTS : FIRST_SLOTS);
}

__attribute__((noinline)) static struct pdata_error *
merge_slowly(struct merger *merger, const struct replayed_sample *sample,
	     const struct branch_key *key)
{
	uint32_t *slot = find_slot(merger, key);
	if (slot && *slot && add_times(&merger->branches.items[*slot - 1], sample->count ?: 1))
		return NULL;
	TRY(vector_append(&merger->branches, (struct merged_branch){*key, sample->count ?: 1}));
	TRY(vector_append(
		&merger->sights,
		(struct first_sight){sample->fields->time, sample->moment, merger->sequence++}));
	struct taken_branch branch;
	locate(&merger->locator, sample, key, &branch);
	if (slot && stays_in_place(&branch.from) && stays_in_place(&branch.to) &&
	    stays_in_place(&branch.range_start))
		*slot = merger->branches.count;
	return NULL;
}

// Several are taken at a time, so that their cache misses overlap. Most are in the first slot that
// they could be in.
static struct pdata_error *merge_some(struct merger *merger, const struct replayed_sample *sample,
				      struct branch_walk *walk, uint64_t setting)
{
	struct candidate {
		struct branch_key key;
		const uint32_t *slot;
		struct merged_branch *merged;
	} candidates[AT_A_TIME], *end = candidates + MIN(walk->left, AT_A_TIME);
	TRY(vector_reserve(&merger->branches, merger->branches.count + AT_A_TIME));
	const uint32_t *slots = merger->slots.items;
	size_t mask = merger->slots.count - 1;
	struct branch_walk here = *walk; // The compiler can keep a copy in registers.
	for (struct candidate *each = candidates; each < end && branch_walk_next(&here); each++) {
		each->key = (struct branch_key){here.entry.from, here.entry.to, here.range_start,
						setting << FLAG_BITS |
							(here.entry.flags & (BIT(FLAG_BITS) - 1))};
		each->slot = &slots[hash_of(&each->key) & mask];
		__builtin_prefetch(each->slot);
	}
	*walk = here;
	struct merged_branch *branches = merger->branches.items;
	for (struct candidate *each = candidates; each < end; each++) {
		each->merged = *each->slot ? &branches[*each->slot - 1] : NULL;
		if (likely(each->merged)) { // It may lie across two cache lines.
			__builtin_prefetch(&each->merged->key);
			__builtin_prefetch(&each->merged->count);
		}
	}
	uint32_t times = sample->count ?: 1;
	for (const struct candidate *each = candidates; each < end; each++)
		if (unlikely(!each->merged || !is_same_key(&each->merged->key, &each->key) ||
			     !add_times(each->merged, times)))
			TRY(merge_slowly(merger, sample, &each->key));
	return NULL;
}

static struct pdata_error *merge_sample(void *context, unsigned number,
					const struct replayed_sample *sample, struct buffer *out)
{
	struct merger *merger = &((struct mergers *)context)->list[number];
	if (sample->branch)
		return merger->visitor->sample(merger->visitor->context, number, sample, out);
	if (!sample_owns_branches(sample))
		return NULL;
	TRY(make_room(merger));
	const struct sample *fields = sample->fields;
	locator_follow(&merger->locator, sample);
	struct setting setting = {sample->event, sample->thread, fields->pid, fields->tid,
				  merger->locator.view.lasts.from};
	struct span key = span_of(&setting, sizeof(setting));
	if (merger->last_setting >= merger->settings.keys.count ||
	    !span_equal(merger->settings.keys.items[merger->last_setting], key))
		TRY(interner_add(&merger->settings, key, &merger->last_setting));

	merger->sequence = MAX(merger->sequence, sample->sequence);
	struct branch_walk walk = branch_walk_start(sample);
	while (walk.left)
		TRY(merge_some(merger, sample, &walk, merger->last_setting));
	return NULL;
}

static void give_the_rest(void *context, unsigned worker, size_t index)
{
	struct merger *merger = &((struct mergers *)context)->list[index];
	merger->error = give_branches(merger);
}

static struct pdata_error *run_stage(struct stage *stage, const struct visitor *visitor)
{
	if (!visitor->merges_branches)
		return stage_run_source(stage, visitor);
	unsigned workers = replay_workers(stage->replay);
	AUTO(mergers_deinit)
	struct mergers mergers = {aligned_alloc(CACHE_LINES, workers * sizeof(struct merger))};
	if (!mergers.list)
		return error_no_memory();
	for (; mergers.count < workers; mergers.count++) {
		mergers.list[mergers.count] = (struct merger){visitor, mergers.count};
		locator_init(&mergers.list[mergers.count].locator, stage->replay);
	}
	struct visitor taking = *visitor;
	taking.merges_branches = false;
	taking.context = &mergers;
	taking.sample = merge_sample;
	TRY(stage_run_source(stage, &taking));
	team_run_jobs(workers, workers, give_the_rest, &mergers);
	for (unsigned i = 0; i < workers; i++)
		TRY(HAND_OVER(mergers.list[i].error));
	return NULL;
}

static void destroy_stage(struct stage *stage)
{
	free(stage);
}

struct pdata_error *merging_stage_add(struct replay *replay)
{
	struct stage *stage = malloc(sizeof(*stage));
	if (!stage)
		return error_no_memory();
	*stage = (struct stage){run_stage, destroy_stage};
	replay_add_stage(replay, stage);
	return NULL;
}
