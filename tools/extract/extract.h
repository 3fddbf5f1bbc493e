// What the parts of `extract` share.
#pragma once

#include "tools/cli/input.h"
#include "tools/extract/folder.h"

struct extraction {
	struct input input;
	struct folder folder;
	struct buffer name; // Of the file at hand.
	bool has_kallsyms, has_jit_maps, has_elf;
};

// Format the name of a file below the folder. It lasts until the next call.
PRINTF_LIKE(2, 3)
const char *extraction_name(struct extraction *extraction, const char *format, ...);

// Turn an error that concerns only one file's name or contents into a warning.
MUST_USE struct pdata_error *extraction_skip(struct pdata_error *error);

// The embedded objects: ELF files, kallsyms and JIT maps.
MUST_USE struct pdata_error *extract_objects(struct extraction *extraction);
// BPF code, BTF and AUX data.
MUST_USE struct pdata_error *extract_blobs(struct extraction *extraction);
