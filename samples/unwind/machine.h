// What unwinding has to know about an architecture. Registers have their DWARF numbers.
#pragma once

#include "format/arch.h"

struct unwind_machine {
	uint8_t word_size;
	uint8_t ip, stack_pointer, frame_pointer;
	uint8_t return_register; // The ip, where a call pushes the return address.
	// The number of each of the kernel's sampled registers, in their order; or NOT_UNWOUND.
	const uint8_t *numbers;
	size_t number_count;
};

enum {
	NOT_UNWOUND = 0xff,
};

// NULL for an architecture that pdata does not unwind.
const struct unwind_machine *unwind_machine(enum arch arch);
