#include "tools/live/session/drain.h"

#include <linux/perf_event.h>

#include "tools/live/host/kernel.h"
#include "tools/live/host/vdso.h"

void drain_deinit(struct drain *drain)
{
	buffer_deinit(&drain->copy);
	buffer_deinit(&drain->substitute);
	buffer_deinit(&drain->renumbered);
	table_deinit(&drain->recorded_ids);
}

static bool drops_other_tasks(const struct drain *drain, const struct record *record)
{
	const struct event *event = record_event(drain->recording, record);
	return event && drain->list->events.items[event->index].drops_other_tasks;
}

static bool keep_sample(struct drain *drain, const struct record *record)
{
	// Every event's samples have their thread and their time in the same place.
	const struct sample_plan *plan = &drain->recording->events.items[0]->plan;
	uint64_t time = load_u64(record->bytes.data + plan->time, ORDER_HOST);
	int32_t tid = (int32_t)load_u32(record->bytes.data + plan->pid + 4, ORDER_HOST);
	drain->latest_time = MAX(drain->latest_time, time);
	struct capture_totals *totals = &drain->totals;
	if (drain->family && drops_other_tasks(drain, record) &&
	    !family_has(drain->family, tid, time)) {
		totals->of_other_tasks++;
		return false;
	}
	totals->first_time = totals->samples++ ? MIN(totals->first_time, time) : time;
	totals->last_time = MAX(totals->last_time, time);
	return true;
}

static struct pdata_error *amend_map(struct drain *drain, const struct record *record, bool *keep)
{
	struct mmap2_record map;
	struct sample_id id;
	struct build_id vdso;
	TRY(record_decode(drain->recording, record, &map, &id));
	*keep = !vdso_identify(&map, &vdso);
	if (*keep)
		return NULL;
	drain->substitute.order = ORDER_HOST;
	return record_encode(&drain->substitute, RECORD_MMAP2, record->misc | MISC_MMAP_BUILD_ID,
			     &map, drain->recording->events.items[0], &id);
}

// A record that is not kept may leave a substitute.
static struct pdata_error *notice(struct drain *drain, enum buffer_use use,
				  const struct record *record, bool *keep)
{
	struct capture_totals *totals = &drain->totals;
	struct lost_record lost;
	struct lost_samples_record lost_samples;
	struct aux_record aux;
	if (use == BUFFER_TRACKING) {
		struct sample_id id;
		TRY(record_decode(drain->recording, record, NULL, &id));
		drain->latest_time = MAX(drain->latest_time, id.time);
	}
	*keep = true;
	switch (record->type) {
	case RECORD_SAMPLE:
		*keep = keep_sample(drain, record);
		return NULL;
	case RECORD_MMAP2:
		return amend_map(drain, record, keep);
	case RECORD_KSYMBOL:
	case RECORD_BPF_EVENT:
		*keep = !drain->drops_bpf_records;
		return NULL;
	case RECORD_LOST:
		TRY(record_decode(drain->recording, record, &lost, NULL));
		*(use == BUFFER_TRACKING ? &totals->lost_tracking : &totals->lost) += lost.lost;
		return NULL;
	case RECORD_LOST_SAMPLES:
		TRY(record_decode(drain->recording, record, &lost_samples, NULL));
		totals->lost += lost_samples.lost;
		return NULL;
	case RECORD_THROTTLE:
		totals->throttles++;
		return NULL;
	case RECORD_AUX:
		TRY(record_decode(drain->recording, record, &aux, NULL));
		totals->truncated_traces += !!(aux.flags & AUX_TRUNCATED);
		return NULL;
	default:
		return drain->family ? family_follow(drain->family, drain->recording, record)
				     : NULL;
	}
}

static struct pdata_error *put(struct drain *drain, struct span records,
			       const struct capture_sink *sink)
{
	if (!records.size)
		return NULL;
	drain->has_news = true;
	return sink->put(sink->context, records);
}

// A sample starts with its counter's id, and any other record ends with it.
static struct pdata_error *renumber(struct drain *drain, struct span *records)
{
	struct buffer *copy = &drain->renumbered;
	copy->size = 0;
	buffer_put_span(copy, *records);
	TRY(buffer_check(copy));
	for (size_t at = 0, size; at < copy->size; at += size) {
		struct record record = record_at(copy->data + at, ORDER_HOST);
		size = record.bytes.size;
		if (size < RECORD_HEADER_SIZE + 8 || size > copy->size - at)
			break;
		uint8_t *id = copy->data + at +
			      (record.type == RECORD_SAMPLE ? RECORD_HEADER_SIZE : size - 8);
		const struct table_slot *recorded =
			table_find(&drain->recorded_ids, load_u64(id, ORDER_HOST));
		if (recorded)
			store_uint(id, 8, recorded->value, ORDER_HOST);
	}
	*records = buffer_span(copy);
	return NULL;
}

// The records that are kept go on in runs as long as can be, straight from the ring.
static struct pdata_error *pass_on(struct drain *drain, enum buffer_use use, struct span records,
				   const struct capture_sink *sink)
{
	if (drain->recorded_ids.count)
		TRY(renumber(drain, &records));
	const uint8_t *run = records.data, *end = records.data + records.size;
	for (const uint8_t *at = run; at < end;) {
		struct record record = record_at(at, ORDER_HOST);
		if (record.bytes.size < RECORD_HEADER_SIZE ||
		    record.bytes.size > (size_t)(end - at))
			return error_new(ERROR_FORMAT,
					 "the kernel's buffer holds a record of %zu bytes",
					 record.bytes.size);
		bool keep;
		TRY(notice(drain, use, &record, &keep));
		at += record.bytes.size;
		if (!keep) {
			TRY(put(drain, span_of(run, record.bytes.data - run), sink));
			TRY(put(drain, buffer_span(&drain->substitute), sink));
			drain->substitute.size = 0;
			run = at;
		}
	}
	return put(drain, span_of(run, end - run), sink);
}

static struct pdata_error *drain_ring(struct drain *drain, struct cpu_buffer *buffer,
				      const struct capture_sink *sink)
{
	for (struct span records;
	     (records = ring_take(&buffer->ring, (uint8_t *)drain->spare)).size;) {
		TRY(pass_on(drain, buffer->use, records, sink));
		ring_release(&buffer->ring);
	}
	return NULL;
}

// The bytes are in the drain's copy.
static struct pdata_error *pass_trace(struct drain *drain, const struct cpu_buffer *buffer,
				      uint64_t aux_offset, const struct capture_sink *sink)
{
	struct buffer *bytes = &drain->copy;
	if (!bytes->size)
		return buffer_check(bytes);
	drain->totals.trace_bytes += bytes->size;
	drain->has_news = true;
	buffer_fill(bytes, 0, -bytes->size % 8);
	TRY(buffer_check(bytes));
	struct auxtrace_record trace = {
		.size = bytes->size,
		.aux_offset = aux_offset,
		.reference = processor_timestamp(),
		.idx = buffer->writers.items[0]->place,
		.tid = buffer->writers.items[0]->tid,
		.cpu = buffer->cpu,
	};
	return sink_encode(sink, RECORD_AUXTRACE, &trace, buffer_span(bytes));
}

// Enable or disable those that are meant to be running.
static void control_tracers(const struct drain *drain, const struct cpu_buffer *buffer,
			    unsigned long request)
{
	vector_for_each(writer, &buffer->writers)
		if (!drain->is_over && (*writer)->event->kind == EVENT_TRACER &&
		    !(*writer)->event->is_paused && !(*writer)->is_retired)
			kernel_control_event((*writer)->fd, request, 0);
}

static struct pdata_error *drain_trace(struct drain *drain, struct cpu_buffer *buffer,
				       const struct capture_sink *sink)
{
	drain->copy.size = 0;
	uint64_t aux_offset = ring_take_aux(&buffer->ring, &drain->copy);
	// The kernel disables a tracer whose buffer is full, but only after it has published the
	// bytes. Enabling it now may thus come too early, so the next drain does it again.
	if (drain->copy.size || buffer->had_trace)
		control_tracers(drain, buffer, PERF_EVENT_IOC_ENABLE);
	buffer->had_trace = drain->copy.size;
	return pass_trace(drain, buffer, aux_offset, sink);
}

struct pdata_error *drain_trace_snapshots(struct drain *drain, struct buffers *buffers,
					  uint64_t most, const struct capture_sink *sink)
{
	vector_for_each(buffer, &buffers->all) {
		if (!buffer->ring.aux)
			continue;
		// Only a tracer that stops tells how far it has written.
		control_tracers(drain, buffer, PERF_EVENT_IOC_DISABLE);
		drain->copy.size = 0;
		uint64_t aux_offset = ring_snapshot_aux(&buffer->ring, most, &drain->copy);
		control_tracers(drain, buffer, PERF_EVENT_IOC_ENABLE);
		TRY(pass_trace(drain, buffer, aux_offset, sink));
	}
	return NULL;
}

static struct pdata_error *drain_tracking(struct drain *drain, struct buffers *buffers,
					  const struct capture_sink *sink)
{
	vector_for_each(buffer, &buffers->all) {
		if (buffer->use == BUFFER_TRACKING) {
			ring_look(&buffer->ring);
			TRY(drain_ring(drain, buffer, sink));
		}
	}
	return NULL;
}

struct pdata_error *drain_buffers(struct drain *drain, struct buffers *buffers,
				  const struct capture_sink *sink)
{
	// Whatever led up to these samples, on any CPU, is in the tracking rings by now.
	vector_for_each(buffer, &buffers->all)
		if (buffer->use == BUFFER_SAMPLES)
			ring_look(&buffer->ring);
	TRY(drain_tracking(drain, buffers, sink));
	vector_for_each(buffer, &buffers->all) {
		if (buffer->use == BUFFER_SAMPLES)
			TRY(drain_ring(drain, buffer, sink));
		if (buffer->ring.aux && !buffer->ring.overwrites_aux)
			TRY(drain_trace(drain, buffer, sink));
	}
	return NULL;
}

struct pdata_error *drain_snapshot(struct drain *drain, struct buffers *buffers,
				   const struct capture_sink *sink)
{
	drain->copy.size = 0;
	vector_for_each(buffer, &buffers->all)
		if (buffer->use == BUFFER_OVERWRITTEN)
			TRY(ring_snapshot(&buffer->ring, &drain->copy));
	TRY(drain_tracking(drain, buffers, sink));
	if (!drain->copy.size)
		return NULL;
	return pass_on(drain, BUFFER_OVERWRITTEN, buffer_span(&drain->copy), sink);
}
