// The PROGRAM section: what the BPF_PROG_INFO feature cannot say of one BPF program.
#pragma once

#include "format/sections/image.h"

// `type` is the kernel's enum bpf_map_type.
#define PROGRAM_MAP_FIELDS(F) \
	F(u32, id, ID) \
	F(u32, type, COUNT) \
	F(bytes, name, TEXT, .prefix = 4)
DECLARE_LAYOUT(program_map, PROGRAM_MAP_FIELDS);

// `id` is that of BPF_EVENT and BPF_PROG_INFO. `status` is an enum code_status, which `reason`
// explains to a person. `target` is the function that the program was loaded to attach to.
#define PROGRAM_FIELDS(F) \
	F(u32, id, ID) \
	F(u32, status, COUNT) \
	F(bytes, target, TEXT, .prefix = 4) \
	F(bytes, reason, TEXT, .prefix = 4) \
	F(list, maps, ITEMS, .prefix = 4, .of = program_map_layout)
DECLARE_LAYOUT(program_section, PROGRAM_FIELDS);
