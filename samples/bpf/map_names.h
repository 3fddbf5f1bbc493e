// Tells which BPF map an address in machine code stands for. Private to samples/bpf/.
//
// The kernel does not give out maps' addresses. But bytecode names each map that it loads by id,
// and the JIT turns those loads, in order, into loads of kernel pointers.
#pragma once

#include "samples/bpf/programs.h"

// Zeroed, it is empty.
struct map_names {
	bool found;
	struct table by_address;
	struct arena arena;
};

void map_names_deinit(struct map_names *names);

// Such as "totals", or for an address inside a map's value "calls" or "prog.bss+0x10". A map that
// the recording has no name for is "map[id:7]". NULL if the address is not known to be a map's.
MUST_USE struct pdata_error *map_names_find(struct map_names *names,
					    const struct recording *recording,
					    const struct program *program,
					    const struct program_function *function,
					    uint64_t address, const char **ret);
