// pdata's own sections, which are little-endian in every file.
//
// A private feature bit crashes `perf inject` and a private record type stops perf, so a file
// carries them in the tail of the BPF_BTF feature, which perf ignores and `perf inject` keeps:
//
//	BTF entries | sections... | directory | trailer
//
// A stream carries them in chunks; see chunk.h. A kind may occur any number of times, and a
// reader takes every one, in order. A kind never changes its layout except to gain optional
// fields at its end; anything else is a new kind.
#pragma once

#include "format/layout.h"

// F(number, name, layout). The layouts are in the headers beside this one.
#define SECTION_KINDS(F) \
	F(1, CHECKSUMS, checksums_section) /* Of the rest of the file. The writer makes it. */ \
	F(2, IMAGE, image_section)	   /* One version of a trampoline or other such code. */ \
	F(3, PROGRAM, program_section)	   /* What bpf_prog_info cannot say of a program. */ \
	F(4, OBJECT, object_section)	   /* An object's symbols, code, lines and unwind rows. */ \
	F(5, EVENT, event_section)	   /* What an attr cannot say: probe, filter, payload. */ \
	F(6, ORIGIN, origin_section)	   /* The recorded boot, and what its kernel withheld. */ \
	F(7, NOTE, note_section)	   /* A description in UTF-8. */ \
	F(8, REDACTION, redaction_section) /* What was removed for the sake of privacy. */ \
	F(9, REDUCTION, reduction_section) /* What was given up for the sake of size. */

#define AS_SECTION_KIND(number, name, layout) SECTION_##name = number,
enum section_kind {
	SECTION_KINDS(AS_SECTION_KIND)
};

// Both give NULL for an unknown kind.
const char *section_name(uint32_t kind);
layout_fn *section_layout(uint32_t kind);

#define PDATA_MAGIC "\x89PDATA\r\n"

enum {
	PDATA_MAGIC_SIZE = 8,
	PDATA_FORMAT_VERSION = 1,
	SECTION_ENTRY_SIZE = 40,
	TAIL_TRAILER_SIZE = 32,
	SECTION_COMPRESSED = 1 << 0, // In flags: the stored bytes are one zstd frame.
};

// Offsets count from the start of the tail, since `perf inject` moves it.
#define SECTION_ENTRY_FIELDS(F) \
	F(u32, kind, COUNT) \
	F(u32, flags, HEX) \
	F(u64, offset, COUNT) \
	F(u64, stored_size, COUNT) \
	F(u64, size, COUNT) \
	F(u64, checksum, HEX)
DECLARE_LAYOUT(section_entry, SECTION_ENTRY_FIELDS);

// The checksum covers the directory and the trailer's fields before it.
#define TAIL_TRAILER_FIELDS(F) \
	F(u64, tail_size, COUNT) \
	F(u32, section_count, COUNT) \
	F(u32, version, COUNT) \
	F(u64, checksum, HEX) \
	F(bytes, magic, HEX, .count = PDATA_MAGIC_SIZE)
DECLARE_LAYOUT(tail_trailer, TAIL_TRAILER_FIELDS);

#define NOTE_FIELDS(F) F(bytes, text, TEXT)
DECLARE_LAYOUT(note_section, NOTE_FIELDS);
