// All that a capture asks of the kernel's perf interface, sysfs and the processor. Tests link a
// stand-in for kernel.c, to play hardware that is not at hand. Failures set errno.
#pragma once

#include <sys/types.h>

#include "format/base/macros.h"

// Open a file or folder of /sys or /proc for reading.
int kernel_open_path(const char *path);

int kernel_open_event(const void *attr, int pid, int cpu, int group_fd, unsigned long flags);
int kernel_control_event(int fd, unsigned long request, uintptr_t argument);
// Gives NULL on failure. Release with munmap().
void *kernel_map_event(int fd, off_t offset, size_t size, bool writable);

// The answer of x86's CPUID; zeros for an unknown leaf, and on other processors.
struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

struct cpuid processor_cpuid(uint32_t leaf);

// The counter that a hardware trace takes its time from, or 0.
uint64_t processor_timestamp(void);
