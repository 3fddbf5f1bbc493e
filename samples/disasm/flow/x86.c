// An x86 instruction is prefixes, an opcode from one of several maps, and operands whose shape the
// opcode decides. So a length follows from the shapes alone, also for opcodes newer than this file.
#include "samples/disasm/flow/decoders.h"

enum shape {
	BARE = '.',
	PREFIX = 'p',
	INVALID = 'x',
	MODRM = 'm',
	REGISTERS = 'c', // A ModRM byte that never addresses memory.
	BYTE = 'b',
	MODRM_BYTE = 'B',
	WORD = 'w',
	MODRM_WORD = 'W',
	WORD_BYTE = 'e',
	SIZED = 'z', // An immediate of 16 or 32 bits.
	MODRM_SIZED = 'Z',
	WIDE = 'v', // An immediate of 16, 32 or 64 bits.
	ADDRESS = 'o',
	FAR_POINTER = 'f',
	SHORT_DISTANCE = 'r',
	DISTANCE = 'R',
	TEST_BYTE = 't', // A group in which only `test` has an immediate.
	TEST_SIZED = 'T',
};

enum map {
	MAP_PLAIN,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
	MAP_APX, // The integer instructions again, with more operands.
	MAP_MSR = 7,
	MAP_XOP8,
	MAP_XOPA = 10,
};

enum {
	LONGEST_INSTRUCTION = 15,
	FWAIT = 0x9b,
	REX2 = 0xd5,
};

// By the opcode's high and low nibble.
// clang-format off
static const uint8_t plain_shapes[16][17] = {
	"mmmmbz..mmmmbz.x", "mmmmbz..mmmmbz..", "mmmmbzp.mmmmbzp.", "mmmmbzp.mmmmbzp.",
	"................", "................", "..mmppppzZbB....", "rrrrrrrrrrrrrrrr",
	"BZBBmmmmmmmmmmmm", "..........f.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
	"BBw.mmBZe.w..b..", "mmmmbbx.mmmmmmmm", "rrrrbbbbRRfr....", "p.pp..tT......mm",
};
static const uint8_t shapes_0f[16][17] = {
	"mmmmx.....x.xm.B", "mmmmmmmmmmmmmmmm", "ccccxxxxmmmmmmmm", "......x.xxxxxxxx",
	"mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmmmmmmm",
	"RRRRRRRRRRRRRRRR", "mmmmmmmmmmmmmmmm", "...mBmmm...mBmmm", "mmmmmmmmmmBmmmmm",
	"mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};
static const uint8_t gone_in_long_mode[] = {
	0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27, 0x2f, 0x37, 0x3f, 0x60, 0x61, 0x82, 0x9a,
	0xce, 0xd4, 0xd5, 0xea,
};
// clang-format on

struct decoding {
	struct cursor *c;
	bool long_mode;
	bool operand_prefix, address_prefix, repne_prefix, rex_w, rex2;
	bool vector; // VEX, EVEX or XOP.
	enum map map;
	uint8_t opcode, modrm;
	bool rip_relative;
	struct flow_number displacement, immediate;
};

static uint8_t peek(const struct cursor *c)
{
	return cursor_left(c) ? *c->pos : 0;
}

static struct flow_number take_number(struct cursor *c, size_t size)
{
	struct flow_number number = {.offset = cursor_offset(c), .size = size};
	number.value = sign_extend(cursor_uint(c, size), 8 * size);
	return number;
}

// Returns the byte after the prefixes.
static uint8_t take_prefixes(struct decoding *d)
{
	for (;;) {
		uint8_t byte = cursor_u8(d->c);
		bool is_rex = d->long_mode && (byte & 0xf0) == 0x40;
		// Assemblers write fwait and the x87 instruction after it as one, such as fstcw.
		bool waits = byte == FWAIT && (peek(d->c) & 0xf8) == 0xd8;
		bool is_prefix = is_rex || waits || plain_shapes[byte >> 4][byte & 15] == PREFIX;
		if (!is_prefix || cursor_offset(d->c) > LONGEST_INSTRUCTION)
			return byte;
		d->rex_w = is_rex && (byte & 8);
		d->operand_prefix |= byte == 0x66;
		d->address_prefix |= byte == 0x67;
		d->repne_prefix |= byte == 0xf2;
	}
}

// These escapes are older opcodes too, told apart by the byte that follows.
static bool take_vector_prefix(struct decoding *d, uint8_t escape)
{
	uint8_t next = peek(d->c);
	bool is_free = d->long_mode || next >= 0xc0;
	size_t size;
	if (escape == 0xc5 && is_free) {
		d->map = MAP_0F;
		size = 1;
	} else if ((escape == 0xc4 && is_free) || (escape == 0x8f && (next & 0x1f) >= MAP_XOP8)) {
		d->map = next & 0x1f;
		size = 2;
	} else if (escape == 0x62 && is_free) {
		d->map = next & 7;
		size = 3;
	} else {
		return false;
	}
	const uint8_t *fields = cursor_take(d->c, size, 1);
	if (fields && d->map == MAP_APX) {
		d->rex_w = fields[1] & 0x80;
		d->operand_prefix = (fields[1] & 3) == 1;
	}
	return true;
}

static void take_opcode(struct decoding *d)
{
	d->opcode = take_prefixes(d);
	d->vector = take_vector_prefix(d, d->opcode);
	if (d->vector) {
		d->opcode = cursor_u8(d->c);
	} else if (d->opcode == REX2 && d->long_mode) {
		uint8_t fields = cursor_u8(d->c);
		d->rex2 = true;
		d->rex_w = fields & 8;
		d->map = fields & 0x80 ? MAP_0F : MAP_PLAIN;
		d->opcode = cursor_u8(d->c);
	} else if (d->opcode == 0x0f) {
		d->map = MAP_0F;
		d->opcode = cursor_u8(d->c);
		if (d->opcode == 0x38 || d->opcode == 0x3a) {
			d->map = d->opcode == 0x38 ? MAP_0F38 : MAP_0F3A;
			d->opcode = cursor_u8(d->c);
		}
	}
}

static bool takes_modrm(enum shape shape)
{
	static const char shapes[] = {MODRM,	   MODRM_BYTE, MODRM_WORD,
				      MODRM_SIZED, TEST_BYTE,  TEST_SIZED};
	return memchr(shapes, shape, sizeof(shapes));
}

static enum shape shape_of(const struct decoding *d)
{
	enum shape shape;
	switch (d->map) {
	case MAP_PLAIN:
		if (d->vector || (d->long_mode &&
				  memchr(gone_in_long_mode, d->opcode, sizeof(gone_in_long_mode))))
			return INVALID;
		return plain_shapes[d->opcode >> 4][d->opcode & 15];
	case MAP_0F:
		shape = shapes_0f[d->opcode >> 4][d->opcode & 15];
		if (d->vector)
			return d->opcode == 0x77 || shape == MODRM_BYTE ? shape : MODRM;
		if (d->opcode == 0x78 && (d->operand_prefix || d->repne_prefix))
			return MODRM_WORD; // extrq and insertq
		return shape;
	case MAP_APX:
		if (d->opcode == 0x24 || d->opcode == 0x2c) // shld and shrd
			return MODRM_BYTE;
		shape = plain_shapes[d->opcode >> 4][d->opcode & 15];
		return takes_modrm(shape) ? shape : MODRM;
	case MAP_0F3A:
	case MAP_XOP8:
		return MODRM_BYTE;
	case MAP_MSR:
	case MAP_XOPA:
		return MODRM_SIZED;
	default:
		return MODRM;
	}
}

static unsigned modrm_operation(const struct decoding *d)
{
	return bits_at(d->modrm, 3, 3);
}

static void take_modrm(struct decoding *d)
{
	d->modrm = cursor_u8(d->c);
	unsigned mode = d->modrm >> 6, base = d->modrm & 7;
	if (mode == 3)
		return;

	bool is_narrow = !d->long_mode && d->address_prefix;
	d->rip_relative = d->long_mode && mode == 0 && base == 5;
	if (base == 4 && !is_narrow)
		base = cursor_u8(d->c) & 7;
	if (mode == 1)
		d->displacement = take_number(d->c, 1);
	else if (mode == 2 || base == (is_narrow ? 6 : 5))
		d->displacement = take_number(d->c, is_narrow ? 2 : 4);
}

static size_t immediate_size(const struct decoding *d, enum shape shape)
{
	size_t sized = d->operand_prefix && !d->rex_w ? 2 : 4;
	switch (shape) {
	case BYTE:
	case MODRM_BYTE:
	case SHORT_DISTANCE:
		return 1;
	case WORD:
	case MODRM_WORD:
	case WORD_BYTE:
		return 2;
	case SIZED:
	case MODRM_SIZED:
	case FAR_POINTER:
	case DISTANCE:
		return sized;
	case WIDE:
		return d->rex_w ? 8 : sized;
	case ADDRESS:
		return (d->long_mode ? 8 : 4) >> d->address_prefix;
	case TEST_BYTE:
		return modrm_operation(d) < 2 ? 1 : 0;
	case TEST_SIZED:
		return modrm_operation(d) < 2 ? sized : 0;
	default:
		return 0;
	}
}

static void take_operands(struct decoding *d, enum shape shape)
{
	if (takes_modrm(shape))
		take_modrm(d);
	size_t size = immediate_size(d, shape);
	if (size)
		d->immediate = take_number(d->c, size);
	if (shape == REGISTERS || shape == WORD_BYTE)
		cursor_u8(d->c);
	else if (shape == FAR_POINTER)
		cursor_u16(d->c);
}

static bool is_xbegin(const struct decoding *d)
{
	return d->map == MAP_PLAIN && d->opcode == 0xc7 && d->modrm == 0xf8;
}

static bool is_jmpabs(const struct decoding *d)
{
	return d->rex2 && d->map == MAP_PLAIN && d->opcode == 0xa1;
}

static enum flow_kind kind_of(const struct decoding *d, enum shape shape)
{
	static const enum flow_kind group_ff[8] = {
		[2] = FLOW_CALL, [3] = FLOW_CALL, [4] = FLOW_JUMP, [5] = FLOW_JUMP};
	if (d->vector)
		return FLOW_NEXT;
	if (is_jmpabs(d))
		return FLOW_JUMP;
	switch (d->map << 8 | d->opcode) {
	case 0x9a:
	case 0xe8:
		return FLOW_CALL;
	case 0xe9 ... 0xeb:
		return FLOW_JUMP;
	case 0xc2 ... 0xc3:
	case 0xca ... 0xcb:
	case 0xcf:
	case MAP_0F << 8 | 0x07: // sysret
	case MAP_0F << 8 | 0x35: // sysexit
		return FLOW_RETURN;
	case 0xcc:
	case MAP_0F << 8 | 0x0b: // ud2
	case MAP_0F << 8 | 0xb9: // ud1
	case MAP_0F << 8 | 0xff: // ud0
		return FLOW_TRAP;
	case 0xff:
		return group_ff[modrm_operation(d)];
	default:
		return shape == SHORT_DISTANCE || shape == DISTANCE || is_xbegin(d) ? FLOW_BRANCH
										    : FLOW_NEXT;
	}
}

// The kernel's image and modules lie where a negative 32-bit number points.
static bool may_be_kernel_address(struct flow_number number)
{
	return number.size == 4 && number.value < -(int64_t)MIB(16);
}

static void find_target(const struct decoding *d, enum shape shape, struct flow *flow)
{
	uint64_t end = flow->address + cursor_offset(d->c);
	bool is_push = d->map == MAP_PLAIN && d->opcode == 0x68;
	bool fills_word = d->rex_w || is_push || !d->long_mode;
	if (shape == SHORT_DISTANCE || shape == DISTANCE || is_xbegin(d))
		flow_refer(flow, REFERS_CODE, end + d->immediate.value);
	else if (is_jmpabs(d))
		flow_refer(flow, REFERS_CODE, d->immediate.value);
	else if (d->rip_relative)
		flow_refer(flow, REFERS_DATA, end + d->displacement.value);
	else if (d->immediate.size == 8 || (fills_word && may_be_kernel_address(d->immediate)))
		flow_refer(flow, REFERS_CONSTANT, d->immediate.value);
	else if (may_be_kernel_address(d->displacement))
		flow_refer(flow, REFERS_CONSTANT, d->displacement.value);
}

void flow_decode_x86(struct flow_walk *walk, struct cursor *c, struct flow *flow)
{
	struct decoding d = {.c = c, .long_mode = walk->code.arch == ARCH_X86_64};
	take_opcode(&d);
	enum shape shape = shape_of(&d);
	take_operands(&d, shape);
	if (shape == INVALID || cursor_offset(c) > LONGEST_INSTRUCTION) {
		c->pos = c->start + 1;
		flow->kind = FLOW_INVALID;
		return;
	}
	flow->kind = kind_of(&d, shape);
	flow->displacement = d.displacement;
	flow->immediate = d.immediate;
	find_target(&d, shape, flow);
}
