// Reads the running kernel's memory: through /proc/kcore, or a small BPF program without it.
// Nothing is opened or loaded before the first read. Any thread may read.
#pragma once

#include "format/base/error.h"

struct kernel_memory;

MUST_USE struct pdata_error *kernel_memory_create(struct kernel_memory **ret);
void kernel_memory_destroy(struct kernel_memory *memory);
DEFINE_GUARD(kernel_memory_guard, struct kernel_memory, kernel_memory_destroy)

// All `size` bytes, or an error. ERROR_NOT_FOUND means that this address cannot be read. Any
// other says why none can, and has errnum EPERM if the kernel refuses.
MUST_USE struct pdata_error *kernel_memory_read(struct kernel_memory *memory, uint64_t address,
						void *bytes, size_t size);
