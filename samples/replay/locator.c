#include "samples/replay/locator.h"

#include "samples/replay/state.h"

void locator_init(struct locator *locator, const struct replay *replay)
{
	// On s390x the kernel has an address space of its own, which starts at 0.
	enum arch arch = recording_arch(replay_recording(replay));
	*locator = (struct locator){
		.machine = &replay->shared.machine,
		.lowest_kernel_address = arch == ARCH_S390X ? 0 : BIT(arch_word_size(arch) * 8 - 1),
	};
}
