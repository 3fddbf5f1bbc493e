// A batch: some records, copied out of the input for one worker to go through.
#pragma once

#include "format/recording.h"

// What records are sorted by.
struct record_order {
	uint64_t time;	   // 0 for a record that has none.
	uint64_t position; // Grows through the recording.
};

static inline int record_order_compare(const struct record_order *a, const struct record_order *b)
{
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->position, b->position);
}

struct batch_entry {
	struct record_order order;
	uint64_t offset; // In the file, for messages.
	size_t at;	 // In the batch's bytes.
};

// What one event counted since the last sample that read it.
struct reading {
	size_t entry;
	const struct event *event; // NULL if no counter of the sample had moved.
	uint64_t period;
};

// Zeroed, it is empty.
struct batch {
	struct buffer bytes;
	VECTOR(struct batch_entry) entries;
	VECTOR(struct reading) readings; // By entry; see batch_read_counters().
	uint64_t number;
};

void batch_deinit(struct batch *batch);
void batch_clear(struct batch *batch);

// Copies the record.
MUST_USE struct pdata_error *batch_add(struct batch *batch, struct span record,
				       const struct batch_entry *entry);
MUST_USE struct pdata_error *batch_sort(struct batch *batch);

static inline struct record batch_record(const struct batch *batch, const struct batch_entry *entry,
					 enum byte_order order)
{
	struct record record = record_at(batch->bytes.data + entry->at, order);
	record.offset = entry->offset;
	return record;
}

// Whether some event's samples hold running counts, which only mean something in order.
bool recording_reads_counters(const struct recording *recording);

// Turn those counts into readings. `counts` holds the last ones from batch to batch.
MUST_USE struct pdata_error *
batch_read_counters(struct batch *batch, const struct recording *recording, struct table *counts);

// Whether a mask with a bit for each of the kernel's types has this one.
static inline bool types_have(uint64_t types, uint32_t type)
{
	return type < RECORD_FIRST_USER_TYPE && types >> type & 1;
}

// record_event(), for the loops that go through every sample.
__attribute__((always_inline)) static inline const struct event *
record_event_quickly(const struct recording *recording, const struct record *record)
{
	if (record->type == RECORD_SAMPLE &&
	    recording->events.count - recording->derived_events > 1) {
		const struct sample_plan *plan = &recording->events.items[0]->plan;
		size_t at = plan->identifier ?: plan->id;
		const struct event *event =
			at && at + sizeof(uint64_t) <= record->bytes.size
				? recording_event_by_id(recording, load_u64(record->bytes.data + at,
									    recording->order))
				: NULL;
		if (likely(event) && load_u64(record->bytes.data + at, ORDER_HOST))
			return event;
	}
	return record_event(recording, record);
}

// A kernel record's time without decoding it, or 0. `event` is its record_event().
static inline uint64_t record_time(const struct record *record, const struct event *event,
				   enum byte_order order)
{
	if (!event || !event->plan.time)
		return 0;
	size_t at = event->plan.time, trailer = event->plan.trailer_size;
	if (record->type != RECORD_SAMPLE) {
		if (!trailer || record->bytes.size < RECORD_HEADER_SIZE + trailer)
			return 0;
		at = record->bytes.size - trailer + (event->plan.pid ? 8 : 0);
	}
	uint64_t time = at + 8 <= record->bytes.size ? load_u64(record->bytes.data + at, order) : 0;
	return time == UINT64_MAX ? 0 : time;
}
