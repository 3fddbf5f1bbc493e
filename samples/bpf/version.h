// One body of generated code. Its name, bytes, source lines, map names and shortfalls come from
// its object, as for any other code; here is the rest.
#pragma once

#include "format/sections/image.h"
#include "samples/symbols/object.h"

// A run of translated BPF instructions, and the machine code that it became.
struct bytecode_run {
	uint64_t address; // Of the machine code, which goes on to the next run's address.
	uint32_t index;	  // Of the first instruction, counted in the whole program.
	// Eight bytes each, in the recording's byte order. perf stores none.
	struct span instructions;
};

struct generated_version {
	struct object *object;
	// A time at which it lived. What it calls, such as the programs behind a trampoline, is
	// what generated_code_find() gives for the call's target at this time.
	uint64_t time;
	enum image_kind image;	  // 0 for a BPF function.
	const char *target;	  // The function that it is attached to, or NULL.
	bool read_later;	  // Its bytes were read after the recording had ended.
	uint32_t program_id;	  // 0 where unknown.
	const char *program_type; // Such as "xdp", or NULL.

	// In order, one for each entry of the line table; without one, a single run.
	const struct bytecode_run *runs;
	size_t run_count;
};

// The name of a map that the version's bytecode refers to by id, or NULL.
const char *generated_version_map_name(const struct generated_version *version, uint32_t map_id);
