#include "readers/elf/arm_unwind.h"

#include "format/base/cursor.h"

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	ENTRY_SIZE = 8,
	CANNOT_UNWIND = 1,
};

#define IS_COMPACT BIT(31) // The word has instructions, and not the place of a handler.

// The instructions move a stack pointer of their own, which ends as the CFA.
struct popper {
	uint8_t base;
	int64_t offset;
	uint16_t popped;
	int64_t places[16]; // Of the popped registers, from `base`.
};

// The tables hold addresses as 31 bits of distance from the word itself.
static uint32_t follow(uint32_t word, uint64_t place)
{
	return place + sign_extend(word & ~IS_COMPACT, 31);
}

static bool pop(struct popper *popper, uint16_t registers)
{
	for (unsigned i = 0; i < ARRAY_SIZE(popper->places); i++) {
		if (registers & BIT(i)) {
			popper->places[i] = popper->offset;
			popper->offset += 4;
		}
	}
	popper->popped |= registers;
	return registers;
}

// How much a floating-point or vector pop takes off the stack; 0 for any other instruction.
static unsigned size_of_other_pop(uint8_t code, struct cursor *c)
{
	unsigned count = (code & 7) + 1;
	if (code == 0xb3 || code == 0xc6 || code == 0xc8 || code == 0xc9)
		count = (cursor_u8(c) & 15) + 1;
	else if (code == 0xc7)
		return 4 * __builtin_popcount(cursor_u8(c) & 15);
	else if (code < 0xb8 || code > 0xd7 || (code > 0xc9 && code < 0xd0))
		return 0;
	return 8 * count + (code < 0xc0 ? 4 : 0);
}

static bool run_instruction(struct popper *popper, uint8_t code, struct cursor *c)
{
	if (code < 0x80) {
		int step = 4 * (code & 0x3f) + 4;
		popper->offset += code < 0x40 ? step : -step;
		return true;
	}
	if (code < 0x90)
		return pop(popper, (code & 15) << 12 | cursor_u8(c) << 4);
	if (code < 0xa0) { // The frame has a base register.
		popper->base = code & 15;
		popper->offset = 0;
		return !popper->popped && popper->base != SP && popper->base != PC;
	}
	if (code < 0xb0)
		return pop(popper, (BIT((code & 7) + 1) - 1) << 4 | (code & 8 ? BIT(LR) : 0));
	if (code == 0xb1)
		return pop(popper, cursor_u8(c) & 15);
	unsigned size =
		code == 0xb2 ? 0x204 + 4 * (uint32_t)cursor_uleb128(c) : size_of_other_pop(code, c);
	popper->offset += size;
	return size;
}

static bool run(struct span instructions, struct unwind_row *ret)
{
	enum {
		FINISH = 0xb0
	};
	struct popper popper = {.base = SP};
	struct cursor c = cursor_over(instructions, ORDER_LITTLE);
	for (uint8_t code; cursor_left(&c) && (code = cursor_u8(&c)) != FINISH;)
		if (!run_instruction(&popper, code, &c) || c.overrun)
			return false;

	// Only the return from a signal handler restores both the stack pointer and the pc.
	bool has_pc = popper.popped & BIT(PC);
	*ret = (struct unwind_row){
		.flags = has_pc && popper.popped & BIT(SP) ? UNWIND_SIGNAL_FRAME : 0,
		.return_register = has_pc ? PC : LR,
		.cfa = {RULE_IS_REGISTER, .base = popper.base, .offset = popper.offset},
	};
	for (unsigned i = 0; i < ARRAY_SIZE(popper.places); i++)
		if (popper.popped & BIT(i))
			ret->rules[ret->rule_count++] = (struct unwind_rule){
				RULE_AT_CFA, i, .offset = popper.places[i] - popper.offset};
	return true;
}

// Instructions fill a word from its highest byte down.
static void unpack(uint32_t word, unsigned count, struct buffer *out)
{
	while (count--)
		buffer_put_byte(out, word >> 8 * count);
}

// The entry in .ARM.extab at an address. A handler's own data starts as gcc and clang write it.
static struct pdata_error *unpack_long_entry(struct elf_file *file, uint32_t address,
					     struct buffer *out)
{
	struct span bytes;
	TRY(elf_read_memory(file, address, 4, &bytes));
	bool has_handler = bytes.size && !(load_u32(bytes.data, file->order) & IS_COMPACT);
	if (has_handler)
		TRY(elf_read_memory(file, address += 4, 4, &bytes));
	if (!bytes.size)
		return NULL;
	uint32_t first = load_u32(bytes.data, file->order);
	bool is_short = !has_handler && first >> 24 == 0x80;
	size_t more = is_short ? 0 : has_handler ? first >> 24 : first >> 16 & 0xff;
	TRY(elf_read_memory(file, address + 4, 4 * more, &bytes));
	if (bytes.size != 4 * more)
		return NULL;
	unpack(first, is_short || has_handler ? 3 : 2, out);
	for (size_t i = 0; i < more; i++)
		unpack(load_u32(bytes.data + 4 * i, file->order), 4, out);
	return NULL;
}

struct pdata_error *arm_unwind_row(struct elf_file *file, uint64_t address, struct unwind_row *ret,
				   bool *found)
{
	*found = false;
	struct elf_section *index = elf_section_of_type(file, SHT_ARM_EXIDX);
	if (file->machine != EM_ARM || file->type == ET_REL || !index)
		return NULL;
	struct span entries;
	TRY(elf_section_read(file, index, &entries));

	// Each entry holds from its address to that of the next.
	size_t low = 0, high = entries.size / ENTRY_SIZE;
	while (low < high) {
		size_t middle = low + (high - low) / 2, at = middle * ENTRY_SIZE;
		if (follow(load_u32(entries.data + at, file->order), index->address + at) <=
		    address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	size_t at = low * ENTRY_SIZE - 4;
	uint32_t word = load_u32(entries.data + at, file->order);
	AUTO(buffer_deinit) struct buffer instructions = {0};
	if (word & IS_COMPACT)
		unpack(word, 3, &instructions);
	else if (word != CANNOT_UNWIND)
		TRY(unpack_long_entry(file, follow(word, index->address + at), &instructions));
	*found = instructions.size && run(buffer_span(&instructions), ret);
	return buffer_check(&instructions);
}
