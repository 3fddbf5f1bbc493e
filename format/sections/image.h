// The IMAGE section: one body of code that the kernel generated and that is not a BPF program.
//
// KSYMBOL records say when an image lived and TEXT_POKE records how it was patched; a section
// adds the bytes, or the reason why there are none. It is written as soon as they are known.
#pragma once

#include "format/layout.h"

enum image_kind {
	IMAGE_TRAMPOLINE = 1,
	IMAGE_DISPATCHER,
	IMAGE_STUB, // An ftrace trampoline, or a page of kprobe slots.
};

// Whether a recording has the code of an image or a program, and if not, why.
enum code_status {
	CODE_PRESENT,
	CODE_READ_LATER, // Present, but read after the recording had ended.
	CODE_MISSED,	 // It was gone, or was replaced, before it could be read.
	CODE_WITHHELD,	 // The kernel refused.
	CODE_UNREADABLE, // The recorder had no means to read it.
	CODE_OMITTED,	 // Left out on request, or to keep within a limit.
};

// `address` and `name` are those of the KSYMBOL, and the code starts `offset` bytes in. It holds
// from the time `from` until the symbol is unregistered or another section for the same place
// takes over; of two with the same time the later one counts. `target` is the function that a
// trampoline is attached to, and `reason` explains the status to a person.
#define IMAGE_FIELDS(F) \
	F(u32, kind, COUNT) \
	F(u32, status, COUNT) \
	F(u64, address, HEX) \
	F(u64, from, ID) \
	F(u32, offset, COUNT) \
	F(bytes, name, TEXT, .prefix = 4) \
	F(bytes, target, TEXT, .prefix = 4) \
	F(bytes, reason, TEXT, .prefix = 4) \
	F(bytes, code, HEX, .prefix = 4)
DECLARE_LAYOUT(image_section, IMAGE_FIELDS);

// Whether a kernel symbol's name is that of an image, and of which kind.
bool image_kind_of(struct span name, enum image_kind *ret);

// Such as "trampoline" and "missed"; "unknown" for a value from a later version.
const char *image_kind_name(uint32_t kind);
const char *code_status_name(uint32_t status);
