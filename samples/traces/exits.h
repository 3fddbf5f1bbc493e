// How control leaves an instruction, in the terms of a hardware trace.
#pragma once

#include "samples/disasm/flow.h"
#include "samples/traces/path.h"

struct exit {
	enum block_exit type;
	uint16_t kind;	 // KIND_ bits, if it is taken.
	uint64_t target; // Of EXIT_DIRECT and EXIT_CONDITIONAL.
	bool ends_block;
	bool is_near_call; // Intel PT need not tell where the return from such a call went.
};

// Of the first instruction of the code. Gives its size, or 0 if the bytes start none.
size_t exit_of_instruction(const struct code *code, struct exit *ret);
