// For a first stage that makes samples of something else than the recording's samples, and merges
// them with those: the recorded ones a batch at a time, and what else it needs of the replay.
#pragma once

#include "samples/replay/batch.h"
#include "samples/replay/replay.h"

#define RECORD_QUEUE_ENDED UINT64_MAX

struct record_queue;

// Of the samples and records that a visitor wants, in order of time.
MUST_USE struct pdata_error *record_queue_create(struct replay *replay,
						 const struct visitor *visitor,
						 struct record_queue **ret);
void record_queue_destroy(struct record_queue *queue);
DEFINE_GUARD(record_queue_guard, struct record_queue, record_queue_destroy)

// Get the next batch, if all of the last has been taken. That one can then be visited no more.
MUST_USE struct pdata_error *record_queue_refill(struct record_queue *queue);
// The next record comes no sooner than this.
uint64_t record_queue_next_moment(const struct record_queue *queue);
// Take it, and tell its place in the batch. False if the batch is used up.
bool record_queue_take(struct record_queue *queue, size_t *ret);
// Give the visitor a record that has been taken. Workers may do so side by side.
MUST_USE struct pdata_error *record_queue_visit(const struct record_queue *queue, size_t place,
						uint64_t sequence, unsigned worker,
						struct buffer *out);
MUST_USE struct pdata_error *record_queue_finish(struct record_queue *queue);

// Call `take` for each of the kernel's records of some types, in order of time. An ERROR_FORMAT
// from it becomes a fault.
typedef struct pdata_error *record_taker(void *context, const struct record *record,
					 uint64_t moment);
MUST_USE struct pdata_error *replay_walk_records(struct replay *replay, uint64_t types,
						 record_taker *take, void *context);

// Its AUXTRACE_INFO and TIME_CONV records, and its AUXTRACE records without their payloads.
const struct batch *replay_trace_records(const struct replay *replay);

// Make replay_time_range() include the times of the samples that the stage makes.
void replay_widen_time_range(struct replay *replay, struct range times);

// Give a thread that no record names the name ":TID". Only while the replay is being opened.
MUST_USE struct pdata_error *replay_note_thread(struct replay *replay, int32_t pid, int32_t tid);

progress_fn *replay_progress(const struct replay *replay);
unsigned replay_max_stack(const struct replay *replay);
// Whether moments are times.
bool replay_is_timed(const struct replay *replay);
