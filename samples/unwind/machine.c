#include "samples/unwind/machine.h"

// ax bx cx dx si di bp sp ip, the flags and six segment registers, then r8 to r15.
#define X86_UNUSED \
	NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND, NOT_UNWOUND
static const uint8_t x86_64[] = {0,	     3, 2, 1,  4,  5,  6,  7,  16,
				 X86_UNUSED, 8, 9, 10, 11, 12, 13, 14, 15};
static const uint8_t x86_32[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};
static const uint8_t arm64[] = {0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
				17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

const struct unwind_machine *unwind_machine(enum arch arch)
{
	static const struct unwind_machine machines[] = {
		[ARCH_X86_64] = {8, .ip = 16, .stack_pointer = 7, .frame_pointer = 6,
				 .return_register = 16, x86_64, ARRAY_SIZE(x86_64)},
		[ARCH_I386] = {4, .ip = 8, .stack_pointer = 4, .frame_pointer = 5,
			       .return_register = 8, x86_32, ARRAY_SIZE(x86_32)},
		[ARCH_ARM64] = {8, .ip = 32, .stack_pointer = 31, .frame_pointer = 29,
				.return_register = 30, arm64, ARRAY_SIZE(arm64)},
	};
	return arch < ARRAY_SIZE(machines) && machines[arch].word_size ? &machines[arch] : NULL;
}
