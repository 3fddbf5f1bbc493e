// Reads a recording as marks, in the order of time. Workers pick the words out of the samples and
// unwind the stacks side by side, and only the marks go through one thread.
#pragma once

#include "readers/tracing_data.h"
#include "samples/waits/mark.h"

enum {
	MOST_MARK_VALUES = 8,
};

// How the samples of one event become marks.
struct mark_recipe {
	enum mark_role role;
	bool keeps_stack;
	bool keeps_sample; // Its leaf even without a stack, and its period as the only value.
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
	mark_taker *take; // Called on the calling thread, which is also worker 0.
};

MUST_USE struct pdata_error *marks_read(struct replay *replay, const struct mark_reading *reading);
