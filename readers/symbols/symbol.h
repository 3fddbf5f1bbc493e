// What every reader of symbols and lines gives.
#pragma once

#include "format/base/macros.h"

struct symbol {
	uint64_t address, size;
	const char *name; // As the object has it; see symbol_display_name().
	bool thumb;	  // 32-bit Arm code in the Thumb encoding.
};

// A source position. `function` is set for code inlined at that position's address.
struct source_frame {
	const char *function, *file;
	uint32_t line, column;
};

// A loadable part of an ELF file.
struct segment {
	uint64_t offset, address, size;
};

static inline bool range_holds(uint64_t start, uint64_t size, uint64_t address)
{
	return address >= start && address - start < size;
}
