// Replay: samples with the thread, the object and the stack that they had when they were taken.
//
// Opening reads the side records once, and gives every thread name, map and piece of generated
// code its interval. After that any thread can resolve any sample, in any order.
#pragma once

#include "readers/container/reader.h"
#include "samples/symbols/object.h"

// Which samples to take, as the user wrote it, in perf's syntax. NULL takes all.
struct selection {
	const char *time, *pids, *tids, *comms, *cpus, *events;
};

struct replay_options {
	struct object_options objects;
	struct selection selection;
	unsigned threads;   // 0 for one per CPU. No result depends on it.
	unsigned max_stack; // 0 for no limit.
	void (*progress)(const char *what, uint64_t done, uint64_t total);
};

// A thread under one name. Lives as long as the replay.
struct thread {
	int32_t pid, tid;
	const char *comm;
	uint32_t index;
};

struct frame {
	struct object *object; // NULL where nothing was mapped; the offset is then the ip.
	uint64_t offset;
	uint64_t ip;
	enum cpu_mode mode;
	bool is_return; // The ip follows a call, so its function and line are those at offset - 1.
};

struct replayed_sample {
	const struct record *record;
	const struct sample *fields;
	const struct event *event; // A sample that reads its group is replayed once per member.
	const struct thread *thread;
	uint64_t period;
	struct frame leaf;	    // At the sample's ip.
	const struct frame *frames; // Innermost first; none without a call chain.
	size_t depth;
};

// What a profile is missing.
struct losses {
	uint64_t lost_records, lost_samples, throttles, truncated_stacks, truncated_aux;
};

struct replay;

// The reader must be rewindable and outlast the replay.
MUST_USE struct pdata_error *replay_open(struct reader *reader,
					 const struct replay_options *options, struct replay **ret);
void replay_close(struct replay *replay);
DEFINE_GUARD(replay_guard, struct replay, replay_close)

const struct recording *replay_recording(const struct replay *replay);
struct objects *replay_objects(const struct replay *replay);
const struct losses *replay_losses(const struct replay *replay);
void replay_time_range(const struct replay *replay, uint64_t *first, uint64_t *last);

// What was at an address of a process, or of the kernel, at a time.
struct frame replay_locate(struct replay *replay, int32_t pid, enum cpu_mode mode, uint64_t ip,
			   uint64_t time);

// The next selected sample in time order, or NULL at the end; borrowed until the next call.
MUST_USE struct pdata_error *replay_next(struct replay *replay, const struct replayed_sample **ret);
