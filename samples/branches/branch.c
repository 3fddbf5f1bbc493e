#include "samples/branches/branch.h"

#include "samples/replay/locating_stage.h"

enum {
	ENTRY_SIZE = 3 * sizeof(uint64_t),
	// In attr.branch_sample_type: all branches, and the ten bits that ask for only some.
	BRANCH_ANY = 1 << 3,
	BRANCH_FILTERS = 0x3ff << 4,
};

static struct branch decode_entry(const struct list *branches, size_t index)
{
	struct list one = {span_slice(branches->bytes, index * ENTRY_SIZE, ENTRY_SIZE), 1,
			   branches->order};
	struct list_items items = list_items(&one, branch_layout, NULL);
	struct branch branch = {0};
	list_next(&items, &branch);
	return branch;
}

// Big-endian machines lay out the bits of the flags from the other end, which the layout undoes.
static inline struct branch read_entry(const struct list *branches, size_t index)
{
	if (unlikely(branches->order != ORDER_LITTLE))
		return decode_entry(branches, index);
	const uint8_t *at = branches->bytes.data + index * ENTRY_SIZE;
	return (struct branch){.from = load_u64(at, ORDER_LITTLE),
			       .to = load_u64(at + 8, ORDER_LITTLE),
			       .flags = load_u64(at + 16, ORDER_LITTLE)};
}

struct branch branch_at(const struct list *branches, size_t index)
{
	return read_entry(branches, index);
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

// A sample that reads its group comes once for each member, but its branches were taken once.
static bool repeats_its_leader(const struct event *event)
{
	return event->attr.sample_type & SAMPLE_READ && event->attr.read_format & READ_GROUP &&
	       !event->attr.sample_period && event->leader != event->index;
}

static struct pdata_error *split_sample(struct locating_worker *worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	const struct list *branches = &sample->fields->branches;
	if (repeats_its_leader(sample->event))
		return NULL;
	bool has_ranges = event_has_ranges(sample->event);
	struct taken_branch branch;
	struct frame target = {0}; // Of the last branch that was not undone.
	struct replayed_sample made = *sample;
	made.branch = &branch;
	made.period = 1;
	made.depth = 0;
	made.truncated = TRUNCATED_NOT;
	made.sequence = worker->sequence;
	worker->sequence += branches->count;
	for (size_t i = branches->count; i--; made.sequence++) {
		struct branch entry = read_entry(branches, i);
		locator_find(&worker->locator, sample, entry.from, &branch.from);
		locator_find(&worker->locator, sample, entry.to, &branch.to);
		branch.flags = branch_flags_decode(entry.flags);
		// Hardware pads a stack that is not full with zeros.
		branch.has_range =
			has_ranges && target.ip && entry.from && !branch.flags.wrong_path;
		branch.range_start = branch.has_range ? target : (struct frame){0};
		made.leaf = branch.to;
		TRY(locating_worker_give(worker, &made, out));
		if (!branch.flags.wrong_path)
			target = branch.to;
	}
	return NULL;
}

struct pdata_error *branch_stage_add(struct replay *replay)
{
	TRY(recording_check_branches(replay_recording(replay), false));
	return locating_stage_add(replay, split_sample, true);
}

static struct pdata_error *weigh_by_cycles(struct locating_worker *worker,
					   const struct replayed_sample *sample, struct buffer *out)
{
	const struct taken_branch *branch = sample->branch;
	if (!branch->has_range || !branch->flags.cycles)
		return NULL;
	struct replayed_sample made = *sample;
	made.period = branch->flags.cycles;
	made.leaf = branch->from;
	return locating_worker_give(worker, &made, out);
}

struct pdata_error *cycles_stage_add(struct replay *replay)
{
	TRY(recording_check_branches(replay_recording(replay), true));
	return locating_stage_add(replay, weigh_by_cycles, true);
}
