// The jit-PID.dump in which a process logs the code that it generates, with times and lines.
#pragma once

#include "format/arch.h"
#include "format/base/buffer.h"
#include "format/base/vector.h"
#include "readers/symbols/symbol.h"

struct jit_code {
	struct symbol symbol;
	uint64_t from, until; // From its load until other code took any of its addresses.
	bool is_reused;	      // Other code had some of its addresses, before or after.
	struct span bytes;
	struct span lines;    // A debug info record, less its header.
	uint64_t lines_base;  // What the addresses in `lines` count from.
	struct span eh_frame; // Laid out as if it followed the code, at a multiple of 8.
};

struct jitdump {
	struct buffer bytes;
	enum byte_order order;
	enum arch arch;
	bool is_v8;
	bool counts_cycles;	      // Its times come from the processor, not CLOCK_MONOTONIC.
	VECTOR(struct jit_code) code; // By address, then by time.
};

// Parse `bytes`, which the caller has filled in. A process may be killed while it writes, so
// reading ends quietly at a record that is not whole.
MUST_USE struct pdata_error *jitdump_parse(struct jitdump *dump);
void jitdump_deinit(struct jitdump *dump);

// The last code that was put at this address at this very time, or NULL.
const struct jit_code *jitdump_find_load(const struct jitdump *dump, uint64_t address,
					 uint64_t time);

struct jit_line {
	struct span file;
	uint32_t line; // 0 if it is not known.
};

struct jit_line jitdump_line(const struct jitdump *dump, const struct jit_code *code,
			     uint64_t address);
