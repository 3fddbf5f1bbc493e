#include "readers/elf/stubs.h"

// Zeros past the end.
static uint32_t word_at(const struct stub_code *code, size_t at)
{
	bool is_big = code->order == ORDER_BIG && code->machine != EM_AARCH64;
	return range_fits(at, 4, code->bytes.size)
		       ? load_u32(code->bytes.data + at, is_big ? ORDER_BIG : ORDER_LITTLE)
		       : 0;
}

#define STARTS_WITH(code, at, text) \
	span_starts_with(span_slice((code)->bytes, (at), sizeof(text)), \
			 span_of((text), sizeof(text) - 1))

// An entry has `jmp *SLOT`, or with retpolines a load of the slot. That is relative to the next
// instruction on x86-64, and on i386 absolute or relative to the GOT in %ebx. With indirect branch
// tracking it has a second part, `endbr; push $NUMBER`, for its first call.
static bool match_x86(const struct stub_code *code, size_t at, struct stub *ret)
{
	bool is_32 = code->machine == EM_386;
	size_t inside = (code->address + at) % code->entry_size;
	*ret = (struct stub){code->address + at - inside, code->entry_size};
	if (!inside && STARTS_WITH(code, at, "\xf3\x0f\x1e") && STARTS_WITH(code, at + 4, "\x68")) {
		ret->slot = word_at(code, at + 5);
		return ret->is_numbered = true;
	}
	if (STARTS_WITH(code, at, "\xff\x25"))
		ret->slot = is_32 ? word_at(code, at + 2)
				  : code->address + at + 6 + sign_extend(word_at(code, at + 2), 32);
	else if (is_32 && STARTS_WITH(code, at, "\xff\xa3"))
		ret->slot = (uint32_t)(code->got + word_at(code, at + 2));
	else if (!is_32 && !inside && STARTS_WITH(code, at, "\x4c\x8b\x1d"))
		ret->slot = code->address + at + 7 + sign_extend(word_at(code, at + 3), 32);
	else if (is_32 && !inside && STARTS_WITH(code, at, "\x50\x8b\x83"))
		ret->slot = (uint32_t)(code->got + word_at(code, at + 3));
	else if (is_32 && !inside && STARTS_WITH(code, at, "\x50\xa1"))
		ret->slot = word_at(code, at + 2);
	else
		return false;
	if (code->bytes.data[at] != 0xff)
		ret->size = 32;
	return inside + 6 <= code->entry_size;
}

// `adrp x16, PAGE; ldr x17, [x16, OFFSET]`, perhaps after a landing pad.
static bool match_arm64(const struct stub_code *code, size_t at, struct stub *ret)
{
	const uint32_t landing_pad = 0xd503245f;
	uint32_t adrp = word_at(code, at), ldr = word_at(code, at + 4);
	uint64_t pages = sign_extend((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);
	uint64_t page = (((code->address + at) >> 12) + pages) << 12;
	bool has_pad = word_at(code, at - 4) == landing_pad;
	*ret = (struct stub){code->address + at - (has_pad ? 4 : 0), 24,
			     page | (ldr >> 10 & 0xfff) << 3};
	return (adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211;
}

static uint32_t arm_constant(uint32_t instruction)
{
	uint64_t byte = instruction & 0xff;
	return (byte << 32 | byte) >> 2 * (instruction >> 8 & 15);
}

// Either `add ip, pc, #N`, up to two of `add ip, ip, #N`, and `ldr pc, [ip, #N]!`; or
// `ldr ip, WORD; add ip, ip, pc; ldr pc, [ip]; WORD`. A switch out of Thumb may come first.
static bool match_arm(const struct stub_code *code, size_t at, struct stub *ret)
{
	bool has_switch = (word_at(code, at - 4) & 0xffff) == 0x4778;
	size_t end = at + 4;
	uint32_t slot = code->address + at + 8 + arm_constant(word_at(code, at));
	if (word_at(code, at) == 0xe59fc004 && word_at(code, end) == 0xe08cc00f) {
		slot = code->address + at + 12 + word_at(code, at + 12);
	} else if (word_at(code, at) >> 12 == 0xe28fc) {
		for (; end < at + 12 && word_at(code, end) >> 12 == 0xe28cc; end += 4)
			slot += arm_constant(word_at(code, end));
		if (word_at(code, end) >> 12 != 0xe5bcf)
			return false;
		slot += word_at(code, end) & 0xfff;
	} else {
		return false;
	}
	*ret = (struct stub){code->address + at - (has_switch ? 4 : 0), has_switch ? 20 : 16, slot};
	return true;
}

// `auipc t3, HIGH; ld t3, LOW(t3)`
static bool match_riscv(const struct stub_code *code, size_t at, struct stub *ret)
{
	uint32_t auipc = word_at(code, at), load = word_at(code, at + 4);
	*ret = (struct stub){code->address + at, 16,
			     code->address + at + sign_extend(auipc & ~0xfffU, 32) +
				     sign_extend(load >> 20, 12)};
	return (auipc & 0xfff) == 0xe17 && (load & 0xfefff) == 0xe2e03;
}

// `larl %r1, SLOT; lg %r1, 0(%r1)`
static bool match_s390x(const struct stub_code *code, size_t at, struct stub *ret)
{
	*ret = (struct stub){code->address + at, 32,
			     code->address + at + 2 * sign_extend(word_at(code, at + 2), 32)};
	return STARTS_WITH(code, at, "\xc0\x10") && STARTS_WITH(code, at + 6, "\xe3\x10\x10");
}

// `std r2, 24(r1)` and `addis r12, r2, HIGH`, each perhaps left out; `ld r12, LOW(r12 or r2);
// mtctr r12; bctr`. Linkers put these among the functions.
static bool match_ppc64(const struct stub_code *code, size_t at, struct stub *ret)
{
	uint32_t load = word_at(code, at);
	if (word_at(code, at + 4) != 0x7d8903a6 || word_at(code, at + 8) != 0x4e800420)
		return false;
	uint64_t slot = code->got + sign_extend(load & 0xffff, 16);
	size_t start = at;
	if (load >> 16 == 0xe98c && word_at(code, at - 4) >> 16 == 0x3d82)
		slot += (uint64_t)sign_extend(word_at(code, start -= 4) & 0xffff, 16) << 16;
	else if (load >> 16 != 0xe982)
		return false;
	if (word_at(code, start - 4) == 0xf8410018)
		start -= 4;
	*ret = (struct stub){code->address + start, at + 12 - start, slot};
	return true;
}

bool stub_find(const struct stub_code *code, size_t *offset, struct stub *ret)
{
	static const struct {
		uint16_t machine, step;
		bool (*match)(const struct stub_code *code, size_t at, struct stub *ret);
	} machines[] = {
		{EM_X86_64, 1, match_x86},    {EM_386, 1, match_x86},
		{EM_AARCH64, 4, match_arm64}, {EM_ARM, 4, match_arm},
		{EM_RISCV, 4, match_riscv},   {EM_S390, 4, match_s390x},
		{EM_PPC64, 4, match_ppc64},
	};
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		while (machines[i].machine == code->machine && *offset < code->bytes.size) {
			size_t at = *offset;
			*offset += machines[i].step;
			if (machines[i].match(code, at, ret))
				return true;
		}
	}
	return false;
}
