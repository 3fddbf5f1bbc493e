#include "samples/traces/traces.h"

#include "samples/replay/record_queue.h"

#define SIDE_TYPES \
	(BIT(RECORD_AUX) | BIT(RECORD_ITRACE_START) | BIT(RECORD_SWITCH) | \
	 BIT(RECORD_SWITCH_CPU_WIDE) | BIT(RECORD_AUX_OUTPUT_HW_ID) | BIT(RECORD_TEXT_POKE))

enum {
	MOST_CPUS = 65536,
	AUX_UNFORMATTED = 1 << 8, // In the flags of CoreSight's AUX records.
	// The words of AUXTRACE_INFO that tell whether the trace is made of snapshots.
	PT_SNAPSHOT_WORD = 8,
	ETM_SNAPSHOT_WORD = 2,
};

struct loader {
	struct traces *traces;
	const struct recording *recording;
	struct table streams; // Their indices plus 1, by stream_key().
};

static void loader_deinit(struct loader *loader)
{
	table_deinit(&loader->streams);
}

void traces_deinit(struct traces *traces)
{
	vector_for_each(stream, &traces->streams)
		aux_stream_deinit(stream);
	vector_deinit(&traces->streams);
	vector_for_each(cpu, &traces->cpus)
		vector_deinit(&cpu->turns);
	vector_deinit(&traces->cpus);
	vector_deinit(&traces->pokes);
	vector_deinit(&traces->poke_intervals);
}

static uint64_t stream_key(int32_t cpu, int32_t tid)
{
	return cpu < 0 ? BIT(32) | (uint32_t)tid : (uint32_t)cpu;
}

static struct aux_stream *find_stream(const struct loader *loader, int32_t cpu, int32_t tid)
{
	const struct table_slot *slot = table_find(&loader->streams, stream_key(cpu, tid));
	return slot ? &loader->traces->streams.items[slot->value - 1] : NULL;
}

static struct pdata_error *add_copy(struct loader *loader, const struct record *record,
				    const struct auxtrace_record *copy)
{
	struct traces *traces = loader->traces;
	if (!copy->size)
		return NULL;
	struct aux_stream *stream = find_stream(loader, copy->cpu, copy->tid);
	if (!stream) {
		TRY(vector_append(&traces->streams, (struct aux_stream){.cpu = MAX(copy->cpu, -1),
									.tid = copy->tid}));
		TRY(table_set(&loader->streams, stream_key(copy->cpu, copy->tid),
			      traces->streams.count));
		stream = vector_last(&traces->streams);
	}
	return vector_append(&stream->copies,
			     (struct aux_copy){record->offset + record->bytes.size, copy->size,
					       copy->aux_offset, copy->reference});
}

static struct pdata_error *take_recorders_record(struct loader *loader, const struct record *record)
{
	struct traces *traces = loader->traces;
	union {
		union any_value any;
		struct auxtrace_record copy;
		struct auxtrace_info_record info;
		struct time_conv_record clock;
	} as = {0};
	TRY(record_decode(loader->recording, record, &as, NULL));
	if (record->type == RECORD_AUXTRACE)
		return add_copy(loader, record, &as.copy);
	if (record->type == RECORD_TIME_CONV) {
		traces->clock = as.clock;
	} else if (!traces->type) {
		traces->type = as.info.subtype;
		traces->info = as.info.priv;
	}
	return NULL;
}

static struct pdata_error *add_fragment(struct loader *loader, const struct aux_record *aux,
					const struct sample_id *id, uint64_t moment)
{
	struct aux_stream *stream =
		find_stream(loader, -1, id->tid) ?: find_stream(loader, id->cpu, id->tid);
	if (!stream)
		return NULL;
	stream->is_unformatted |= !!(aux->flags & AUX_UNFORMATTED);
	stream->is_snapshots |= !!(aux->flags & AUX_OVERWRITE);
	return aux_stream_add_fragment(
		stream,
		(struct aux_fragment){add_saturating(aux->aux_offset, aux->aux_size), moment,
				      id->pid, id->tid, aux->flags & AUX_TRUNCATED});
}

static struct pdata_error *add_turn(struct traced_cpu *cpu, struct turn turn)
{
	if (turn.tid == -1 || (cpu->turns.count && vector_last(&cpu->turns)->tid == turn.tid &&
			       vector_last(&cpu->turns)->pid == turn.pid))
		return NULL;
	return vector_append(&cpu->turns, turn);
}

static struct pdata_error *add_poke(struct traces *traces, const struct text_poke_record *poke,
				    uint64_t moment)
{
	// Other pokes tell of code that is made or freed, which has objects of its own.
	if (poke->old_bytes.size != poke->new_bytes.size)
		return NULL;
	for (size_t i = 0; i < poke->new_bytes.size; i++)
		TRY(vector_append(&traces->pokes, (struct poked_byte){poke->addr + i, moment,
								      poke->old_bytes.data[i],
								      poke->new_bytes.data[i]}));
	vector_last(&traces->poke_intervals)->until = moment;
	return vector_append(&traces->poke_intervals, (struct interval){moment, UINT64_MAX});
}

static struct pdata_error *take_side_record(void *context, const struct record *record,
					    uint64_t moment)
{
	struct loader *loader = context;
	struct traces *traces = loader->traces;
	union {
		union any_value any;
		struct aux_record aux;
		struct itrace_start_record start;
		struct switch_record other;
		struct aux_hw_id_record hardware;
		struct text_poke_record poke;
	} as;
	struct sample_id id = {0};
	TRY(record_decode(loader->recording, record, &as, &id));
	if (id.time && record->type != RECORD_TEXT_POKE)
		traces->times = (struct range){traces->times.first ?: id.time, id.time};
	if (record->type == RECORD_AUX)
		return add_fragment(loader, &as.aux, &id, moment);
	if (record->type == RECORD_TEXT_POKE)
		return add_poke(traces, &as.poke, moment);

	if (id.cpu < 0 || id.cpu >= MOST_CPUS)
		return NULL;
	if ((size_t)id.cpu >= traces->cpus.count)
		TRY(vector_resize(&traces->cpus, id.cpu + 1));
	struct traced_cpu *cpu = &traces->cpus.items[id.cpu];
	if (record->type == RECORD_AUX_OUTPUT_HW_ID) {
		cpu->has_hardware_id = true;
		cpu->hardware_id = as.hardware.hw_id;
		return NULL;
	}
	if (record->type == RECORD_ITRACE_START)
		return add_turn(cpu, (struct turn){moment, as.start.pid, as.start.tid});
	if (!(record->misc & MISC_SWITCH_OUT))
		return add_turn(cpu, (struct turn){moment, id.pid, id.tid});
	if (record->type == RECORD_SWITCH)
		return NULL;
	return add_turn(cpu, (struct turn){moment, as.other.next_prev_pid, as.other.next_prev_tid});
}

static int compare_pokes(const void *first, const void *second)
{
	const struct poked_byte *a = first, *b = second;
	return COMPARE(a->address, b->address) ?: COMPARE(a->moment, b->moment);
}

static const struct event *find_event(const struct traces *traces,
				      const struct recording *recording)
{
	uint32_t pmu = traces->type == AUXTRACE_CS_ETM ? traces_info(traces, 1) >> 32
						       : traces_info(traces, 0);
	vector_for_each(event, &recording->events)
		if ((*event)->attr.type == pmu)
			return *event;
	// Arm SPE's description has come in more than one order.
	vector_for_each(event, &recording->events)
		if ((*event)->attr.type > ATTR_TYPE_BREAKPOINT)
			return *event;
	return NULL;
}

struct pdata_error *traces_load(struct traces *traces, struct replay *replay)
{
	traces->replay = replay;
	AUTO(loader_deinit) struct loader loader = {traces, replay_recording(replay)};
	struct reader *reader = replay_reader(replay);
	const struct batch *records = replay_trace_records(replay);
	vector_for_each(entry, &records->entries) {
		struct record record = batch_record(records, entry, loader.recording->order);
		TRY(reader_tolerate(reader, record.offset,
				    take_recorders_record(&loader, &record)));
	}
	traces->event = find_event(traces, loader.recording);

	TRY(vector_append(&traces->poke_intervals, (struct interval){0, UINT64_MAX}));
	TRY(replay_walk_records(replay, SIDE_TYPES, take_side_record, &loader));
	vector_sort(&traces->pokes, compare_pokes);

	bool is_snapshots =
		(traces->type == AUXTRACE_INTEL_PT && traces_info(traces, PT_SNAPSHOT_WORD)) ||
		(traces->type == AUXTRACE_CS_ETM && traces_info(traces, ETM_SNAPSHOT_WORD));
	vector_for_each(stream, &traces->streams) {
		stream->is_snapshots |= is_snapshots;
		TRY(aux_stream_join(stream, reader));
		traces->size += stream->size;
	}
	return NULL;
}

uint64_t traces_time(const struct traces *traces, uint64_t ticks)
{
	const struct time_conv_record *clock = &traces->clock;
	unsigned shift = clock->time_shift % 64;
	if (clock->cap_user_time_short)
		ticks = clock->time_cycles + ((ticks - clock->time_cycles) & clock->time_mask);
	return clock->time_zero + (ticks >> shift) * clock->time_mult +
	       ((ticks & (BIT(shift) - 1)) * clock->time_mult >> shift);
}

struct turn traces_thread(const struct traces *traces, int32_t tid, uint64_t moment)
{
	const struct thread *thread = replay_thread(traces->replay, tid, moment);
	return (struct turn){.pid = thread ? thread->pid : -1, .tid = tid};
}

struct turn traces_running(const struct traces *traces, const struct aux_stream *stream,
			   const struct aux_piece *piece, uint64_t time)
{
	if (time && (size_t)stream->cpu < traces->cpus.count) {
		const struct traced_cpu *cpu = &traces->cpus.items[stream->cpu];
		size_t rank = vector_rank(&cpu->turns, from, time);
		if (rank)
			return cpu->turns.items[rank - 1];
	}
	if (piece->pid > 0)
		return (struct turn){.pid = piece->pid, .tid = piece->tid};
	return traces_thread(traces, piece->tid, time ?: piece->moment);
}
