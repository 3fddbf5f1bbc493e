#include "samples/disasm/flow/decoders.h"

enum {
	OPCODE_PREFIX = 1,
	OPCODE_CONDITIONAL = 16,
	OPCODE_BRANCH = 18,
	OPCODE_REGISTER = 19,
	TO_LINK_REGISTER = 16,
	TO_COUNT_REGISTER = 528,
	TRAP = 0x7fe00008,
};

static enum flow_kind kind_of(uint32_t word, enum flow_kind unconditional)
{
	if (word & 1)
		return FLOW_CALL;
	bool always = word >> 26 == OPCODE_BRANCH || (bits_at(word, 21, 5) & 0x14) == 0x14;
	return always ? unconditional : FLOW_BRANCH;
}

static void decode_direct(uint32_t word, unsigned bits, struct flow *flow)
{
	int64_t distance = 4 * signed_bits_at(word, 2, bits);
	flow_transfer(flow, kind_of(word, FLOW_JUMP), distance);
	if (word & 2) // Absolute.
		flow->target = distance;
}

static void decode_prefixed(uint32_t prefix, uint32_t suffix, struct flow *flow)
{
	uint64_t distance = (uint64_t)bits_at(prefix, 0, 18) << 16 | bits_at(suffix, 0, 16);
	if ((prefix & 0x01900000) == 0x00100000) // A load, store or add, relative to itself.
		flow_refer(flow, REFERS_DATA, flow->address + sign_extend(distance, 34));
}

void flow_decode_ppc64(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	uint32_t word = cursor_u32(c);
	unsigned opcode = word >> 26, extension = bits_at(word, 1, 10);
	if (opcode == OPCODE_PREFIX)
		decode_prefixed(word, cursor_u32(c), flow);
	else if (opcode == OPCODE_CONDITIONAL)
		decode_direct(word, 14, flow);
	else if (opcode == OPCODE_BRANCH)
		decode_direct(word, 24, flow);
	else if (opcode == OPCODE_REGISTER && extension == TO_LINK_REGISTER)
		flow->kind = kind_of(word, FLOW_RETURN);
	else if (opcode == OPCODE_REGISTER && extension == TO_COUNT_REGISTER)
		flow->kind = kind_of(word, FLOW_JUMP);
	else if (word == TRAP)
		flow->kind = FLOW_TRAP;
	else if (word == 0)
		flow->kind = FLOW_INVALID;
}
