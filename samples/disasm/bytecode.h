// BPF bytecode, as the kernel gives it back after verifying it, in the verifier's notation.
#pragma once

#include "format/base/buffer.h"
#include "format/base/cursor.h"

enum {
	BYTECODE_SLOT = 8
};

struct bytecode {
	struct span bytes; // One slot, or two for a 64-bit load.
	uint8_t opcode, destination, source;
	int16_t offset;
	int32_t immediate, second_immediate;
};

// False unless a whole instruction is left.
bool bytecode_next(struct cursor *c, struct bytecode *ret);

bool bytecode_is_call(const struct bytecode *instruction);
// Whether it loads a map, or an address in one. The immediate is then the map's id.
bool bytecode_loads_map(const struct bytecode *instruction);

// `name` is that of the function called or the map loaded, or NULL.
void bytecode_print(struct buffer *out, const struct bytecode *instruction, const char *name);
