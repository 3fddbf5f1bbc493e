// The sources of instruction text. Each appends nothing and gives false unless it reads the
// flow's bytes as exactly one instruction.
#pragma once

#include "samples/disasm/disassembler.h"

bool zydis_print(enum arch arch, enum syntax syntax, const struct flow *flow, struct buffer *out);

// What capstone 4 lacks of arm64, apart from vectors and memory tags.
bool arm64_print(const struct flow *flow, struct buffer *out);

struct capstone;

// Gives NULL if there is no capstone, or it has no decoder for the code.
MUST_USE struct pdata_error *capstone_create(const struct code *code, enum syntax syntax,
					     struct capstone **ret);
void capstone_destroy(struct capstone *capstone);
bool capstone_print(struct capstone *capstone, const struct flow *flow, struct buffer *out);
