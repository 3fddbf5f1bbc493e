#include "samples/disasm/flow/decoders.h"

enum {
	CALLEE_SAVED = 0x3ff80000, // x19 to x29
	ZERO_OR_STACK = 31,
	MOVE_KEEP = 3,
};

static bool is_movk_to(uint32_t word, unsigned number)
{
	return (word & 0xff80001f) == (0xf2800000 | number);
}

static void decode_register_branch(const struct flow_walk *walk, uint32_t word, struct flow *flow)
{
	unsigned operation = bits_at(word, 21, 3);
	flow->kind = operation == 0 ? FLOW_JUMP : operation == 1 ? FLOW_CALL : FLOW_RETURN;
	if (flow->kind != FLOW_RETURN)
		flow_refer_through(flow, REFERS_CODE, walk, bits_at(word, 5, 5), 0);
}

static bool decode_control(const struct flow_walk *walk, uint32_t word, struct flow *flow)
{
	if ((word & 0x7c000000) == 0x14000000) // b, bl
		flow_transfer(flow, word >> 31 ? FLOW_CALL : FLOW_JUMP,
			      4 * signed_bits_at(word, 0, 26));
	else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) // b.cond, cbz, cbnz
		flow_transfer(flow, FLOW_BRANCH, 4 * signed_bits_at(word, 5, 19));
	else if ((word & 0x7e000000) == 0x36000000) // tbz, tbnz
		flow_transfer(flow, FLOW_BRANCH, 4 * signed_bits_at(word, 5, 14));
	else if ((word & 0x7e000000) == 0x74000000) // cbgt and its kin
		flow_transfer(flow, FLOW_BRANCH, 4 * signed_bits_at(word, 5, 9));
	else if ((word & 0xfe1f0000) == 0xd61f0000)
		decode_register_branch(walk, word, flow);
	else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) // brk, udf
		flow->kind = FLOW_TRAP;
	return flow->kind != FLOW_NEXT;
}

// movn, movz and movk. The constant is complete when no movk follows.
static void decode_wide_move(struct flow_walk *walk, uint32_t word, struct cursor ahead,
			     struct flow *flow)
{
	unsigned number = bits_at(word, 0, 5), operation = bits_at(word, 29, 2);
	unsigned shift = 16 * bits_at(word, 21, 2);
	uint64_t value = (uint64_t)bits_at(word, 5, 16) << shift;
	if (operation == 0)
		value = ~value;
	if (operation == MOVE_KEEP) {
		if (!register_is_known(walk, number))
			return;
		value |= walk->registers.values[number] & ~(UINT64_C(0xffff) << shift);
		if (!is_movk_to(cursor_u32(&ahead), number))
			flow_refer(flow, REFERS_CONSTANT, value);
	}
	register_set(walk, number, value);
}

static void decode_load_or_store(struct flow_walk *walk, uint32_t word, struct flow *flow)
{
	unsigned base = bits_at(word, 5, 5);
	if ((word & 0x3b000000) == 0x18000000) { // A literal.
		flow_refer(flow, REFERS_DATA, flow->address + 4 * signed_bits_at(word, 5, 19));
	} else if ((word & 0x3b000000) == 0x39000000) { // With an unsigned offset.
		unsigned scale = (word & 0x04800000) == 0x04800000 ? 4 : word >> 30;
		flow_refer_through(flow, REFERS_DATA, walk, base, bits_at(word, 10, 12) << scale);
	} else { // The other forms can write any of the registers that they name.
		register_forget(walk, base);
		register_forget(walk, bits_at(word, 10, 5));
		register_forget(walk, bits_at(word, 16, 5));
	}
}

void flow_decode_arm64(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	uint32_t word = cursor_u32(c);
	unsigned destination = bits_at(word, 0, 5);
	int64_t distance = 4 * signed_bits_at(word, 5, 19) + bits_at(word, 29, 2);

	if (decode_control(walk, word, flow)) {
		if (flow->kind != FLOW_BRANCH)
			walk->registers.known &= flow->kind == FLOW_CALL ? CALLEE_SAVED : 0;
	} else if ((word & 0x9f000000) == 0x90000000) { // adrp
		register_set(walk, destination,
			     (flow->address & ~UINT64_C(0xfff)) + 4096 * distance);
	} else if ((word & 0x9f800000) == 0x92800000) {
		decode_wide_move(walk, word, *c, flow);
	} else {
		if ((word & 0x9f000000) == 0x10000000) // adr
			flow_refer(flow, REFERS_DATA, flow->address + distance);
		else if ((word & 0xffc00000) == 0x91000000) // add
			flow_refer_through(flow, REFERS_DATA, walk, bits_at(word, 5, 5),
					   bits_at(word, 10, 12));
		else if ((word & 0xffe0001c) == 0xd4000000) // svc, hvc, smc
			walk->registers.known &= CALLEE_SAVED;
		else if ((word & 0x0a000000) == 0x08000000)
			decode_load_or_store(walk, word, flow);
		register_forget(walk, destination);
	}
	register_forget(walk, ZERO_OR_STACK);
}
