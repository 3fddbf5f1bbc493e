// The symbols that Android's simpleperf embeds for each file that it sampled.
#pragma once

#include "format/recording.h"
#include "readers/symbols/table.h"

enum simpleperf_kind {
	SIMPLEPERF_KERNEL,
	SIMPLEPERF_MODULE,
	SIMPLEPERF_ELF,
	SIMPLEPERF_DEX,
	SIMPLEPERF_SYMBOL_MAP,
};

struct simpleperf_file {
	struct span path;
	uint32_t kind;
	// Where its code starts. The offset is in the file, or for a module in its memory.
	uint64_t code_address, code_offset;

	struct span symbols; // Still encoded.
	bool is_protobuf;
};

typedef VECTOR(struct simpleperf_file) simpleperf_files;

// The files in the FILE and FILE2 features, as views of the recording, up to any damage.
MUST_USE struct pdata_error *simpleperf_list_files(const struct recording *recording,
						   simpleperf_files *ret);

// Fill an empty table, adding `shift` to each address. The names are copied to the arena.
MUST_USE struct pdata_error *simpleperf_read_symbols(const struct simpleperf_file *file,
						     uint64_t shift, struct arena *arena,
						     struct symbol_table *ret);
