#include "tools/live/events/trial.h"

#include <errno.h>

#include "readers/file.h"
#include "tools/live/host/kernel.h"

int trial_of_event(struct attr attr, int32_t pid, int cpu)
{
	attr.flags = ATTR_DISABLED | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
	AUTO(buffer_deinit) struct buffer bytes = {.order = ORDER_HOST};
	attr_encode(&attr, ATTR_SIZE_PORTABLE, &bytes);
	if (bytes.failed)
		return ENOMEM;
	AUTO_CLOSE int fd = kernel_open_event(bytes.data, pid, cpu, -1, 0);
	return fd < 0 ? errno : 0;
}

int trial_of_place(int32_t pid, int cpu)
{
	return trial_of_event((struct attr){.type = ATTR_TYPE_SOFTWARE, .config = SOFTWARE_DUMMY},
			      pid, cpu);
}
