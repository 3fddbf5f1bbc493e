// Replay: samples with the thread, the object and the stack that they had when they were taken.
//
// Opening reads the side records once, and gives every thread name, map and piece of generated
// code its interval. After that any thread can resolve any sample, in any order.
#pragma once

#include "readers/container/scan.h"
#include "samples/replay/selection.h"
#include "samples/stages/stages.h"
#include "samples/symbols/object.h"

struct replay_options {
	struct object_options objects;
	struct selection selection;
	struct stage_options stages; // Only replay_run() gives what they make.
	unsigned threads;	     // 0 for one per CPU. No result depends on it.
	unsigned max_stack;	     // 0 for no limit.
	bool counts_leaves;	     // Spend up to 48 MiB to make replay_run_leaves() faster.
	progress_fn *progress;
};

// A thread under one name. Lives as long as the replay; in a live one, as long as the visit.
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
	bool is_return;	 // The ip follows a call, so its function and line are those at offset - 1.
	bool is_unwound; // Found from saved stack bytes, not by the kernel.
};

// Why a stack stops short of its outermost frame.
enum truncation {
	TRUNCATED_NOT,
	TRUNCATED_BY_DEPTH,	   // The kernel's chain is as long as it may be.
	TRUNCATED_BY_DEFERRAL,	   // Its user part was to come later, and did not.
	TRUNCATED_BY_COPY,	   // The sample saved too few bytes of it.
	TRUNCATED_BY_LARGEST_COPY, // Likewise, but no sample can save more.
	TRUNCATED_BY_TABLES,	   // Some code has neither unwind rows nor a frame pointer.
	TRUNCATED_ASTRAY,	   // The rows led to no code, or to memory that was not saved.
	TRUNCATED_BY_ARCH,	   // pdata does not unwind this architecture.
	TRUNCATIONS,
};

enum {
	KNOWN_STACKS = 1 << 9,
};

struct replayed_sample {
	const struct record *record;
	const struct sample *fields;
	const struct event *event; // A sample that reads its group is replayed once per member.
	const struct thread *thread;
	uint64_t period;
	uint32_t count;	   // How many samples it stands for, if that is more than one.
	uint64_t moment;   // Its time, or where side records have no times, its place in the file.
	uint64_t sequence; // Grows from each sample of a run to the next.
	struct frame leaf; // At the sample's ip.
	const struct frame *frames; // Innermost first; none without a call chain.
	size_t depth;
	// Unless it is 0, a worker's samples that share this number share all their frames but the
	// first. Once another number leaves the same remainder by KNOWN_STACKS, it does not come
	// again.
	uint64_t callers_id;
	enum truncation truncated;
	uint16_t branch_kind; // Of a sample from a trace; see samples/branches/kind.h.
	const struct counter_reading *reading; // Set only by the stage in samples/counters.
	const struct taken_branch *branch; // Set only by the stage in samples/branches/branch.h.
	const struct traced *traced;	   // Set only by the stage in samples/traces.
	const struct wait *wait;	   // Set only by the stages in samples/waits.
	// Unless it is 0, the sample stands for so many nanoseconds that end at its time, and a
	// timeline draws it as a bar with the name of its leaf's function.
	uint64_t duration;
};

// Why it is not known what a thread did for some time.
enum doubt {
	DOUBT_EDGE,	// It began before the recording, or outlasted it.
	DOUBT_LOST,	// Events were lost meanwhile.
	DOUBT_UNPAIRED, // Its begin or its end is missing for no known reason.
	DOUBTS,
};

// What a profile is missing.
struct losses {
	uint64_t lost_records, lost_samples, throttles, truncated_aux;
	uint64_t truncated_stacks;	   // Among the samples of the last run that read stacks.
	uint64_t truncations[TRUNCATIONS]; // The same by cause.
	uint64_t deep_forks;   // Processes that inherit maps through more forks than are followed.
	uint64_t map_timeouts; // Processes whose maps the recorder gave up reading.
	uint64_t undecoded_trace;	     // Bytes of hardware trace.
	const struct gap_counts *trace_gaps; // Of its last decoding; NULL if it is not decoded.
	// These two are nanoseconds, of the last run of a stage in samples/waits.
	uint64_t unaccounted[DOUBTS];
	uint64_t stackless_waits; // Off-CPU time in a recording without stacks at its switches.
};

struct generated_code;
struct replay;

// The reader must be rewindable, at its start, and outlast the replay.
MUST_USE struct pdata_error *replay_open(struct reader *reader,
					 const struct replay_options *options, struct replay **ret);
void replay_close(struct replay *replay);
DEFINE_GUARD(replay_guard, struct replay, replay_close)

struct reader *replay_reader(const struct replay *replay);
const struct recording *replay_recording(const struct replay *replay);
struct objects *replay_objects(const struct replay *replay);
const struct generated_code *replay_generated_code(const struct replay *replay);
const struct losses *replay_losses(const struct replay *replay);
void replay_time_range(const struct replay *replay, uint64_t *first, uint64_t *last);

// Whether some event has one of these bits of sample_type.
static inline bool recording_samples(const struct recording *recording, uint64_t sample_type)
{
	vector_for_each(event, &recording->events)
		if ((*event)->attr.sample_type & sample_type)
			return true;
	return false;
}

uint64_t replay_sample_count(const struct replay *replay); // Selected or not.
const struct selector *replay_selector(const struct replay *replay);
const struct selection *replay_selection(const struct replay *replay);
const struct stage_options *replay_stages(const struct replay *replay);
bool replay_is_live(const struct replay *replay);

// The path of a cgroup, or NULL if no record tells of it.
const char *replay_cgroup(const struct replay *replay, uint64_t id);

// What was at an address of a process, or of the kernel, at a moment. Any thread may ask.
struct frame replay_locate(struct replay *replay, int32_t pid, enum cpu_mode mode, uint64_t ip,
			   uint64_t moment);
// A thread under the name that it had at a moment, or NULL if no record tells of it.
const struct thread *replay_thread(const struct replay *replay, int32_t tid, uint64_t moment);
// The same thread under the name that it ended with.
const struct thread *replay_thread_at_last(const struct replay *replay, int32_t tid,
					   uint64_t moment);

// The next selected sample in time order, or NULL at the end; borrowed until the next call.
MUST_USE struct pdata_error *replay_next(struct replay *replay, const struct replayed_sample **ret);

// Resolve one SAMPLE as the reader gave it, for those who go through the file themselves. Gives
// NULL if it is damaged or not selected; borrowed until the next call.
// A group's counts are not read.
MUST_USE struct pdata_error *replay_resolve(struct replay *replay, const struct record *record,
					    bool stacks, const struct replayed_sample **ret);

// A record other than a sample, for visitors that ask for them.
struct replayed_record {
	const struct record *record;
	const struct event *event;
	struct sample_id id;
	uint64_t moment;
	const struct thread *thread; // As the record leaves it; NULL if unknown.
};

// What to do with each selected sample. Workers visit batches of samples side by side.
struct visitor {
	bool in_order;	 // Batches, and the samples in each, follow time instead of the file.
	bool stacks;	 // Otherwise call chains are not even read.
	bool heads_only; // `fields` may hold only what sample_decode_head() gives.
	// Branches that are alike may come as one sample with a `count`, late, and with no other
	// `fields` than the thread and the first one's time. Not with `record` or `emit`.
	bool merges_branches;
	bool writes_little;  // Larger batches then leave its output in the processor's cache too.
	uint64_t side_types; // A bit for each type of kernel record that `record` is to get.
	void *context;

	// `worker` is below replay_workers(), and no two calls at once have the same.
	struct pdata_error *(*sample)(void *context, unsigned worker,
				      const struct replayed_sample *sample, struct buffer *out);
	struct pdata_error *(*record)(void *context, unsigned worker,
				      const struct replayed_record *record, struct buffer *out);
	// Gets what was appended to `out`, batch by batch in order, on the calling thread.
	// May be NULL.
	struct pdata_error *(*emit)(void *context, struct span bytes);

	// It wants only branches, which a trace can give one by one, each with its range.
	bool branches;
};

unsigned replay_workers(const struct replay *replay);
MUST_USE struct pdata_error *replay_run(struct replay *replay, const struct visitor *visitor);

// A live replay has no reader and one worker: records are pushed into it as they come.
// The recording must hold all its events already, and outlast the replay.
MUST_USE struct pdata_error *replay_open_live(const struct recording *recording,
					      const struct replay_options *options,
					      struct replay **ret);
// Copies the record. Any type may be pushed, in any order.
MUST_USE struct pdata_error *replay_push(struct replay *replay, const struct record *record);
// Call after each round of reading every buffer. Visits, in time order, the samples that were
// settled by the previous call, so two calls in a row visit all; then forgets dead processes.
MUST_USE struct pdata_error *replay_advance(struct replay *replay, const struct visitor *visitor);
