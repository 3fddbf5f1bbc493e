// Asks the kernel about the BPF programs that it has loaded. Without libbpf there are none.
#pragma once

#include "samples/bpf/programs.h"

// Names the functions that programs attach to. Zeroed, it is ready.
struct attach_targets {
	struct btf *kernel; // libbpf's, loaded at first need.
	struct btf *other;  // Of the module or program last asked about.
	uint32_t other_id;
};

// Reading the kernel's types takes some milliseconds, which this spends ahead of need.
void attach_targets_prepare(struct attach_targets *targets);
void attach_targets_deinit(struct attach_targets *targets);

// What a trampoline is attached to, by the key in its name; "" if that is unknown.
// Valid until the next call.
const char *attach_target_of_trampoline(struct attach_targets *targets, const char *name);

// A program, in the forms that a recording stores. Zeroed, it is empty.
struct loaded_program {
	struct program program; // Split into functions, if `described`.
	struct buffer entry;	// A BPF_PROG_INFO feature of this program alone; or empty.
	struct buffer section;	// Its PROGRAM section.

	struct span btf_blob;
	struct btf_types btf;
	struct arena arena;
};

void loaded_program_deinit(struct loaded_program *loaded);

// The id of the next program after this one, or 0.
uint32_t loaded_program_after(uint32_t id);

// `status` is the one to give the program if all goes well; with CODE_OMITTED it gets no entry.
// A program that is gone or is withheld is no error: its section says so.
MUST_USE struct pdata_error *loaded_program_read(uint32_t id, enum code_status status,
						 struct attach_targets *targets,
						 struct loaded_program *ret);

// Append a BPF_BTF feature of that program's BTF alone, if it has any.
void loaded_program_put_btf(const struct loaded_program *loaded, struct buffer *out);
