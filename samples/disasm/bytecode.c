#include "samples/disasm/bytecode.h"

#include <inttypes.h>

// The low three bits of an opcode.
enum {
	CLASS_LD,
	CLASS_LDX,
	CLASS_ST,
	CLASS_STX,
	CLASS_ALU,
	CLASS_JMP,
	CLASS_JMP32,
	CLASS_ALU64
};

// The high four bits, for arithmetic and for jumps.
enum {
	ALU_DIV = 3,
	ALU_NEG = 8,
	ALU_MOD,
	ALU_MOV = 11,
	ALU_END = 13
};
enum {
	JUMP_ALWAYS = 0,
	JUMP_CALL = 8,
	JUMP_EXIT,
	JUMP_MAY = 14
};

// The high three bits, for loads and stores.
enum {
	MODE_IMM,
	MODE_ABS,
	MODE_IND,
	MODE_MEM,
	MODE_MEMSX,
	MODE_ATOMIC = 6
};

enum {
	FROM_REGISTER = 0x08,
	OPCODE_LOAD_64 = 0x18,
	OPCODE_CALL = 0x85,
	OPCODE_BARRIER = 0xc2,
};

// What the source register says of a 64-bit load or a call.
enum {
	LOADS_MAP = 1,
	LOADS_MAP_VALUE,
	LOADS_FUNCTION = 4,
	CALLS_SUBPROGRAM = 1
};

// The immediate of an atomic operation.
enum {
	ATOMIC_FETCH = 0x01,
	ATOMIC_EXCHANGE = 0xe1,
	ATOMIC_COMPARE_EXCHANGE = 0xf1,
	ATOMIC_LOAD_ACQUIRE = 0x100,
	ATOMIC_STORE_RELEASE = 0x110,
};

// The offset of a move that does more than move.
enum {
	MOVE_PER_CPU = -1,
	MOVE_ADDRESS_SPACE = 1
};

static const char *const assignments[16] = {
	"+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", NULL, "%=", "^=", "=", "s>>="};
static const char *const comparisons[16] = {NULL,  "==", ">",  ">=", "&",  "!=", "s>",
					    "s>=", NULL, NULL, "<",  "<=", "s<", "s<="};
static const char *const atomic_names[16] = {[0] = "add", [4] = "or", [5] = "and", [10] = "xor"};

bool bytecode_next(struct cursor *c, struct bytecode *ret)
{
	const uint8_t *start = c->pos;
	*ret = (struct bytecode){.opcode = cursor_u8(c)};
	uint8_t registers = cursor_u8(c);
	ret->destination = c->order == ORDER_BIG ? registers >> 4 : registers & 15;
	ret->source = c->order == ORDER_BIG ? registers & 15 : registers >> 4;
	ret->offset = cursor_u16(c);
	ret->immediate = cursor_u32(c);
	if (ret->opcode == OPCODE_LOAD_64) {
		cursor_u32(c);
		ret->second_immediate = cursor_u32(c);
	}
	ret->bytes = span_of(start, c->pos - start);
	return !c->overrun;
}

bool bytecode_is_call(const struct bytecode *instruction)
{
	return instruction->opcode == OPCODE_CALL;
}

bool bytecode_loads_map(const struct bytecode *instruction)
{
	return instruction->opcode == OPCODE_LOAD_64 &&
	       (instruction->source == LOADS_MAP || instruction->source == LOADS_MAP_VALUE);
}

static void print_byte_swap(struct buffer *out, const struct bytecode *b, char width)
{
	const char *order = width == 'r' ? "bswap" : b->opcode & FROM_REGISTER ? "be" : "le";
	buffer_printf(out, "r%u = %s%d r%u", b->destination, order, b->immediate, b->destination);
}

static void print_special_move(struct buffer *out, const struct bytecode *b, char width)
{
	buffer_printf(out, "%c%u = ", width, b->destination);
	if (b->offset == MOVE_PER_CPU)
		buffer_printf(out, "&(void __percpu *)(r%u)", b->source);
	else if (b->offset == MOVE_ADDRESS_SPACE)
		buffer_printf(out, "addr_space_cast(r%u, %u, %u)", b->source,
			      (uint32_t)b->immediate >> 16, (uint16_t)b->immediate);
	else
		buffer_printf(out, "(s%d)%c%u", b->offset, width, b->source);
}

static bool print_arithmetic(struct buffer *out, const struct bytecode *b, char width)
{
	unsigned operation = b->opcode >> 4;
	bool from_register = b->opcode & FROM_REGISTER;
	bool is_signed = (operation == ALU_DIV || operation == ALU_MOD) && b->offset == 1;
	if (operation == ALU_END) {
		print_byte_swap(out, b, width);
	} else if (operation == ALU_NEG) {
		buffer_printf(out, "%c%u = -%c%u", width, b->destination, width, b->destination);
	} else if (operation == ALU_MOV && from_register && b->offset) {
		print_special_move(out, b, width);
	} else if (assignments[operation]) {
		buffer_printf(out, "%c%u %s%s ", width, b->destination, is_signed ? "s" : "",
			      assignments[operation]);
		if (from_register)
			buffer_printf(out, "%c%u", width, b->source);
		else
			buffer_printf(out, "%d", b->immediate);
	} else {
		return false;
	}
	return true;
}

static void print_call(struct buffer *out, const struct bytecode *b, const char *name)
{
	if (b->source == CALLS_SUBPROGRAM) // Translation moves the distance to the offset.
		buffer_printf(out, "call pc%+d%s%s", b->offset ?: b->immediate, name ? "#" : "",
			      name ?: "");
	else
		buffer_printf(out, "call %s#%d", name ?: "", b->immediate);
}

static bool print_jump(struct buffer *out, const struct bytecode *b, char width, const char *name)
{
	unsigned operation = b->opcode >> 4;
	if (bytecode_is_call(b)) {
		print_call(out, b, name);
	} else if (operation == JUMP_EXIT) {
		buffer_put_string(out, "exit");
	} else if (operation == JUMP_ALWAYS && b->opcode & FROM_REGISTER) {
		buffer_printf(out, "gotox r%u", b->destination);
	} else if (operation == JUMP_ALWAYS && width == 'w') {
		buffer_printf(out, "gotol pc%+d", b->immediate);
	} else if (operation == JUMP_ALWAYS || operation == JUMP_MAY) {
		buffer_printf(out, "%sgoto pc%+d", operation == JUMP_MAY ? "may_" : "", b->offset);
	} else if (comparisons[operation]) {
		buffer_printf(out, "if %c%u %s ", width, b->destination, comparisons[operation]);
		if (b->opcode & FROM_REGISTER)
			buffer_printf(out, "%c%u", width, b->source);
		else
			buffer_printf(out, "0x%x", (uint32_t)b->immediate);
		buffer_printf(out, " goto pc%+d", b->offset);
	} else {
		return false;
	}
	return true;
}

static unsigned access_bits(const struct bytecode *b)
{
	static const uint8_t bits[] = {32, 16, 8, 64};
	return bits[(b->opcode >> 3) & 3];
}

static void print_pointer(struct buffer *out, const struct bytecode *b, unsigned base)
{
	buffer_printf(out, "(%c%u *)(r%u %+d)", b->opcode >> 5 == MODE_MEMSX ? 's' : 'u',
		      access_bits(b), base, b->offset);
}

static bool print_atomic(struct buffer *out, const struct bytecode *b)
{
	const char *size = access_bits(b) == 64 ? "64" : "";
	unsigned operation = (uint32_t)b->immediate >> 4;
	if (b->immediate == ATOMIC_LOAD_ACQUIRE) {
		buffer_printf(out, "r%u = load_acquire(", b->destination);
		print_pointer(out, b, b->source);
		buffer_put_byte(out, ')');
		return true;
	}
	if (b->immediate == ATOMIC_STORE_RELEASE) {
		buffer_put_string(out, "store_release(");
	} else if (b->immediate == ATOMIC_COMPARE_EXCHANGE) {
		buffer_printf(out, "r0 = atomic%s_cmpxchg(", size);
	} else if (b->immediate == ATOMIC_EXCHANGE) {
		buffer_printf(out, "r%u = atomic%s_xchg(", b->source, size);
	} else if (operation >= ARRAY_SIZE(atomic_names) || !atomic_names[operation]) {
		return false;
	} else if (b->immediate & ATOMIC_FETCH) {
		buffer_printf(out, "r%u = atomic%s_fetch_%s(", b->source, size,
			      atomic_names[operation]);
	} else {
		buffer_put_string(out, "lock *");
		print_pointer(out, b, b->destination);
		buffer_printf(out, " %s r%u", assignments[operation], b->source);
		return true;
	}
	print_pointer(out, b, b->destination);
	buffer_printf(out, "%s, r%u)", b->immediate == ATOMIC_COMPARE_EXCHANGE ? ", r0" : "",
		      b->source);
	return true;
}

static bool print_store(struct buffer *out, const struct bytecode *b, bool from_register)
{
	if (b->opcode == OPCODE_BARRIER) {
		buffer_put_string(out, "nospec");
		return true;
	}
	if (b->opcode >> 5 != MODE_MEM)
		return from_register && b->opcode >> 5 == MODE_ATOMIC && print_atomic(out, b);
	buffer_put_byte(out, '*');
	print_pointer(out, b, b->destination);
	if (from_register)
		buffer_printf(out, " = r%u", b->source);
	else
		buffer_printf(out, " = %d", b->immediate);
	return true;
}

static bool print_load(struct buffer *out, const struct bytecode *b)
{
	if (b->opcode >> 5 != MODE_MEM && b->opcode >> 5 != MODE_MEMSX)
		return false;
	buffer_printf(out, "r%u = *", b->destination);
	print_pointer(out, b, b->source);
	return true;
}

static void print_load_64(struct buffer *out, const struct bytecode *b, const char *name)
{
	uint32_t low = b->immediate, high = b->second_immediate;
	buffer_printf(out, "r%u = ", b->destination);
	if (b->source == LOADS_FUNCTION)
		buffer_printf(out, "subprog[%+d]", b->immediate);
	else if (!bytecode_loads_map(b))
		buffer_printf(out, "0x%" PRIx64, (uint64_t)high << 32 | low);
	else if (name)
		buffer_printf(out, "map[%s]", name);
	else
		buffer_printf(out, "map[id:%u]", low);
	if (b->source == LOADS_MAP_VALUE)
		buffer_printf(out, "[0]+%u", high);
}

static bool print_special_load(struct buffer *out, const struct bytecode *b, const char *name)
{
	if (b->opcode == OPCODE_LOAD_64)
		print_load_64(out, b, name);
	else if (b->opcode >> 5 == MODE_ABS)
		buffer_printf(out, "r0 = *(u%u *)skb[%d]", access_bits(b), b->immediate);
	else if (b->opcode >> 5 == MODE_IND)
		buffer_printf(out, "r0 = *(u%u *)skb[r%u + %d]", access_bits(b), b->source,
			      b->immediate);
	else
		return false;
	return true;
}

static bool print_known(struct buffer *out, const struct bytecode *b, const char *name)
{
	unsigned class = b->opcode & 7;
	switch (class) {
	case CLASS_LD:
		return print_special_load(out, b, name);
	case CLASS_LDX:
		return print_load(out, b);
	case CLASS_ST:
	case CLASS_STX:
		return print_store(out, b, class == CLASS_STX);
	case CLASS_JMP:
	case CLASS_JMP32:
		return print_jump(out, b, class == CLASS_JMP ? 'r' : 'w', name);
	default:
		return print_arithmetic(out, b, class == CLASS_ALU64 ? 'r' : 'w');
	}
}

void bytecode_print(struct buffer *out, const struct bytecode *instruction, const char *name)
{
	if (print_known(out, instruction, name))
		return;
	for (size_t i = 0; i < instruction->bytes.size; i++)
		buffer_printf(out, "%s0x%02x", i ? "," : ".byte ", instruction->bytes.data[i]);
}
