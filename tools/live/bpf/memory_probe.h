// A BPF program that copies kernel memory. It is attached to nothing, and runs only when asked.
// Failures set errno.
#pragma once

#include "format/base/macros.h"

struct memory_probe {
	int map, program;
};

bool memory_probe_init(struct memory_probe *probe);
void memory_probe_deinit(struct memory_probe *probe);

bool memory_probe_read(const struct memory_probe *probe, uint64_t address, void *bytes,
		       size_t size);
