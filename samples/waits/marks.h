// Marks: the little that pairing needs of each sample and record, in the order of time.
// Workers decode and unwind side by side, and only the marks go through one thread.
#pragma once

#include "readers/tracing_data.h"
#include "samples/replay/stage.h"

enum {
	MOST_MARK_VALUES = 8,
};

enum mark_role {
	MARK_NONE,

	// From records. A fork or an exit is of the thread that starts or ends.
	MARK_FORK,
	MARK_EXIT,
	MARK_EXEC,
	MARK_32_BIT, // The process has the vdso of a 32-bit program.
	MARK_LOST,
	MARK_SWITCH_RECORD, // Its value is whether the record is of a whole CPU.
	MARK_OUTPUT,	    // What the visitor wrote of a record, which is its first value's size.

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

struct mark {
	uint64_t time;
	const struct thread *thread; // NULL for a record of an unknown thread.
	int32_t tid, cpu;	     // The CPU is -1 if it was not sampled.
	uint32_t size;		     // With the values and frames.
	uint32_t frame_count;	     // The leaf and then the call chain, or nothing.
	uint16_t misc;
	uint8_t role, value_count;
	bool truncated;
	uint64_t values[]; // The frames follow them.
};

static inline const struct frame *mark_frames(const struct mark *mark)
{
	return (const struct frame *)(mark->values + mark->value_count);
}

// How the samples of one event become marks.
struct mark_recipe {
	enum mark_role role;
	bool keeps_stack;
	bool keeps_period; // As the only value.
	// The values, as integers of the payload.
	struct payload_integer {
		uint32_t offset;
		uint8_t size;
		bool is_signed;
	} values[MOST_MARK_VALUES];
	uint8_t value_count;
	uint32_t payload_size; // The least that holds them.
	enum byte_order order;
};

// Add a field of the format to the values, item by item if it is an array and for as long as there
// is room. False if it is missing, or holds no integers.
bool recipe_add_field(struct mark_recipe *recipe, const struct trace_format *format,
		      const char *name);
bool recipe_add(struct mark_recipe *recipe, const struct trace_format *format,
		const struct trace_field *field);

struct mark_reading {
	// By the index of a recorded event. Without them, every sample is a bystander.
	const struct mark_recipe *recipes;
	uint64_t record_types;
	bool stacks;
	const struct visitor *visitor; // Gets the records that it asks for; may be NULL.
	void *context;
	// Called on the calling thread, with whole marks that follow one another.
	struct pdata_error *(*take)(void *context, struct span marks);
};

#define for_each_mark(mark, marks) \
	for (const struct mark *mark = (const void *)(marks).data; \
	     (const uint8_t *)mark < (marks).data + (marks).size; \
	     mark = (const void *)((const uint8_t *)mark + mark->size))

MUST_USE struct pdata_error *marks_read(struct stage *stage, const struct mark_reading *reading);
