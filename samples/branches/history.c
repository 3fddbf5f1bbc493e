#include "samples/branches/history.h"

#include "samples/branches/branch.h"
#include "samples/replay/locating_stage.h"

enum {
	LONGEST_LOOP = 32, // In branches.
	LONGEST_CALL = 15, // In bytes.
};

static bool repeats(const struct frame *end, size_t length)
{
	for (const struct frame *frame = end - length; frame < end; frame++)
		if (frame->ip != (frame - length)->ip)
			return false;
	return true;
}

// How many of the last frames only repeat those before them.
static size_t repeated_frames(const struct frame *frames, size_t count)
{
	for (size_t length = 2; 2 * length <= count && length <= 2 * LONGEST_LOOP; length += 2)
		if (repeats(frames + count, length))
			return length;
	return 0;
}

static struct pdata_error *tell_history(struct locating_worker *worker,
					const struct replayed_sample *sample, struct buffer *out)
{
	const struct list *branches = &sample->fields->branches;
	if (!worker->visitor->stacks || !branches->count)
		return locating_worker_give(worker, sample, out);
	TRY(vector_reserve(&worker->frames, 1 + 2 * branches->count + sample->depth));
	struct frame *frames = worker->frames.items;
	size_t count = 0, caller = 0;
	frames[count++] = sample->leaf;
	while (caller < sample->depth && !sample->frames[caller].is_return)
		caller++;

	for (size_t i = 0; i < branches->count; i++) {
		struct branch entry = branch_at(branches, i);
		if (!entry.from && !entry.to)
			continue;
		if (caller < sample->depth &&
		    sample->frames[caller].ip - 1 - entry.from < LONGEST_CALL)
			caller++;
		locator_find(&worker->locator, sample, entry.to, &frames[count++]);
		locator_find(&worker->locator, sample, entry.from, &frames[count++]);
		count -= repeated_frames(frames + 1, count - 1);
	}
	while (caller < sample->depth)
		frames[count++] = sample->frames[caller++];

	struct replayed_sample made = *sample;
	made.frames = frames;
	made.callers_id = 0;
	made.depth = count;
	return locating_worker_give(worker, &made, out);
}

struct pdata_error *history_stage_add(struct replay *replay)
{
	TRY(recording_check_branches(replay_recording(replay), false));
	return locating_stage_add(replay, tell_history, false);
}
