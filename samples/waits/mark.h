// A mark: the little that pairing needs of a sample or a record.
#pragma once

#include "samples/replay/replay.h"

enum mark_role {
	MARK_NONE,

	// From records, and of the thread that they tell of.
	MARK_FORK, // Its value is the parent process.
	MARK_EXIT,
	MARK_RENAME,
	MARK_EXEC,
	MARK_32_BIT, // The process has the vdso of a 32-bit program.
	MARK_LOST,
	MARK_SWITCH_RECORD, // Its value is the record's misc, and SWITCH_IS_CPU_WIDE.
	MARK_OUTPUT,	    // Its value is the size of what follows: a visitor's text for a record.

	// From samples.
	MARK_SWITCH,
	MARK_SWITCH_STACK, // Only the stack of a thread that is leaving the CPU.
	MARK_WAKE,
	MARK_ON_CPU,
	MARK_OFF_CPU_TIME,
	MARK_BEGIN,
	MARK_END,
	MARK_BYSTANDER, // Only that something was recorded.
};

#define SWITCH_IS_CPU_WIDE BIT(16)

struct mark {
	uint64_t time;
	int32_t tid, cpu; // The CPU is -1 if it was not sampled.
	uint32_t size;	  // With the values and frames.
	uint8_t role, value_count;
	uint8_t truncated;
	bool has_frames;   // The leaf, and then any call chain.
	uint64_t values[]; // The frames follow them.
};

static inline const struct frame *mark_frames(const struct mark *mark)
{
	return (const struct frame *)(mark->values + mark->value_count);
}

static inline size_t mark_frame_count(const struct mark *mark)
{
	size_t size = (const uint8_t *)mark + mark->size - (const uint8_t *)mark_frames(mark);
	return mark->has_frames ? size / sizeof(struct frame) : 0;
}

typedef struct pdata_error *mark_taker(void *context, const struct mark *mark);
