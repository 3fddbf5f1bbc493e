// Takes the addresses out of machine code that was read from memory. Instructions keep their
// lengths and their operations.
#pragma once

#include "samples/disasm/flow.h"
#include "samples/redact/relocation.h"

// The code of any other architecture is left out instead.
bool mask_is_possible(enum arch arch);

struct masker {
	const struct relocation *space; // The code's own, laid out.
	bool in_kernel;
	// Told of each instruction that has changed, as it was before. Optional.
	struct pdata_error *(*masked)(void *context, const struct flow *flow);
	void *context;
};

// Fill `out`, which is as long as the code and apart from it.
MUST_USE struct pdata_error *mask_code(const struct masker *masker, struct code code, uint8_t *out);
