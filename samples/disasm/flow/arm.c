// 32-bit arm and Thumb. Their constants lie among the instructions, and are known by the loads
// that precede them.
#include "samples/disasm/flow/decoders.h"

enum {
	LR = 14,
	ALWAYS = 14,
	UNCONDITIONAL = 15,
};

// The bitmap wraps round at twice the distance that a load can reach.
static uint64_t *literal_word(struct flow_walk *walk, uint64_t address, uint64_t *bit)
{
	*bit = BIT(address / 4 % 64);
	return &walk->arm.literals[address / 256 % ARRAY_SIZE(walk->arm.literals)];
}

static bool take_literal(struct flow_walk *walk, uint64_t address)
{
	uint64_t bit, *word = literal_word(walk, address, &bit);
	if (address % 4 || !(*word & bit))
		return false;
	*word &= ~bit;
	return true;
}

// A load of `size` bytes from ahead of the program counter.
static void load_literal(struct flow_walk *walk, struct flow *flow, unsigned distance,
			 unsigned size)
{
	uint64_t pc = (flow->address + (walk->code.thumb ? 4 : 8)) & ~UINT64_C(3);
	flow_refer(flow, REFERS_DATA, pc + distance);
	for (uint64_t bit, at = 0; at < size; at += 4) {
		uint64_t *word = literal_word(walk, flow->target + at, &bit);
		*word |= bit;
	}
}

static void decode_vldr(struct flow_walk *walk, uint32_t word, struct flow *flow)
{
	if ((word & 0x0fbf0e00) == 0x0d9f0a00)
		load_literal(walk, flow, 4 * bits_at(word, 0, 8), word & BIT(8) ? 8 : 4);
}

// Returns whether the instruction is conditional.
static bool decode_arm(struct flow_walk *walk, uint32_t word, struct flow *flow)
{
	unsigned condition = word >> 28;
	int64_t distance = 8 + 4 * signed_bits_at(word, 0, 24);
	if (condition == UNCONDITIONAL) {
		if (bits_at(word, 25, 3) == 5) // blx
			flow_transfer(flow, FLOW_CALL, distance + 2 * bits_at(word, 24, 1));
		return false;
	}
	if (bits_at(word, 25, 3) == 5) // b, bl
		flow_transfer(flow, word & BIT(24) ? FLOW_CALL : FLOW_JUMP, distance);
	else if ((word & 0x0ffffff0) == 0x012fff30) // blx
		flow->kind = FLOW_CALL;
	else if ((word & 0x0ffffff0) == 0x012fff10 || (word & 0x0ffffff0) == 0x01a0f000) // bx, mov
		flow->kind = bits_at(word, 0, 4) == LR ? FLOW_RETURN : FLOW_JUMP;
	else if ((word & 0x0e108000) == 0x08108000 || (word & 0x0fffffff) == 0x049df004) // pop
		flow->kind = FLOW_RETURN;
	else if ((word & 0x0ff000f0) == 0x07f000f0) // udf
		flow->kind = FLOW_TRAP;
	else if ((word & 0x0c50f000) == 0x0410f000 ||
		 (word & 0x0de0f000) == 0x0080f000) // ldr, add pc
		flow->kind = FLOW_JUMP;
	else if ((word & 0x0fff0000) == 0x059f0000) // ldr
		load_literal(walk, flow, bits_at(word, 0, 12), 4);
	else if ((word & 0x0fff00f0) == 0x01cf00d0) // ldrd
		load_literal(walk, flow, 16 * bits_at(word, 8, 4) + bits_at(word, 0, 4), 8);
	else
		decode_vldr(walk, word, flow);
	return condition != ALWAYS;
}

static void decode_narrow_thumb(struct flow_walk *walk, uint16_t half, struct flow *flow)
{
	if (half >> 8 == 0xde || half >> 8 == 0xbe) // udf, bkpt
		flow->kind = FLOW_TRAP;
	else if (half >> 12 == 0xd && half >> 8 != 0xdf)
		flow_transfer(flow, FLOW_BRANCH, 4 + 2 * signed_bits_at(half, 0, 8));
	else if (half >> 11 == 0x1c)
		flow_transfer(flow, FLOW_JUMP, 4 + 2 * signed_bits_at(half, 0, 11));
	else if ((half & 0xf500) == 0xb100) // cbz, cbnz
		flow_transfer(flow, FLOW_BRANCH,
			      4 + 64 * bits_at(half, 9, 1) + 2 * bits_at(half, 3, 5));
	else if ((half & 0xff80) == 0x4780) // blx
		flow->kind = FLOW_CALL;
	else if ((half & 0xff80) == 0x4700 || (half & 0xff87) == 0x4687) // bx, mov pc
		flow->kind = bits_at(half, 3, 4) == LR ? FLOW_RETURN : FLOW_JUMP;
	else if (half >> 8 == 0xbd) // pop
		flow->kind = FLOW_RETURN;
	else if (half >> 11 == 9) // ldr
		load_literal(walk, flow, 4 * bits_at(half, 0, 8), 4);
	else if (half >> 8 == 0xbf && (half & 15)) // it
		walk->arm.conditional = 4 - __builtin_ctz(half);
}

static void decode_wide_thumb_branch(uint32_t word, struct flow *flow)
{
	uint32_t sign = bits_at(word, 26, 1), j1 = bits_at(word, 13, 1), j2 = bits_at(word, 11, 1);
	uint32_t low = bits_at(word, 0, 11) << 1;
	bool links = word & BIT(14), is_long = word & BIT(12);
	if (links || is_long) {
		uint32_t high = sign << 12 | (j1 == sign) << 11 | (j2 == sign) << 10 |
				bits_at(word, 16, 10);
		flow_transfer(flow, links ? FLOW_CALL : FLOW_JUMP,
			      4 + sign_extend(high << 12 | low, 25));
		if (!is_long) // blx goes to arm code, which is aligned.
			flow->target &= ~UINT64_C(3);
	} else if (bits_at(word, 22, 4) < ALWAYS) {
		uint32_t high = sign << 8 | j2 << 7 | j1 << 6 | bits_at(word, 16, 6);
		flow_transfer(flow, FLOW_BRANCH, 4 + sign_extend(high << 12 | low, 21));
	}
}

static void decode_wide_thumb(struct flow_walk *walk, uint32_t word, struct flow *flow)
{
	if ((word & 0xfff0f000) == 0xf7f0a000) // udf
		flow->kind = FLOW_TRAP;
	else if ((word & 0xf8008000) == 0xf0008000)
		decode_wide_thumb_branch(word, flow);
	else if ((word & 0xffff8000) == 0xe8bd8000 || word == 0xf85dfb04) // pop
		flow->kind = FLOW_RETURN;
	else if ((word & 0xfff0ffe0) == 0xe8d0f000 ||
		 (word & 0xff70f000) == 0xf850f000) // tbb, tbh, ldr pc
		flow->kind = FLOW_JUMP;
	else if (word >> 16 == 0xf8df) // ldr
		load_literal(walk, flow, bits_at(word, 0, 12), 4);
	else if (word >> 16 == 0xe9df) // ldrd
		load_literal(walk, flow, 4 * bits_at(word, 0, 8), 8);
	else
		decode_vldr(walk, word, flow);
}

// Returns whether an IT makes the instruction conditional.
static bool decode_thumb(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	bool conditional = walk->arm.conditional > 0;
	walk->arm.conditional -= conditional;
	uint32_t half = cursor_u16(c);
	if (half < 0xe800)
		decode_narrow_thumb(walk, half, flow);
	else
		decode_wide_thumb(walk, half << 16 | cursor_u16(c), flow);
	return conditional;
}

void flow_decode_arm(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	if (take_literal(walk, flow->address)) {
		cursor_u32(c);
		flow->kind = FLOW_LITERAL;
		return;
	}
	bool conditional = walk->code.thumb ? decode_thumb(walk, c, flow)
					    : decode_arm(walk, cursor_u32(c), flow);
	if (conditional && flow_stops(flow->kind))
		flow->kind = FLOW_BRANCH;
}
