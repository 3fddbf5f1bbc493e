// The architectures that a recording can come from, whatever the reading host is.
#pragma once

#include "format/base/bytes.h"

enum arch {
	ARCH_UNKNOWN,
	ARCH_X86_64,
	ARCH_I386,
	ARCH_ARM64,
	ARCH_ARM,
	ARCH_S390X,
	ARCH_PPC64,
	ARCH_RISCV64,
};

// From uname's machine, as the ARCH feature has it.
enum arch arch_from_name(struct span machine);
enum arch arch_from_elf(unsigned e_machine);
const char *arch_name(enum arch arch);
unsigned arch_elf_machine(enum arch arch);
unsigned arch_word_size(enum arch arch);

// The name of a bit of sample_regs_user or sample_regs_intr, or the empty span.
struct span arch_register_name(enum arch arch, unsigned bit);
