// A recording's hardware traces, and what its other records tell that their decoders need.
// Once it is loaded, any thread may read it.
#pragma once

#include "samples/replay/address_space.h"
#include "samples/replay/replay.h"
#include "samples/traces/aux_stream.h"

// From a moment on, a CPU ran this thread.
struct turn {
	uint64_t from;
	int32_t pid, tid;
};

struct traced_cpu {
	VECTOR(struct turn) turns;
	bool has_hardware_id;
	uint64_t hardware_id; // From AUX_OUTPUT_HW_ID.
};

// One byte of a TEXT_POKE.
struct poked_byte {
	uint64_t address, moment;
	uint8_t before, after;
};

struct traces {
	struct replay *replay;
	uint32_t type; // AUXTRACE_INFO's, or 0 without one.
	struct list info;
	const struct event *event;     // The one that traced.
	struct time_conv_record clock; // Its time_mult is 0 if the trace's clock cannot be read.

	VECTOR(struct aux_stream) streams; // None is empty.
	struct range times; // Of the records that tell of them; the first is 0 if none has one.
	uint64_t size;	    // Of all of them.
	VECTOR(struct traced_cpu) cpus;
	VECTOR(struct poked_byte) pokes;	// By address, and then by moment.
	VECTOR(struct interval) poke_intervals; // The times between pokes.
};

// Of a zeroed struct.
MUST_USE struct pdata_error *traces_load(struct traces *traces, struct replay *replay);
void traces_deinit(struct traces *traces);

// A word of AUXTRACE_INFO, or 0 past its end.
static inline uint64_t traces_info(const struct traces *traces, size_t index)
{
	return index < traces->info.count ? list_u64(&traces->info, index) : 0;
}

// The recording's time at a reading of the trace's clock.
uint64_t traces_time(const struct traces *traces, uint64_t ticks);

// The thread with an id that a trace tells.
struct turn traces_thread(const struct traces *traces, int32_t tid, uint64_t moment);
// The thread that ran while a piece of a stream was written. `time` is 0 if it is not known.
struct turn traces_running(const struct traces *traces, const struct aux_stream *stream,
			   const struct aux_piece *piece, uint64_t time);
