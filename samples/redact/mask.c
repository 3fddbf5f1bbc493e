#include "samples/redact/mask.h"

// No smaller number says where anything is.
#define SMALLEST_ADDRESS MIB(1)

bool mask_is_possible(enum arch arch)
{
	return arch == ARCH_X86_64 || arch == ARCH_I386 || arch == ARCH_ARM64;
}

// A distance is harmless if both of its ends move together.
static bool distance_tells(const struct masker *masker, const struct flow *flow)
{
	const struct run *here = relocation_find(masker->space, flow->address);
	return !here || here != relocation_find(masker->space, flow->target);
}

static void mask_x86_number(const struct masker *masker, const struct flow *flow,
			    struct flow_number number, bool is_distance, uint8_t *out)
{
	bool is_large = number.value >= (int64_t)SMALLEST_ADDRESS ||
			number.value <= -(int64_t)SMALLEST_ADDRESS;
	if (number.size >= 4 && (is_distance ? distance_tells(masker, flow) : is_large))
		memset(out + number.offset, 0, number.size);
}

static void mask_x86(const struct masker *masker, const struct flow *flow, uint8_t *out)
{
	mask_x86_number(masker, flow, flow->displacement, flow->refers == REFERS_DATA, out);
	mask_x86_number(masker, flow, flow->immediate, flow->refers == REFERS_CODE, out);
}

static bool is_arm64_movk(uint32_t word)
{
	return (word & 0x7f800000) == 0x72800000;
}

// The bits of an arm64 instruction that spell part of an address.
static uint32_t arm64_address_bits(const struct masker *masker, const struct flow *flow,
				   uint32_t word, uint32_t next)
{
	bool is_move_wide = (word & 0x1f800000) == 0x12800000;
	if (is_move_wide && (is_arm64_movk(word) || is_arm64_movk(next)))
		return 0x001fffe0;
	if ((word & 0x9f000000) == 0x90000000) // adrp
		return 0x60ffffe0;
	if ((word & 0x7c000000) == 0x14000000 && distance_tells(masker, flow)) // b and bl
		return 0x03ffffff;
	if ((word & 0x9f000000) == 0x10000000 && distance_tells(masker, flow)) // adr
		return 0x60ffffe0;
	return 0;
}

static void mask_arm64(const struct masker *masker, const struct flow *flow, struct span rest,
		       uint8_t *out)
{
	if (flow->bytes.size != 4)
		return;
	uint32_t word = load_u32(flow->bytes.data, ORDER_LITTLE);
	uint32_t next = rest.size >= 4 ? load_u32(rest.data, ORDER_LITTLE) : 0;
	store_u32(out, word & ~arm64_address_bits(masker, flow, word, next), ORDER_LITTLE);
}

static bool is_pointer(const struct masker *masker, enum arch arch, uint64_t value)
{
	// Literals point to data too, which is in no recorded map. The top half of such a pointer
	// is no arm64 instruction.
	if (!masker->in_kernel && arch == ARCH_ARM64 && value >> 32 && !(value >> 48))
		return true;
	if (!masker->in_kernel)
		return value >= SMALLEST_ADDRESS && relocation_find(masker->space, value);
	// A kernel's code is public, so which of it is blanked must not depend on where it was. On
	// x86 it holds no data. On arm64, the top half of a kernel address is no instruction.
	return arch == ARCH_ARM64 && value >> 48 == 0xffff;
}

// Jump tables and literals lie among the instructions, and decode as nonsense. What overlaps a
// pointer becomes padding of the same length.
static void blank(enum arch arch, uint8_t *instruction, size_t size)
{
	enum {
		OPERAND_PREFIX = 0x66,
		NOP = 0x90,
	};
	memset(instruction, arch == ARCH_ARM64 ? 0 : OPERAND_PREFIX, size);
	if (arch != ARCH_ARM64)
		instruction[size - 1] = NOP;
}

static void blank_pointers(const struct masker *masker, struct code code, uint8_t *out)
{
	size_t step = code.arch == ARCH_ARM64 ? 4 : 1, pointer_end = 0;
	size_t width = code.arch == ARCH_I386 ? 4 : 8;
	struct flow_walk walk = {.code = code};
	for (struct flow flow; flow_next(&walk, &flow);) {
		size_t start = flow.address - code.address, end = start + flow.bytes.size;
		for (size_t at = start; at < end && at + width <= code.bytes.size; at += step) {
			// Nothing is left of a pointer that was an operand, so its instruction
			// stays.
			bool is_left = load_uint(out + at, width, ORDER_LITTLE);
			uint64_t value = load_uint(code.bytes.data + at, width, ORDER_LITTLE);
			if (is_left && is_pointer(masker, code.arch, value))
				pointer_end = at + width;
		}
		if (start < pointer_end)
			blank(code.arch, out + start, flow.bytes.size);
	}
}

struct pdata_error *mask_code(const struct masker *masker, struct code code, uint8_t *out)
{
	if (!code.bytes.size)
		return NULL;
	memcpy(out, code.bytes.data, code.bytes.size);
	struct flow_walk walk = {.code = code};
	for (struct flow flow; flow_next(&walk, &flow);) {
		size_t at = flow.address - code.address;
		struct span rest = span_slice(code.bytes, at + flow.bytes.size, code.bytes.size);
		if (code.arch == ARCH_ARM64)
			mask_arm64(masker, &flow, rest, out + at);
		else
			mask_x86(masker, &flow, out + at);
	}
	blank_pointers(masker, code, out);

	walk = (struct flow_walk){.code = code};
	for (struct flow flow; masker->masked && flow_next(&walk, &flow);) {
		const uint8_t *now = out + (flow.address - code.address);
		// A call through a register is unchanged, but has lost its target all the same.
		bool lost_target = flow.through_register && flow.refers != REFERS_NOWHERE;
		if (lost_target || !span_equal(flow.bytes, span_of(now, flow.bytes.size)))
			TRY(masker->masked(masker->context, &flow));
	}
	return NULL;
}
