// The BPF programs of a recording, put together from BPF_PROG_INFO, BPF_BTF, the PROGRAM
// sections and BPF_EVENT records, whichever of them it has.
#pragma once

#include "format/sections/program.h"
#include "samples/bpf/btf_blobs.h"
#include "samples/bpf/version.h"

enum {
	LIMIT_BPF_FUNCTIONS = 4096, // In one program. The kernel allows 256.
	LIMIT_BPF_MAPS = 1024,	    // Maps and variables named in one function.
	LIMIT_BPF_NAME = 512,
};

struct program_line {
	struct source_frame frame; // Its line is 0 for code that the compiler made up.
	const char *text;
};

struct program_function {
	uint64_t address; // 0 if it was withheld, or the program was interpreted.
	uint32_t size;
	struct span code; // `size` bytes, or none.
	const char *name; // As the kernel would spell it.
	struct bytecode_run *runs;
	struct program_line *lines; // One for each run.
	size_t run_count;
};

struct named_map {
	uint32_t id;
	const char *name;
};

struct program {
	uint32_t id;
	bool was_loaded; // A BPF_EVENT says when.
	uint64_t load_time, unload_time;
	uint64_t load_order; // Among the records.
	char tag[17];

	bool explained; // It has a PROGRAM section, which gives the rest of this group.
	enum code_status status;
	struct span target, reason; // Both end in a NUL.
	struct named_map *maps;
	size_t map_count;

	bool described; // It has an entry in BPF_PROG_INFO, which gives the rest.
	struct bpf_contents contents;
	const struct btf_types *btf; // NULL until found.
	struct program_function *functions;
	size_t function_count;
};

// Zeroed, it is empty. Everything is copied from the recording, and then never moves.
struct programs {
	VECTOR(struct program *) all;
	struct table by_id;
	struct btf_blobs btf;
	size_t sections_read, info_size; // How much of the recording has been seen.
	struct arena arena;
};

void programs_deinit(struct programs *programs);

MUST_USE struct pdata_error *programs_note_event(struct programs *programs,
						 const struct bpf_event_record *event,
						 uint64_t time, uint64_t order);

// Take what the recording has gained since the last call. Sets *changed if there was anything.
MUST_USE struct pdata_error *programs_update(struct programs *programs,
					     const struct recording *recording, bool *changed);

// From its eight bytes.
void program_set_tag(struct program *program, struct span tag);

// Fill in `functions` from the contents and the BTF.
MUST_USE struct pdata_error *program_split(struct program *program, struct arena *arena);

// NULL if the recording does not have it.
const char *program_map_name(const struct program *program, uint32_t map_id);

// The kernel's name for a program type, less its prefix; NULL for one that is newer than this.
const char *program_type_name(uint32_t type);
