// What unwinding has to know about an architecture. Registers have their DWARF numbers.
#pragma once

#include "format/arch.h"

// Where the frame pointer's record is: the caller's frame pointer, and then the return address.
enum frame_record {
	FRAME_RECORD_AT_POINTER,
	FRAME_RECORD_BELOW_POINTER,
	FRAME_RECORD_NOWHERE, // Compilers do not agree.
};

struct unwind_machine {
	uint8_t word_size;
	uint8_t ip, stack_pointer, frame_pointer;
	uint8_t return_register; // The ip, where a call pushes the return address.
	// The number of each of the kernel's sampled registers, in their order; or NOT_UNWOUND.
	const uint8_t *numbers;
	size_t number_count;
	enum frame_record frame_record;
	uint8_t mode_bits; // Those of a code address that only choose the instruction set.
};

enum {
	NOT_UNWOUND = 0xff,
};

// NULL for an architecture that pdata does not unwind.
const struct unwind_machine *unwind_machine(enum arch arch);
