// The perf-PID.map in which a process lists the code that it generates: "START SIZE NAME".
#pragma once

#include "format/base/buffer.h"
#include "format/base/vector.h"
#include "readers/symbols/symbol.h"

struct jit_map {
	struct buffer text; // Once it is parsed, only the names that are in use.
	// By address, without overlaps: a map has no times, so a later line covers an earlier one.
	VECTOR(struct symbol) symbols;
};

// Parse `text`, which the caller has filled in. Lines that list no symbol are skipped. A file with
// no symbols, or only ones at address zero, is an error.
MUST_USE struct pdata_error *jit_map_parse(struct jit_map *map);
void jit_map_deinit(struct jit_map *map);

const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address);
