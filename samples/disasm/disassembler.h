// The text of instructions, from Zydis, capstone or pdata's own tables, whichever knows them.
// One thread at a time may use any of them: capstone 4 sorts a global table at its first use.
#pragma once

#include "format/base/buffer.h"
#include "samples/disasm/flow.h"

// Only x86 has a choice.
enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

struct disassembler;

// For the kind of code that this is. One thread at a time may use a disassembler.
MUST_USE struct pdata_error *disassembler_create(const struct code *code, enum syntax syntax,
						 struct disassembler **ret);
void disassembler_destroy(struct disassembler *disassembler);
DEFINE_GUARD(disassembler_guard, struct disassembler, disassembler_destroy)

// The library that this build lacks for such code, or NULL.
const char *disassembler_lacks(const struct disassembler *disassembler);

// Replace the contents of `text` with a mnemonic and, after one space, the operands. Those of a
// direct call or jump end in the target's address. Gives false if the instruction is unknown, and
// the text then spells its bytes. Give the instructions in order: on Thumb one can qualify the
// next.
bool disassemble(struct disassembler *disassembler, const struct flow *flow, struct buffer *text);

// The same for an instruction whose addresses have been zeroed. They show as "<masked>".
bool disassemble_masked(struct disassembler *disassembler, const struct flow *flow,
			struct buffer *text);

static inline bool flow_is_direct(const struct flow *flow)
{
	return flow->refers == REFERS_CODE && !flow->through_register;
}

// Where the last operand of such a text starts.
size_t last_operand_offset(struct span text);
