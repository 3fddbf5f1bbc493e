// Recognises the instructions with which each linker's PLT entries jump through their GOT slots.
#pragma once

#include "readers/elf/file.h"

// Code that may hold entries.
struct stub_code {
	struct span bytes;
	uint64_t address;
	unsigned machine;
	enum byte_order order;
	uint64_t got;	   // What a register points at, on i386 and ppc64.
	size_t entry_size; // On x86, where entries are aligned to it.
};

struct stub {
	uint64_t address, size; // It ends sooner if another starts.
	uint64_t slot;
	bool is_numbered; // `slot` is its place among the PLT's relocations: on i386, in bytes.
};

// The next from an offset on, which moves. Bytes that only look like one give no real slot.
bool stub_find(const struct stub_code *code, size_t *offset, struct stub *ret);
