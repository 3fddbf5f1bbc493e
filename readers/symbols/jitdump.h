// The jit-PID.dump in which a process logs the code that it generates, with times and lines.
// Only names and extents are kept in memory; the rest is read for the code that needs it.
#pragma once

#include "format/arch.h"
#include "format/base/arena.h"
#include "format/base/interner.h"
#include "readers/symbols/code_history.h"

struct jitdump {
	// The caller fills these in, and keeps the file open.
	int fd;
	const char *path;
	uint64_t next_record; // Where to read on from, or 0 for the start.

	enum byte_order order;
	enum arch arch;
	bool is_v8;
	bool counts_cycles; // Its times come from the processor, not CLOCK_MONOTONIC.
	struct code_history history;
	struct interner files;
	struct arena arena; // Holds the names, and all that the functions below give.
};

// A process may be killed while it writes, so reading ends quietly at a record that is not whole.
MUST_USE struct pdata_error *jitdump_read(struct jitdump *dump);
void jitdump_deinit(struct jitdump *dump);

// Each of these gives nothing if the dump lacks it. One thread at a time may call them.

MUST_USE struct pdata_error *jitdump_read_bytes(struct jitdump *dump, const struct jit_code *code,
						struct span *ret);
// It is laid out as if it followed the code, at a multiple of 8.
MUST_USE struct pdata_error *jitdump_read_eh_frame(struct jitdump *dump,
						   const struct jit_code *code, struct span *ret);

// The position of the code from an offset on. Its file is NULL where it is not known.
struct jit_line {
	uint64_t offset;
	struct source_frame position;
};

typedef VECTOR(struct jit_line) jit_line_vector;

// Append them by offset.
MUST_USE struct pdata_error *jitdump_read_lines(struct jitdump *dump, const struct jit_code *code,
						jit_line_vector *ret);
