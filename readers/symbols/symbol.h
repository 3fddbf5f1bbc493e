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

	// Compilers' profiles count lines from the start of the function that holds them, inlined
	// or not. Only DWARF tells these, and they are not embedded.
	const char *holder;
	uint32_t holder_line, discriminator;
};

// A loadable part of an ELF file.
struct segment {
	uint64_t offset, address, size;
};

static inline bool range_holds(uint64_t start, uint64_t size, uint64_t address)
{
	return address >= start && address - start < size;
}

// The addresses around one that are known to have the same answer as it has. Both ends are
// included.
struct stretch {
	uint64_t address, first, last;
};

// Shorten a stretch until it lies wholly inside a range or wholly outside.
static inline void stretch_cut(struct stretch *stretch, uint64_t start, uint64_t size)
{
	const uint64_t edges[] = {start, add_saturating(start, size)};
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		if (edges[i] <= stretch->address)
			stretch->first = MAX(stretch->first, edges[i]);
		else
			stretch->last = MIN(stretch->last, edges[i] - 1);
	}
}

// The same for all of a sorted vector of ranges, of which the last to start is the one that counts.
#define stretch_cut_all(stretch, ranges) \
	do { \
		size_t rank_ = vector_rank((ranges), address, (stretch)->address); \
		for (size_t i_ = rank_ ? rank_ - 1 : 0; i_ <= rank_ && i_ < (ranges)->count; i_++) \
			stretch_cut((stretch), (ranges)->items[i_].address, \
				    (ranges)->items[i_].size); \
	} while (0)
