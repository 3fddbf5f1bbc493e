// A sample's data_src: what a memory access did, and where it found its data.
#pragma once

#include "format/base/buffer.h"

// In each of the kernel's masks, bit 0 says that the hardware does not tell.
enum {
	NOT_TOLD = 1 << 0,

	OPERATION_LOAD = 1 << 1,
	OPERATION_STORE = 1 << 2,

	OUTCOME_HIT = 1 << 1, // These two are in both `levels` and `tlb`.
	OUTCOME_MISS = 1 << 2,

	LEVEL_L1 = 1 << 3,
	LEVEL_FILL_BUFFER = 1 << 4,
	LEVEL_L2 = 1 << 5,
	LEVEL_L3 = 1 << 6,
	LEVEL_LOCAL_RAM = 1 << 7,
	LEVEL_REMOTE_RAM = 3 << 8, // One hop away, or two.
	LEVEL_REMOTE_CACHE = 3 << 10,
	LEVEL_IO = 1 << 12,
	LEVEL_UNCACHED = 1 << 13,

	SNOOP_HIT = 1 << 2,
	SNOOP_HIT_MODIFIED = 1 << 4,
	SNOOP_PEER = 1 << 6,

	LOCK_LOCKED = 1 << 1,

	BLOCKED_BY_DATA = 1 << 1,
	BLOCKED_BY_ADDRESS = 1 << 2,
};

struct data_source {
	unsigned operation, levels, snoop, lock, tlb, blocked; // Masks.
	unsigned level_number, hops; // Newer hardware tells the level by these, and `is_remote`.
	bool is_remote;
};

struct data_source data_source_decode(uint64_t word);
uint64_t data_source_encode(const struct data_source *source);

// Each of these appends one part in perf's words, such as "L1 hit" or "N/A".
typedef void data_source_printer(struct buffer *out, const struct data_source *source);
data_source_printer data_source_operation, data_source_level, data_source_snoop, data_source_tlb,
	data_source_lock, data_source_blocked;

// All the parts, as `perf script` 6.1 has them: "|OP LOAD|LVL L1 or L1 hit|SNP None|...".
data_source_printer data_source_parts;

// All that is told, in plain words: "load, level L1, hit, snoop none".
data_source_printer data_source_words;
