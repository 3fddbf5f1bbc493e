// x86 as objdump spells it, from Zydis's decoder. Zydis's own AT&T formatter keeps Intel's
// mnemonics and leaves out the star of an indirect call, so the spelling is done here.
#include "samples/disasm/text/printers.h"

#if HAVE_ZYDIS

#include <Zydis/Zydis.h>
#include <inttypes.h>

struct printer {
	struct buffer *out;
	bool att;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand decoded[ZYDIS_MAX_OPERAND_COUNT];
	const ZydisDecodedOperand *operands[ZYDIS_MAX_OPERAND_COUNT]; // Those shown, as Intel's.
	size_t count;
	const ZydisDecodedOperand *memory; // Among those shown, or NULL.
};

struct spelling {
	const char *zydis, *objdump;
};

static const struct spelling conditions[] = {{"z", "e"},   {"nz", "ne"}, {"nb", "ae"}, {"nbe", "a"},
					     {"nl", "ge"}, {"nle", "g"}, {0}};

static const struct spelling att_mnemonics[] = {
	{"cbw", "cbtw"},     {"cwde", "cwtl"},	 {"cdqe", "cltq"},
	{"cwd", "cwtd"},     {"cdq", "cltd"},	 {"cqo", "cqto"},
	{"pushfq", "pushf"}, {"popfq", "popf"},	 {"pushfd", "pushf"},
	{"popfd", "popf"},   {"iret", "iretw"},	 {"iretd", "iret"},
	{"insd", "insl"},    {"outsd", "outsl"}, {0}};

// With a stack register as their destination, AT&T's names for these are each other's.
static const struct spelling att_reversed_x87[] = {
	{"fsub", "fsubr"},   {"fsubr", "fsub"},	  {"fsubp", "fsubrp"},
	{"fsubrp", "fsubp"}, {"fdiv", "fdivr"},	  {"fdivr", "fdiv"},
	{"fdivp", "fdivrp"}, {"fdivrp", "fdivp"}, {0}};

static const char *respell(const struct spelling *spellings, const char *word)
{
	for (; spellings->zydis; spellings++)
		if (strcmp(spellings->zydis, word) == 0)
			return spellings->objdump;
	return word;
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void choose_operands(struct printer *p)
{
	for (size_t i = 0; i < p->instruction.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &p->decoded[i];
		bool is_unused = i > 0 && p->instruction.mnemonic == ZYDIS_MNEMONIC_NOP;
		if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK || is_unused)
			continue;
		p->operands[p->count++] = operand;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			p->memory = operand;
	}
	// The mask of blendvps and its kin is in no field, but is written all the same.
	const ZydisDecodedOperand *hidden = &p->decoded[2];
	if (p->instruction.operand_count_visible == 2 && p->instruction.operand_count == 3 &&
	    hidden->type == ZYDIS_OPERAND_TYPE_REGISTER && hidden->reg.value == ZYDIS_REGISTER_XMM0)
		p->operands[p->count++] = hidden;
}

static void print_prefixes(struct printer *p)
{
	static const struct {
		ZydisInstructionAttributes attribute;
		const char *word;
	} words[] = {
		{ZYDIS_ATTRIB_HAS_XACQUIRE, "xacquire "}, {ZYDIS_ATTRIB_HAS_XRELEASE, "xrelease "},
		{ZYDIS_ATTRIB_HAS_LOCK, "lock "},	  {ZYDIS_ATTRIB_HAS_REP, "rep "},
		{ZYDIS_ATTRIB_HAS_REPE, "repz "},	  {ZYDIS_ATTRIB_HAS_REPNE, "repnz "},
		{ZYDIS_ATTRIB_HAS_NOTRACK, "notrack "},	  {ZYDIS_ATTRIB_HAS_BND, "bnd "},
	};
	// Prefixes that do nothing still show padding, and what the kernel has patched.
	for (size_t i = 0; i < p->instruction.raw.prefix_count; i++) {
		if (p->instruction.raw.prefixes[i].type != ZYDIS_PREFIX_TYPE_IGNORED)
			continue;
		uint8_t byte = p->instruction.raw.prefixes[i].value;
		buffer_put_string(p->out, byte == 0x66	 ? "data16 "
					  : byte == 0x2e ? "cs "
					  : byte == 0x3e ? "ds "
					  : byte == 0xf3 ? "repz "
							 : "");
	}
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (p->instruction.attributes & words[i].attribute)
			buffer_put_string(p->out, words[i].word);
}

static const char *integer_suffix(unsigned bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : "q";
}

static const char *x87_suffix(const ZydisDecodedOperand *memory)
{
	switch (memory->element_type) {
	case ZYDIS_ELEMENT_TYPE_FLOAT32:
		return "s";
	case ZYDIS_ELEMENT_TYPE_FLOAT64:
		return "l";
	case ZYDIS_ELEMENT_TYPE_FLOAT80:
		return "t";
	case ZYDIS_ELEMENT_TYPE_INT:
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	default:
		return "";
	}
}

// Whether nothing but the size of its source tells an instruction's 128-bit form from a longer one.
static bool hides_vector_length(const struct printer *p, const char *name)
{
	if (p->count < 2 || p->operands[1] != p->memory || p->memory->size < 128)
		return false;
	const ZydisDecodedOperand *result = p->operands[0];
	return starts_with(name, "vfpclassp") ||
	       (starts_with(name, "vcvt") && p->count == 2 &&
		result->element_size < p->memory->element_size &&
		ZydisRegisterGetClass(result->reg.value) == ZYDIS_REGCLASS_XMM);
}

// AT&T's mnemonic gives the size of a memory operand, unless a register does.
static const char *size_suffix(const struct printer *p, const char *name)
{
	if (!p->memory)
		return "";
	if (strstr(name, "si2s") || strcmp(name, "crc32") == 0 || strcmp(name, "ptwrite") == 0)
		return integer_suffix(p->memory->size);
	if (hides_vector_length(p, name))
		return p->memory->size == 128 ? "x" : p->memory->size == 256 ? "y" : "z";
	bool has_register = p->count > 1 && (p->operands[0]->type == ZYDIS_OPERAND_TYPE_REGISTER ||
					     p->operands[1]->type == ZYDIS_OPERAND_TYPE_REGISTER);
	switch (p->instruction.meta.category) {
	case ZYDIS_CATEGORY_X87_ALU:
		return x87_suffix(p->memory);
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
		return p->count == 2 ? integer_suffix(p->memory->size) : "";
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_WIDENOP:
		return has_register ? "" : integer_suffix(p->memory->size);
	default:
		return "";
	}
}

static void print_att_mnemonic(struct printer *p, const char *name)
{
	const ZydisDecodedInstruction *instruction = &p->instruction;
	bool is_string = instruction->meta.category == ZYDIS_CATEGORY_STRINGOP;
	bool is_x87 = instruction->meta.category == ZYDIS_CATEGORY_X87_ALU;
	if (starts_with(name, "movzx") || starts_with(name, "movsx"))
		buffer_printf(p->out, "%.4s%s%s", name, integer_suffix(p->operands[1]->size),
			      integer_suffix(p->operands[0]->size));
	else if (is_string)
		buffer_printf(p->out, "%.4s%s", name, integer_suffix(instruction->operand_width));
	else if (is_x87 && !p->memory && instruction->opcode != 0xd8)
		buffer_put_string(p->out, respell(att_reversed_x87, name));
	else
		buffer_printf(p->out, "%s%s", respell(att_mnemonics, name), size_suffix(p, name));
}

// A vector comparison's last operand is its predicate, which reads better in the mnemonic.
static bool print_comparison(struct printer *p, const char *name)
{
	static const char *const integer[8] = {"eq", "lt", "le", NULL, "neq", "nlt", "nle"};
	static const char *const real[8] = {"eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord"};
	const char *type = strstr(name, "cmp");
	if (!type || strlen(type += strlen("cmp")) > 2 || p->count < 3)
		return false;
	const ZydisDecodedOperand *last = p->operands[p->count - 1];
	if (last->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || last->imm.value.u >= ARRAY_SIZE(real))
		return false;
	const char *predicate = (starts_with(name, "vp") ? integer : real)[last->imm.value.u];
	if (!predicate)
		return false;
	buffer_printf(p->out, "%.*s%s%s", (int)(type - name), name, predicate, type);
	p->count--;
	return true;
}

static void print_mnemonic(struct printer *p)
{
	static const char *const conditionals[] = {"j", "set", "cmov"};
	const char *name = ZydisMnemonicGetString(p->instruction.mnemonic);
	if (p->att && p->instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR &&
	    !starts_with(name, "sys"))
		buffer_put_byte(p->out, 'l');

	for (size_t i = 0; i < ARRAY_SIZE(conditionals); i++) {
		if (starts_with(name, conditionals[i])) {
			buffer_put_string(p->out, conditionals[i]);
			buffer_put_string(p->out,
					  respell(conditions, name + strlen(conditionals[i])));
			return;
		}
	}
	if (print_comparison(p, name))
		return;
	if (p->instruction.mnemonic == ZYDIS_MNEMONIC_NOP && !p->count &&
	    p->instruction.operand_width == 16)
		buffer_put_string(p->out, p->att ? "xchg %ax,%ax" : "xchg ax,ax");
	else if (p->instruction.raw.imm[0].size == 64 || p->instruction.raw.disp.size == 64)
		buffer_put_string(p->out, "movabs");
	else if (p->att)
		print_att_mnemonic(p, name);
	else
		buffer_put_string(p->out, name);
}

static void print_register(struct printer *p, ZydisRegister which)
{
	if (p->att)
		buffer_put_byte(p->out, '%');
	if (ZydisRegisterGetClass(which) != ZYDIS_REGCLASS_X87)
		buffer_put_string(p->out, ZydisRegisterGetString(which));
	else
		buffer_printf(p->out, "st(%d)", ZydisRegisterGetId(which));
}

static void print_truncated(struct printer *p, uint64_t value, unsigned bits)
{
	buffer_printf(p->out, "0x%" PRIx64, bits < 64 ? value & (BIT(bits) - 1) : value);
}

static void print_displacement(struct printer *p, const ZydisDecodedOperandMem *memory)
{
	int64_t value = memory->disp.value;
	if (memory->disp.has_displacement)
		buffer_printf(p->out, "%s0x%" PRIx64,
			      value < 0 ? "-"
			      : p->att	? ""
					: "+",
			      value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void print_att_address(struct printer *p, const ZydisDecodedOperandMem *memory)
{
	print_displacement(p, memory);
	buffer_put_byte(p->out, '(');
	if (memory->base)
		print_register(p, memory->base);
	if (memory->index) {
		buffer_put_byte(p->out, ',');
		print_register(p, memory->index);
		buffer_printf(p->out, ",%d", MAX(memory->scale, 1));
	}
	buffer_put_byte(p->out, ')');
}

static void print_intel_address(struct printer *p, const ZydisDecodedOperandMem *memory)
{
	buffer_put_byte(p->out, '[');
	if (memory->base)
		print_register(p, memory->base);
	if (memory->index)
		buffer_printf(p->out, "%s%s*%d", memory->base ? "+" : "",
			      ZydisRegisterGetString(memory->index), MAX(memory->scale, 1));
	print_displacement(p, memory);
	buffer_put_byte(p->out, ']');
}

static const char *intel_size(unsigned bits)
{
	static const char *const powers[] = {"BYTE",	"WORD",	   "DWORD",  "QWORD",
					     "XMMWORD", "YMMWORD", "ZMMWORD"};
	for (size_t i = 0; i < ARRAY_SIZE(powers); i++)
		if (bits == 8u << i)
			return powers[i];
	return bits == 80 ? "TBYTE" : NULL;
}

static void print_memory(struct printer *p, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	bool is_absolute = !memory->base && !memory->index;
	if (!p->att && memory->type != ZYDIS_MEMOP_TYPE_AGEN && intel_size(operand->size))
		buffer_printf(p->out, "%s PTR ", intel_size(operand->size));
	if ((p->instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT) || (is_absolute && !p->att)) {
		print_register(p, memory->segment ?: ZYDIS_REGISTER_DS);
		buffer_put_byte(p->out, ':');
	}
	if (is_absolute)
		print_truncated(p, memory->disp.value, p->instruction.address_width);
	else if (p->att)
		print_att_address(p, memory);
	else
		print_intel_address(p, memory);

	// The modes run 1 to 2, 1 to 4 and so on.
	ZydisBroadcastMode mode = p->instruction.avx.broadcast.mode;
	if (mode && !p->instruction.avx.broadcast.is_static)
		buffer_printf(p->out, "{1to%d}", 2 << (mode - ZYDIS_BROADCAST_MODE_1_TO_2));
}

static void print_operand(struct printer *p, const ZydisDecodedOperand *operand)
{
	const char *dollar = p->att ? "$" : "";
	bool branches = p->instruction.meta.category == ZYDIS_CATEGORY_CALL ||
			p->instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
	switch (operand->type) {
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		buffer_put_string(p->out, dollar);
		print_truncated(p, operand->imm.value.u, p->instruction.operand_width);
		break;
	case ZYDIS_OPERAND_TYPE_POINTER:
		buffer_printf(p->out, "%s0x%x,%s0x%x", dollar, operand->ptr.segment, dollar,
			      operand->ptr.offset);
		break;
	default:
		if (p->att && branches)
			buffer_put_byte(p->out, '*');
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			print_memory(p, operand);
		else if (p->att && p->instruction.meta.category == ZYDIS_CATEGORY_IO &&
			 operand->reg.value == ZYDIS_REGISTER_DX)
			buffer_put_string(p->out, "(%dx)");
		else if (operand->reg.value == ZYDIS_REGISTER_ST0 && !operand->encoding)
			buffer_put_string(p->out, p->att ? "%st" : "st");
		else
			print_register(p, operand->reg.value);
	}
}

static void print_write_mask(struct printer *p)
{
	const ZydisDecodedInstructionAvx *avx = &p->instruction.avx;
	if (!avx->mask.reg || avx->mask.reg == ZYDIS_REGISTER_K0)
		return;
	buffer_put_byte(p->out, '{');
	print_register(p, avx->mask.reg);
	buffer_put_string(p->out, p->instruction.raw.evex.z ? "}{z}" : "}");
}

static const char *rounding(const ZydisDecodedInstructionAvx *avx)
{
	static const char *const modes[] = {
		[ZYDIS_ROUNDING_MODE_INVALID] = "{sae}", [ZYDIS_ROUNDING_MODE_RN] = "{rn-sae}",
		[ZYDIS_ROUNDING_MODE_RD] = "{rd-sae}",	 [ZYDIS_ROUNDING_MODE_RU] = "{ru-sae}",
		[ZYDIS_ROUNDING_MODE_RZ] = "{rz-sae}",
	};
	return avx->has_sae || avx->rounding.mode ? modes[avx->rounding.mode] : NULL;
}

static void print_operands(struct printer *p)
{
	const char *round = rounding(&p->instruction.avx);
	bool reversed = p->att && p->instruction.mnemonic != ZYDIS_MNEMONIC_ENTER;
	if (p->count)
		buffer_put_byte(p->out, ' ');
	if (round && p->att)
		buffer_printf(p->out, "%s,", round);
	for (size_t i = 0; i < p->count; i++) {
		size_t index = reversed ? p->count - 1 - i : i;
		if (i)
			buffer_put_byte(p->out, ',');
		print_operand(p, p->operands[index]);
		if (index == 0)
			print_write_mask(p);
	}
	if (round && !p->att)
		buffer_put_string(p->out, round);
}

bool zydis_print(enum arch arch, enum syntax syntax, const struct flow *flow, struct buffer *out)
{
	ZydisDecoder decoder;
	if (arch == ARCH_X86_64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);

	struct printer p = {.out = out, .att = syntax == SYNTAX_ATT};
	ZyanStatus status = ZydisDecoderDecodeFull(&decoder, flow->bytes.data, flow->bytes.size,
						   &p.instruction, p.decoded);
	if (!ZYAN_SUCCESS(status) || p.instruction.length != flow->bytes.size)
		return false;
	choose_operands(&p);
	print_prefixes(&p);
	print_mnemonic(&p);
	print_operands(&p);
	return true;
}

#else

bool zydis_print(enum arch arch, enum syntax syntax, const struct flow *flow, struct buffer *out)
{
	return false;
}

#endif
