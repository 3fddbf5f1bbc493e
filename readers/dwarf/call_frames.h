// Call frame information, as .eh_frame and .debug_frame hold it: which function each entry covers,
// and its unwind row at any address.
//
// libdw can read these too, but it hides the signing of arm64 return addresses and the bytes of
// expressions, and the capture-only build has to do without it.
#pragma once

#include "format/arch.h"
#include "format/base/cursor.h"
#include "format/base/vector.h"
#include "format/sections/unwind_row.h"

struct frame_entry {
	uint64_t address, size;
	size_t offset; // In the section.
};

struct call_frames {
	// The caller fills these in.
	struct span bytes;
	uint64_t address; // Of the section.
	bool is_debug_frame;
	enum arch arch;
	enum byte_order order;
	unsigned word_size;

	VECTOR(struct frame_entry) entries; // By address.
};

// List the entries, skipping any that is damaged.
MUST_USE struct pdata_error *call_frames_index(struct call_frames *frames);
void call_frames_deinit(struct call_frames *frames);

const struct frame_entry *call_frames_find(const struct call_frames *frames, uint64_t address);
// False if no entry covers the address, or its instructions are damaged.
bool call_frames_row(const struct call_frames *frames, uint64_t address, struct unwind_row *ret);

// For frame_program.c: an entry, with what it takes from its common entry.
struct frame_description {
	uint64_t address, size;
	uint64_t code_factor, return_register;
	int64_t data_factor;
	uint8_t pointer_encoding;
	bool has_augmentation, is_signal_frame;
	struct cursor common_instructions, instructions; // Their offsets count from the section.
};

bool call_frames_describe(const struct call_frames *frames, size_t offset,
			  struct frame_description *ret);
uint64_t call_frames_pointer(const struct call_frames *frames, struct cursor *c, uint8_t encoding);
