// The first byte chooses the kind of code, and the rest is read as machine code and as bytecode.
#include <assert.h>

#include "samples/disasm/bytecode.h"
#include "samples/disasm/disassembler.h"
#include "tests/fuzz/fuzz.h"

FUZZ(input)
{
	struct cursor c = cursor_over(input, ORDER_LITTLE);
	uint8_t choice = cursor_u8(&c);
	c.order = choice & 0x10 ? ORDER_BIG : ORDER_LITTLE;
	struct code code = {
		.arch = (choice & 15) % (ARCH_RISCV64 + 1),
		.order = c.order,
		.thumb = choice & 0x20,
		.address = choice & 0x40 ? UINT64_MAX - 15 : 0,
		.bytes = span_of(c.pos, cursor_left(&c)),
	};
	AUTO(buffer_deinit) struct buffer text = {0};
	AUTO(disassembler_guard) struct disassembler *disassembler = NULL;
	TRY(disassembler_create(&code, choice & 0x80 ? SYNTAX_INTEL : SYNTAX_ATT, &disassembler));

	struct flow_walk walk = {.code = code};
	for (struct flow flow; flow_next(&walk, &flow);) {
		disassemble(disassembler, &flow, &text);
		assert(flow.bytes.size && text.size);
	}
	assert(walk.offset == code.bytes.size);

	for (struct bytecode instruction; bytecode_next(&c, &instruction);)
		bytecode_print(&text, &instruction, NULL);
	return NULL;
}
