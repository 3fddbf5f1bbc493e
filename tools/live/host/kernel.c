#include "tools/live/host/kernel.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

int kernel_open_path(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC);
}

int kernel_open_event(const void *attr, int pid, int cpu, int group_fd, unsigned long flags)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);
}

int kernel_control_event(int fd, unsigned long request, uintptr_t argument)
{
	return ioctl(fd, request, argument);
}

void *kernel_map_event(int fd, off_t offset, size_t size, bool writable)
{
	int protection = PROT_READ | (writable ? PROT_WRITE : 0);
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, offset);
	return memory == MAP_FAILED ? NULL : memory;
}

struct cpuid processor_cpuid(uint32_t leaf)
{
	struct cpuid answer = {0};
#if defined(__x86_64__) || defined(__i386__)
	__get_cpuid(leaf, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
#endif
	return answer;
}

uint64_t processor_timestamp(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}
