#include "samples/branches/branch.h"

#include "samples/branches/merging.h"
#include "samples/branches/walk.h"
#include "samples/replay/locating_stage.h"
#include "samples/replay/stage.h"

enum {
	// In attr.branch_sample_type: all branches, and the ten bits that ask for only some.
	BRANCH_ANY = 1 << 3,
	BRANCH_FILTERS = 0x3ff << 4,
};

struct branch branch_decode(const struct list *branches, size_t index)
{
	struct list one = {span_slice(branches->bytes, index * BRANCH_SIZE, BRANCH_SIZE), 1,
			   branches->order};
	struct list_items items = list_items(&one, branch_layout, NULL);
	struct branch branch = {0};
	list_next(&items, &branch);
	return branch;
}

bool event_has_ranges(const struct event *event)
{
	uint64_t wanted = event->attr.branch_sample_type;
	return event->attr.sample_type & SAMPLE_BRANCH_STACK && !(wanted & BRANCH_CALL_STACK) &&
	       (wanted & BRANCH_ANY || !(wanted & BRANCH_FILTERS));
}

const char *branch_type_name(uint8_t type)
{
	static const char *const names[16] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX", ""};
	return names[type % ARRAY_SIZE(names)];
}

struct pdata_error *recording_check_branches(const struct recording *recording, bool needs_ranges)
{
	bool has_some = recording_has_branches(recording);
	vector_for_each(event, &recording->events)
		if (needs_ranges ? event_has_ranges(*event) : has_some)
			return NULL;
	return error_remedy(error_new(ERROR_NOT_FOUND, "%s: %s", recording->name,
				      has_some ? "its branch stacks hold only some kinds of branch"
					       : "no event has branch stacks"),
			    BRANCHES_REMEDY);
}

void taken_branch_locate(struct locator *locator, const struct replayed_sample *sample,
			 const struct branch *entry, uint64_t range_start, struct taken_branch *ret)
{
	locator_find(locator, sample, entry->from, &ret->from);
	locator_find(locator, sample, entry->to, &ret->to);
	ret->flags = branch_flags_decode(entry->flags);
	ret->has_range = range_start;
	ret->range_start = (struct frame){0};
	if (range_start)
		locator_find(locator, sample, range_start, &ret->range_start);
}

static struct pdata_error *split_sample(struct locating_worker *worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	if (sample->branch) // A stage before has split it already.
		return locating_worker_give(worker, sample, out);
	if (!sample_owns_branches(sample))
		return NULL;
	struct taken_branch branch;
	struct replayed_sample made = *sample;
	made.branch = &branch;
	made.period = sample->count ?: 1;
	made.depth = 0;
	made.truncated = TRUNCATED_NOT;
	for (struct branch_walk walk = branch_walk_start(sample); branch_walk_next(&walk);) {
		taken_branch_locate(&worker->locator, sample, &walk.entry, walk.range_start,
				    &branch);
		made.leaf = branch.to;
		made.sequence = worker->sequence++;
		TRY(locating_worker_give(worker, &made, out));
	}
	return NULL;
}

struct pdata_error *branch_stage_add(struct replay *replay)
{
	TRY(recording_check_branches(replay_recording(replay), false));
	TRY(merging_stage_add(replay));
	return locating_stage_add(replay, split_sample, true);
}

void branch_stage_drop(struct replay *replay)
{
	replay_drop_stage(replay);
	replay_drop_stage(replay);
}

static struct pdata_error *weigh_by_cycles(struct locating_worker *worker,
					   const struct replayed_sample *sample, struct buffer *out)
{
	const struct taken_branch *branch = sample->branch;
	if (!branch->has_range || !branch->flags.cycles)
		return NULL;
	struct replayed_sample made = *sample;
	made.period *= branch->flags.cycles;
	made.leaf = branch->from;
	return locating_worker_give(worker, &made, out);
}

struct pdata_error *cycles_stage_add(struct replay *replay)
{
	TRY(recording_check_branches(replay_recording(replay), true));
	return locating_stage_add(replay, weigh_by_cycles, true);
}
