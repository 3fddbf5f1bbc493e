#include "samples/embed/code_filter.h"

enum {
	DISTANCE_SIZE = 4,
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

static void convert(uint8_t *code, size_t size, uint64_t address, bool undo)
{
	for (size_t at = 0; size - at >= 2 + DISTANCE_SIZE;) {
		size_t skipped = opcode_size(code + at);
		if (!skipped) {
			at++;
			continue;
		}
		uint8_t *number = code + at + skipped;
		at += skipped + DISTANCE_SIZE;
		uint32_t end = address + at;
		if (undo)
			store_u32(number, load_u32(number, ORDER_BIG) - end, ORDER_LITTLE);
		else
			store_u32(number, load_u32(number, ORDER_LITTLE) + end, ORDER_BIG);
	}
}

void code_filter_apply(uint8_t *code, size_t size, uint64_t address)
{
	convert(code, size, address, false);
}

void code_filter_undo(uint8_t *code, size_t size, uint64_t address)
{
	convert(code, size, address, true);
}
