#include "samples/unwind/machine.h"

// ax bx cx dx si di bp sp ip, the flags and six segment registers, then r8 to r15.
#define SEVEN_UNUSED \
	NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND
static const uint8_t x86_64[] = {0, 3, 2,  1,  4,  5,  6,  7, 16, SEVEN_UNUSED,
				 8, 9, 10, 11, 12, 13, 14, 15};
static const uint8_t x86_32[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};
static const uint8_t arm64[] = {0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
				17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
// r0 to r15. An arm64 kernel gives the last three again, in the places of its own lr, sp and pc.
static const uint8_t arm[] = {
	0,  1,	2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, SEVEN_UNUSED, SEVEN_UNUSED,
	14, 13, 15};
// The pc, which DWARF does not number, then x1 to x31.
static const uint8_t riscv64[] = {32, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

const struct unwind_machine *unwind_machine(enum arch arch)
{
	static const struct unwind_machine machines[] = {
		[ARCH_X86_64] = {8, .ip = 16, .stack_pointer = 7, .frame_pointer = 6,
				 .return_register = 16, x86_64, ARRAY_SIZE(x86_64)},
		[ARCH_I386] = {4, .ip = 8, .stack_pointer = 4, .frame_pointer = 5,
			       .return_register = 8, x86_32, ARRAY_SIZE(x86_32)},
		[ARCH_ARM64] = {8, .ip = 32, .stack_pointer = 31, .frame_pointer = 29,
				.return_register = 30, arm64, ARRAY_SIZE(arm64)},
		[ARCH_ARM] = {4, .ip = 15, .stack_pointer = 13, .frame_pointer = 11,
			      .return_register = 14, arm, ARRAY_SIZE(arm), FRAME_RECORD_NOWHERE,
			      .mode_bits = 1},
		[ARCH_RISCV64] = {8, .ip = 32, .stack_pointer = 2, .frame_pointer = 8,
				  .return_register = 1, riscv64, ARRAY_SIZE(riscv64),
				  FRAME_RECORD_BELOW_POINTER},
	};
	return arch < ARRAY_SIZE(machines) && machines[arch].word_size ? &machines[arch] : NULL;
}
