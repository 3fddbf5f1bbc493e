#include "samples/disasm/flow/decoders.h"

enum {
	ZERO = 0,
	RETURN_ADDRESS = 1,
	OPCODE_LOAD = 0x03,
	OPCODE_LOAD_FLOAT = 0x07,
	OPCODE_IMMEDIATE = 0x13,
	OPCODE_AUIPC = 0x17,
	OPCODE_STORE = 0x23,
	OPCODE_STORE_FLOAT = 0x27,
	OPCODE_BRANCH = 0x63,
	OPCODE_JALR = 0x67,
	OPCODE_JAL = 0x6f,
	EBREAK = 0x00100073,
	COMPRESSED_EBREAK = 0x9002,
};

// Distances are scattered over an instruction. A piece has `count` bits that go `from` one place
// in the word `to` another in the distance; the first piece is the sign.
struct piece {
	uint8_t from, count, to;
};

static const struct piece jump_pieces[] = {{31, 1, 20}, {21, 10, 1}, {20, 1, 11}, {12, 8, 12}, {0}};
static const struct piece branch_pieces[] = {{31, 1, 12}, {25, 6, 5}, {8, 4, 1}, {7, 1, 11}, {0}};
static const struct piece store_pieces[] = {{31, 1, 11}, {25, 6, 5}, {7, 5, 0}, {0}};
static const struct piece compressed_jump_pieces[] = {{12, 1, 11}, {11, 1, 4}, {9, 2, 8},
						      {8, 1, 10},  {7, 1, 6},  {6, 1, 7},
						      {3, 3, 1},   {2, 1, 5},  {0}};
static const struct piece compressed_branch_pieces[] = {{12, 1, 8}, {10, 2, 3}, {5, 2, 6},
							{3, 2, 1},  {2, 1, 5},	{0}};

static int64_t gather(uint32_t word, const struct piece *pieces)
{
	uint32_t value = 0;
	for (const struct piece *piece = pieces; piece->count; piece++)
		value |= bits_at(word, piece->from, piece->count) << piece->to;
	return sign_extend(value, pieces->to + 1);
}

static enum flow_kind kind_of_indirect(bool links, unsigned base)
{
	return links ? FLOW_CALL : base == RETURN_ADDRESS ? FLOW_RETURN : FLOW_JUMP;
}

static void decode_compressed(uint16_t half, struct flow *flow)
{
	unsigned base = bits_at(half, 7, 5);
	if ((half & 0xe003) == 0xa001) // c.j
		flow_transfer(flow, FLOW_JUMP, gather(half, compressed_jump_pieces));
	else if ((half & 0xc003) == 0xc001) // c.beqz, c.bnez
		flow_transfer(flow, FLOW_BRANCH, gather(half, compressed_branch_pieces));
	else if (half == COMPRESSED_EBREAK || half == 0)
		flow->kind = FLOW_TRAP;
	else if ((half & 0xe07f) == 0x8002) // c.jr, c.jalr
		flow->kind = kind_of_indirect(half & BIT(12), base);
}

static void decode_full(const struct flow_walk *walk, uint32_t word, struct flow *flow)
{
	unsigned opcode = bits_at(word, 0, 7), base = bits_at(word, 15, 5);
	bool links = bits_at(word, 7, 5) != ZERO;
	bool is_addi = opcode == OPCODE_IMMEDIATE && bits_at(word, 12, 3) == 0;
	if (opcode == OPCODE_JAL) {
		flow_transfer(flow, links ? FLOW_CALL : FLOW_JUMP, gather(word, jump_pieces));
	} else if (opcode == OPCODE_BRANCH) {
		flow_transfer(flow, FLOW_BRANCH, gather(word, branch_pieces));
	} else if (opcode == OPCODE_JALR) {
		flow->kind = kind_of_indirect(links, base);
		flow_refer_through(flow, REFERS_CODE, walk, base, signed_bits_at(word, 20, 12));
	} else if (opcode == OPCODE_LOAD || opcode == OPCODE_LOAD_FLOAT || is_addi) {
		flow_refer_through(flow, REFERS_DATA, walk, base, signed_bits_at(word, 20, 12));
	} else if (opcode == OPCODE_STORE || opcode == OPCODE_STORE_FLOAT) {
		flow_refer_through(flow, REFERS_DATA, walk, base, gather(word, store_pieces));
	} else if (word == EBREAK) {
		flow->kind = FLOW_TRAP;
	}
}

void flow_decode_riscv64(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	uint32_t word = cursor_u16(c);
	if ((word & 3) == 3) {
		word |= (uint32_t)cursor_u16(c) << 16;
		decode_full(walk, word, flow);
	} else {
		decode_compressed(word, flow);
	}

	// Compilers keep an auipc and its use together, so one instruction of memory is enough.
	walk->registers.known = 0;
	// One that writes the zero register is a landing pad.
	if (bits_at(word, 0, 7) == OPCODE_AUIPC && bits_at(word, 7, 5) != ZERO)
		register_set(walk, bits_at(word, 7, 5),
			     flow->address + 4096 * signed_bits_at(word, 12, 20));
}
