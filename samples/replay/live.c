// Replay of records as they come. Buffers are read one after another, so a record may come a round
// after a newer one: each waits for a round, and then all are taken in time order.
#include "samples/replay/state.h"

// A thread is still sampled for a moment after its exit is announced.
#define REMEMBERED_TIME NSEC_PER_SEC

struct pdata_error *replay_open_live(const struct recording *recording,
				     const struct replay_options *options, struct replay **ret)
{
	AUTO(replay_guard) struct replay *replay = calloc(1, sizeof(*replay));
	if (!replay)
		return error_no_memory();
	struct replay_options live = *options;
	live.objects.follows_jit = true;
	TRY(replay_set_up(replay, recording, &live, 1));
	TRY(replay_select(replay, &options->selection));
	*ret = HAND_OVER(replay);
	return NULL;
}

struct pdata_error *replay_push(struct replay *replay, const struct record *record)
{
	// A capture never asks for deferred chains, and the machine would keep them for good.
	uint64_t types =
		(MACHINE_RECORD_TYPES | BIT(RECORD_SAMPLE)) & ~BIT(RECORD_CALLCHAIN_DEFERRED);
	if (!types_have(types, record->type))
		return NULL;
	const struct recording *recording = replay_recording(replay);
	struct batch_entry entry = {.order.position = replay->live.pushed++};
	if (replay->shared.is_timed)
		entry.order.time =
			record_time(record, record_event(recording, record), recording->order);
	replay->live.newest = MAX(replay->live.newest, entry.order.time);
	return batch_add(&replay->live.waiting, record->bytes, &entry);
}

static struct pdata_error *take_sample(struct replay *replay, const struct record *record,
				       const struct batch_entry *entry)
{
	struct machine *machine = &replay->shared.machine;
	const struct event *event = record_event(machine->recording, record);
	int32_t pid, tid;
	if (sample_ids(machine->recording, record, event, &pid, &tid))
		TRY(tasks_note(&machine->tasks, pid, tid));
	if ((record->misc & MISC_MODE_MASK) == MODE_KERNEL)
		TRY(machine_assume_kernel(machine));
	first_pass_count_samples(&replay->first_pass, 1,
				 (struct range){entry->order.time, entry->order.time});
	return batch_add(&replay->live.samples, record->bytes, entry);
}

// Apply the settled side records, and set the settled samples apart.
static struct pdata_error *take_settled(struct replay *replay)
{
	struct replay_shared *shared = &replay->shared;
	struct batch *waiting = &replay->live.waiting, *later = &replay->live.later;
	batch_clear(later);
	batch_clear(&replay->live.samples);
	TRY(batch_sort(waiting));
	vector_for_each(entry, &waiting->entries) {
		struct record record =
			batch_record(waiting, entry, shared->machine.recording->order);
		uint64_t moment = shared_moment(shared, &entry->order);
		if (entry->order.time > replay->live.settled)
			TRY(batch_add(later, record.bytes, entry));
		else if (record.type == RECORD_SAMPLE)
			TRY(take_sample(replay, &record, entry));
		else
			TRY(error_forgive(machine_apply(&shared->machine, &record, moment)));
	}
	struct batch emptied = *waiting;
	*waiting = *later;
	*later = emptied;
	return generated_code_update(shared->machine.generated);
}

struct pdata_error *replay_advance(struct replay *replay, const struct visitor *visitor)
{
	struct machine *machine = &replay->shared.machine;
	struct resolver *resolver = replay->resolvers.items[0];
	struct batch *samples = &replay->live.samples;
	TRY(take_settled(replay));
	if (recording_reads_counters(machine->recording))
		TRY(batch_read_counters(samples, machine->recording, &replay->live.counts));

	AUTO(buffer_deinit) struct buffer out = {0};
	resolver_forget(resolver);
	TRY(resolver_visit(resolver, samples, visitor, 0, &out));
	if (out.size && visitor->emit)
		TRY(visitor->emit(visitor->context, buffer_span(&out)));
	samples->number++;
	resolver_take_truncated(resolver, &machine->losses);

	if (replay->live.settled > REMEMBERED_TIME) {
		TRY(tasks_forget(&machine->tasks, replay->live.settled - REMEMBERED_TIME));
		generated_code_forget(machine->generated, replay->live.settled - REMEMBERED_TIME);
	}
	replay->live.settled = replay->live.newest;
	return replay_check(replay);
}
