#include "samples/disasm/flow/decoders.h"

enum {
	RETURN_REGISTER = 14,
	NEVER = 0,
	ALWAYS = 15,
};

static enum flow_kind kind_of_mask(unsigned mask)
{
	return mask == NEVER ? FLOW_NEXT : mask == ALWAYS ? FLOW_JUMP : FLOW_BRANCH;
}

// The branches that exist with both 16 and 32 bits of distance.
static void decode_relative(unsigned operation, unsigned mask, int64_t distance, struct flow *flow)
{
	if (operation == 4 && mask != NEVER) // brc, brcl
		flow_transfer(flow, kind_of_mask(mask), distance);
	else if (operation == 5) // bras, brasl
		flow_transfer(flow, FLOW_CALL, distance);
}

static bool compares_and_branches(uint8_t extension)
{
	static const uint8_t extensions[] = {0x44, 0x45, 0x64, 0x65, 0x76,
					     0x77, 0x7c, 0x7d, 0x7e, 0x7f};
	return memchr(extensions, extension, sizeof(extensions));
}

void flow_decode_s390x(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	uint8_t opcode = cursor_u8(c), fields = cursor_u8(c);
	uint32_t second = opcode >= 0x40 ? cursor_u16(c) : 0;
	uint32_t third = opcode >= 0xc0 ? cursor_u16(c) : 0;
	unsigned high = fields >> 4, low = fields & 15;
	int64_t near = 2 * sign_extend(second, 16), far = 2 * sign_extend(second << 16 | third, 32);

	switch (opcode) {
	case 0x00:
		flow->kind = FLOW_TRAP;
		break;
	case 0x07: // bcr
		if (low)
			flow->kind = high == ALWAYS && low == RETURN_REGISTER ? FLOW_RETURN
									      : kind_of_mask(high);
		break;
	case 0x05: // balr
	case 0x0d: // basr
		flow->kind = low ? FLOW_CALL : FLOW_NEXT;
		break;
	case 0x47: // bc
		flow->kind = kind_of_mask(high);
		break;
	case 0x4d: // bas
		flow->kind = FLOW_CALL;
		break;
	case 0x84 ... 0x85: // brxh, brxle
		flow_transfer(flow, FLOW_BRANCH, near);
		break;
	case 0xa7:
		if (low == 6 || low == 7) // brct, brctg
			flow_transfer(flow, FLOW_BRANCH, near);
		decode_relative(low, high, near, flow);
		break;
	case 0xc0:
		if (low == 0) // larl
			flow_refer(flow, REFERS_DATA, flow->address + far);
		decode_relative(low, high, far, flow);
		break;
	case 0xc4:
	case 0xc6:
		flow_refer(flow, REFERS_DATA, flow->address + far);
		break;
	case 0xcc:
		if (low == 6) // brcth
			flow_transfer(flow, FLOW_BRANCH, far);
		break;
	case 0xe3:
		if ((third & 0xff) == 0x47) // bic
			flow->kind = kind_of_mask(high);
		break;
	case 0xec:
		if (compares_and_branches(third))
			flow_transfer(flow, FLOW_BRANCH, near);
		break;
	}
}
