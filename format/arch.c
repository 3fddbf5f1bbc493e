#include "format/arch.h"

#include <elf.h>

#define TEN(prefix) \
	prefix "0 " prefix "1 " prefix "2 " prefix "3 " prefix "4 " prefix "5 " prefix "6 " prefix \
	       "7 " prefix "8 " prefix "9 "
#define X86_REGISTERS "ax bx cx dx si di bp sp ip flags cs ss ds es fs gs"

static const struct {
	const char *name;
	const char *machines; // How uname's machine starts.
	unsigned elf_machine, word_size;
	const char *registers; // In the order of the kernel's perf_regs.h.
} architectures[] = {
	[ARCH_UNKNOWN] = {"unknown", "", EM_NONE, 8, ""},
	[ARCH_X86_64] = {"x86_64", "x86_64 amd64", EM_X86_64, 8,
			 X86_REGISTERS " r8 r9 r10 r11 r12 r13 r14 r15"},
	[ARCH_I386] = {"i386", "i386 i486 i586 i686 x86", EM_386, 4, X86_REGISTERS},
	[ARCH_ARM64] = {"aarch64", "aarch64 arm64", EM_AARCH64, 8,
			TEN("x") TEN("x1") TEN("x2") "lr sp pc"},
	[ARCH_ARM] = {"arm", "arm", EM_ARM, 4, TEN("r") "r10 fp ip sp lr pc"},
	[ARCH_S390X] = {"s390x", "s390", EM_S390, 8,
			TEN("r") "r10 r11 r12 r13 r14 r15 " TEN(
				"fp") "fp10 fp11 fp12 fp13 fp14 fp15 "
				      "mask pc"},
	[ARCH_PPC64] = {"ppc64", "ppc64", EM_PPC64, 8,
			TEN("r") TEN("r1")
				TEN("r2") "r30 r31 nip msr orig_r3 ctr link xer ccr softe "
					  "trap dar dsisr sier mmcra"},
	[ARCH_RISCV64] =
		{"riscv64", "riscv", EM_RISCV, 8,
		 "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 "
		 "s9 s10 s11 t3 t4 t5 t6"},
};

// Word `n` of a list separated by spaces, or the empty span.
static struct span word(const char *list, unsigned n)
{
	for (; n && *list; list++)
		n -= *list == ' ';
	return span_of(list, strcspn(list, " "));
}

enum arch arch_from_name(struct span machine)
{
	for (size_t arch = 0; arch < ARRAY_SIZE(architectures); arch++) {
		struct span start;
		for (unsigned i = 0; (start = word(architectures[arch].machines, i)).size; i++)
			if (span_starts_with(machine, start))
				return arch;
	}
	return ARCH_UNKNOWN;
}

enum arch arch_from_elf(unsigned e_machine)
{
	for (size_t arch = 0; arch < ARRAY_SIZE(architectures); arch++)
		if (architectures[arch].elf_machine == e_machine)
			return arch;
	return ARCH_UNKNOWN;
}

const char *arch_name(enum arch arch)
{
	return architectures[arch].name;
}

unsigned arch_elf_machine(enum arch arch)
{
	return architectures[arch].elf_machine;
}

unsigned arch_word_size(enum arch arch)
{
	return architectures[arch].word_size;
}

struct span arch_register_name(enum arch arch, unsigned bit)
{
	return word(architectures[arch].registers, bit);
}
