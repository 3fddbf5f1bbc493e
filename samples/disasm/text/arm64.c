// The arm64 instructions that kernels, JITs and C libraries use and capstone 4 lacks: hints,
// pointer authentication, atomics, and dot products.
#include "samples/disasm/flow/decoders.h"
#include "samples/disasm/text/printers.h"

// In a form's text a capital letter stands for something that the instruction's bits decide:
//
//	X Y P R V	a register: 64-bit, the same or sp, the next of a pair, of the access size,
//			or a vector; then D, N, A or M for its field
//	B		"b" or "h" for a narrow access
//	O, C		the ordering, of a read-modify-write and of a compare-and-swap
//	F		the operation of a read-modify-write
//	K		the key, "a" or "b"
//	I, U		an immediate, and an unscaled offset
//	W, E		the arrangement of a vector as words and as bytes
struct form {
	uint32_t mask, value;
	const char *text;
};

#define HINT(number, text) \
	{ \
		0xffffffff, 0xd503201f | (number) << 5, text \
	}

static const struct form forms[] = {
	HINT(6, "dgh"),
	HINT(7, "xpaclri"),
	HINT(8, "pacia1716"),
	HINT(10, "pacib1716"),
	HINT(12, "autia1716"),
	HINT(14, "autib1716"),
	HINT(16, "esb"),
	HINT(17, "psb csync"),
	HINT(18, "tsb csync"),
	HINT(20, "csdb"),
	HINT(22, "clearbhb"),
	HINT(24, "paciaz"),
	HINT(25, "paciasp"),
	HINT(26, "pacibz"),
	HINT(27, "pacibsp"),
	HINT(28, "autiaz"),
	HINT(29, "autiasp"),
	HINT(30, "autibz"),
	HINT(31, "autibsp"),
	HINT(32, "bti"),
	HINT(34, "bti c"),
	HINT(36, "bti j"),
	HINT(38, "bti jc"),
	{0xffffffff, 0xd50330ff, "sb"},
	{0xffffffff, 0xd500409f, "msr pan, #0x0"},
	{0xffffffff, 0xd500419f, "msr pan, #0x1"},
	{0xffffffff, 0xd503403f, "msr ssbs, #0x0"},
	{0xffffffff, 0xd503413f, "msr ssbs, #0x1"},
	{0xffffffff, 0xd503405f, "msr dit, #0x0"},
	{0xffffffff, 0xd503415f, "msr dit, #0x1"},
	{0xffff0000, 0x00000000, "udf #I"},

	{0xfffffbff, 0xd65f0bff, "retaK"},
	{0xfffffbff, 0xd69f0bff, "eretaK"},
	{0xfffff81f, 0xd61f081f, "braKz XN"},
	{0xfffff81f, 0xd63f081f, "blraKz XN"},
	{0xfffff800, 0xd71f0800, "braK XN, YD"},
	{0xfffff800, 0xd73f0800, "blraK XN, YD"},
	{0xfffff800, 0xdac10000, "paciK XD, YN"},
	{0xfffff800, 0xdac10800, "pacdK XD, YN"},
	{0xfffff800, 0xdac11000, "autiK XD, YN"},
	{0xfffff800, 0xdac11800, "autdK XD, YN"},
	{0xfffffbe0, 0xdac123e0, "pacizK XD"},
	{0xfffffbe0, 0xdac133e0, "autizK XD"},
	{0xffffffe0, 0xdac143e0, "xpaci XD"},
	{0xffffffe0, 0xdac147e0, "xpacd XD"},
	{0xffe0fc00, 0x9ac03000, "pacga XD, XN, YM"},

	{0x3fa08c1f, 0x3820001f, "stFOB RM, [YN]"},
	{0x3f208c00, 0x38200000, "ldFOB RM, RD, [YN]"},
	{0x3f20fc00, 0x38208000, "swpOB RM, RD, [YN]"},
	{0x3fa07c00, 0x08a07c00, "casCB RM, RD, [YN]"},
	{0xbfa17c01, 0x08207c00, "caspC RM, PM, RD, PD, [YN]"},
	{0x3ffffc00, 0x38bfc000, "ldaprB RD, [YN]"},
	{0x3fe00c00, 0x19400000, "ldapurB RD, [YNU]"},
	{0x3fe00c00, 0x19000000, "stlurB RD, [YNU]"},

	{0xbfe0fc00, 0x0e809400, "sdot VD.W, VN.E, VM.E"},
	{0xbfe0fc00, 0x2e809400, "udot VD.W, VN.E, VM.E"},
	{0xffe08000, 0xce000000, "eor3 VD.E, VN.E, VM.E, VA.E"},
	{0xffe08000, 0xce200000, "bcax VD.E, VN.E, VM.E, VA.E"},
};

static void print_register(struct buffer *out, char kind, char field, uint32_t word)
{
	unsigned low = field == 'D' ? 0 : field == 'N' ? 5 : field == 'A' ? 10 : 16;
	unsigned number = bits_at(word, low, 5) + (kind == 'P');
	bool is_pair = (word & 0xbf800000) == 0x08000000;
	bool is_wide = kind == 'X' || kind == 'Y' || word >> 30 == (is_pair ? 1 : 3);
	if (kind == 'V')
		buffer_printf(out, "v%u", number);
	else if (number < 31)
		buffer_printf(out, "%c%u", is_wide ? 'x' : 'w', number);
	else
		buffer_put_string(out, kind == 'Y' ? "sp" : is_wide ? "xzr" : "wzr");
}

static void print_letter(struct buffer *out, char letter, uint32_t word)
{
	static const char *const sizes[] = {"b", "h", "", ""};
	static const char *const orderings[] = {"", "l", "a", "al"};
	static const char *const operations[] = {"add",	 "clr",	 "eor",	 "set",
						 "smax", "smin", "umax", "umin"};
	switch (letter) {
	case 'B':
		buffer_put_string(out, sizes[word >> 30]);
		break;
	case 'O':
		buffer_put_string(out, orderings[bits_at(word, 22, 2)]);
		break;
	case 'C':
		buffer_put_string(out, orderings[2 * bits_at(word, 22, 1) + bits_at(word, 15, 1)]);
		break;
	case 'F':
		buffer_put_string(out, operations[bits_at(word, 12, 3)]);
		break;
	case 'K':
		buffer_put_byte(out, word & BIT(10) ? 'b' : 'a');
		break;
	case 'I':
		buffer_printf(out, "%u", bits_at(word, 0, 16));
		break;
	case 'U':
		if (bits_at(word, 12, 9))
			buffer_printf(out, ", #%d", (int)signed_bits_at(word, 12, 9));
		break;
	case 'W':
		buffer_put_string(out, word & BIT(30) ? "4s" : "2s");
		break;
	case 'E':
		buffer_put_string(out, word & BIT(30) ? "16b" : "8b");
		break;
	default:
		buffer_put_byte(out, letter);
		break;
	}
}

static void print_form(struct buffer *out, const char *text, uint32_t word)
{
	while (*text) {
		char letter = *text++;
		if (strchr("XYPRV", letter))
			print_register(out, letter, *text++, word);
		else
			print_letter(out, letter, word);
	}
}

bool arm64_print(const struct flow *flow, struct buffer *out)
{
	uint32_t word = load_u32(flow->bytes.data, ORDER_LITTLE);
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		if ((word & form->mask) == form->value) {
			print_form(out, form->text, word);
			return true;
		}
	}
	return false;
}
