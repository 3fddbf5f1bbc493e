// What the addresses in a function's instructions stand for. An annotation names a target from
// these answers alone, so a recording that embeds them annotates the same anywhere.
#pragma once

#include "samples/bpf/version.h"
#include "samples/disasm/flow.h"
#include "samples/replay/replay.h"

// A function's machine code. The bytes are empty if its object has none.
struct code function_code(struct replay *replay, struct object *object,
			  const struct symbol *symbol);

// NULL unless the kernel generated the object.
const struct generated_version *function_version(struct replay *replay,
						 const struct object *object);

// Has a symbol or a data name, or else no object.
struct reference {
	struct object *object;	     // Kernel code of every kind can refer to another object.
	uint64_t address;	     // In that object.
	const struct symbol *symbol; // From object_symbol().
	const char *data_name;	     // From object_data_name().
	struct object *nameless;     // Or else another object that holds the address, if any does.
};

// What an instruction of the object refers to.
struct reference reference_resolve(struct replay *replay, struct object *object,
				   const struct flow *flow);
