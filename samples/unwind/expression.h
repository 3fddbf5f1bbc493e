// The state of a frame being unwound, and the DWARF expressions that rows compute from it.
#pragma once

#include "format/sections/unwind_row.h"

struct registers {
	uint64_t values[UNWIND_REGISTERS];
	uint64_t known; // A bit for each.
};

// The part of a stack that a sample saved.
struct saved_stack {
	struct span bytes;
	uint64_t address;
	uint8_t word_size;
	bool was_exceeded; // Something past its end was asked for.
};

static inline bool stack_read(struct saved_stack *stack, uint64_t address, size_t size,
			      uint64_t *ret)
{
	if (stack->word_size == 4)
		address = (uint32_t)address;
	if (unlikely(!range_fits(address - stack->address, size, stack->bytes.size))) {
		stack->was_exceeded |= address >= stack->address;
		return false;
	}
	*ret = load_uint(stack->bytes.data + (address - stack->address), size, ORDER_LITTLE);
	return true;
}

// `initial`, unless NULL, starts on the expression's stack. False if the value cannot be had.
bool expression_evaluate(struct span expression, const struct registers *registers,
			 struct saved_stack *stack, const uint64_t *initial, uint64_t *ret);
