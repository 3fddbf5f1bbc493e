#include "samples/embed/code_split.h"

#include "samples/disasm/flow.h"

enum {
	DISTANCE_SIZE = 4,
	LONGEST_SITE = 2 + DISTANCE_SIZE,
};

enum choice {
	CHOICE_NONE, // What looks like an opcode is none.
	CHOICE_NEAR,
	CHOICE_FAR,
};

// How many of these bytes come before what is likely to be a distance, or 0. Guessing wrong does
// no harm.
static size_t opcode_size(const uint8_t *code)
{
	switch (code[0]) {
	case 0xe8: // call
	case 0xe9: // jmp
		return 1;
	case 0x0f: // jcc
		return (code[1] & 0xf0) == 0x80 ? 2 : 0;
	case 0x39: // cmp
	case 0x3b:
	case 0x80: // Arithmetic with a byte.
	case 0x83:
	case 0x89: // mov
	case 0x8b:
	case 0x8d: // lea
		return (code[1] & 0xc7) == 0x05 ? 2 : 0;
	default:
		return 0;
	}
}

// Where an instruction has its distance, or 0.
static size_t distance_offset(const struct flow *flow, uint64_t start)
{
	const struct flow_number *number =
		flow->refers == REFERS_CODE ? &flow->immediate : &flow->displacement;
	bool has_one = (flow->refers == REFERS_CODE || flow->refers == REFERS_DATA) &&
		       number->size == DISTANCE_SIZE;
	return has_one ? flow->address - start + number->offset : 0;
}

void code_split(struct span code, uint64_t address, struct buffer streams[SPLIT_STREAMS])
{
	struct flow_walk walk = {
		.code = {ARCH_X86_64, ORDER_LITTLE, .address = address, .bytes = code}};
	size_t copied = 0, real = 0;
	for (size_t at = 0; code.size - at >= LONGEST_SITE; at++) {
		size_t number = at + opcode_size(code.data + at), end = number + DISTANCE_SIZE;
		if (number == at)
			continue;
		for (struct flow flow; real < number && flow_next(&walk, &flow);)
			real = distance_offset(&flow, address);
		uint32_t target = end + load_u32(code.data + number, ORDER_LITTLE);
		enum choice choice = target < MIN(code.size, UINT16_MAX) ? CHOICE_NEAR : CHOICE_FAR;
		buffer_put_byte(&streams[SPLIT_CHOICES], real == number ? choice : CHOICE_NONE);
		if (real != number)
			continue;
		if (choice == CHOICE_NEAR)
			buffer_put_uint(&streams[SPLIT_NEAR], sizeof(uint16_t),
					__builtin_bswap16(target));
		else
			buffer_put_uint(&streams[SPLIT_FAR], DISTANCE_SIZE,
					__builtin_bswap32(address + target));
		buffer_put(&streams[SPLIT_REST], code.data + copied, number - copied);
		copied = end;
		at = end - 1;
	}
	buffer_put_span(&streams[SPLIT_REST], span_slice(code, copied, SIZE_MAX));
}

bool code_join(struct cursor streams[SPLIT_STREAMS], uint64_t address, uint8_t *code, size_t size)
{
	struct cursor *rest = &streams[SPLIT_REST];
	for (size_t at = 0; at < size && !rest->overrun;) {
		size_t opcode = size - at >= LONGEST_SITE && cursor_left(rest) >= 2
					? opcode_size(rest->pos)
					: 0;
		uint8_t choice = opcode ? cursor_u8(&streams[SPLIT_CHOICES]) : CHOICE_NONE;
		code[at++] = cursor_u8(rest);
		if (choice == CHOICE_NONE)
			continue;
		if (opcode > 1)
			code[at++] = cursor_u8(rest);
		uint32_t target =
			choice == CHOICE_NEAR
				? __builtin_bswap16(cursor_u16(&streams[SPLIT_NEAR]))
				: __builtin_bswap32(cursor_u32(&streams[SPLIT_FAR])) - address;
		store_u32(code + at, target - (at + DISTANCE_SIZE), ORDER_LITTLE);
		at += DISTANCE_SIZE;
	}
	for (int stream = 0; stream < SPLIT_STREAMS; stream++)
		if (streams[stream].overrun)
			return false;
	return true;
}

void code_unfilter(uint8_t *code, size_t size, uint64_t address)
{
	for (size_t at = 0; size - at >= LONGEST_SITE;) {
		size_t skipped = opcode_size(code + at);
		uint8_t *number = code + at + skipped;
		at += skipped ? skipped + DISTANCE_SIZE : 1;
		if (skipped)
			store_u32(number, load_u32(number, ORDER_BIG) - (address + at),
				  ORDER_LITTLE);
	}
}
