// The OBJECT section: as much of one body of code as a recording's samples need.
//
// The identity comes first, so that a reader can index the sections without decoding their lists.
// A list of places is sorted by address, and each item's `advance` is its address less that of
// the item before, or for the first item the address itself. An address is the ELF virtual
// address in a mapped file, and the run-time address in everything else.
#pragma once

#include "format/layout.h"

#define OBJECT_TEXT(F, name) F(bytes, name, TEXT, .prefix = 4)

// kind: an enum object_kind.
// build_id: as the recording has it, or empty. file_build_id: the whole id of the file that was
// read. from, until: when generated code existed; 0 and 2^64 - 1 where it has no bound.
#define OBJECT_HEADING_FIELDS(F) \
	F(u16, kind, COUNT) \
	F(u16, elf_machine, COUNT) \
	F(u32, flags, HEX, .bits = object_flag_bits) \
	OBJECT_TEXT(F, path) \
	F(bytes, build_id, HEX, .prefix = 1) \
	F(bytes, file_build_id, HEX, .prefix = 1) \
	F(u32, major, COUNT) \
	F(u32, minor, COUNT) \
	F(u64, inode, ID) \
	F(u64, inode_generation, ID) \
	F(s32, pid, COUNT) \
	F(u64, start, HEX) \
	F(u64, size, COUNT) \
	F(u64, pgoff, HEX) \
	F(u64, from, ID) \
	F(u64, until, ID)
DECLARE_LAYOUT(object_heading, OBJECT_HEADING_FIELDS);

enum {
	OBJECT_UNVERIFIED = 1 << 0,    // Nothing recorded could confirm the file that was read.
	OBJECT_CODE_FILTERED = 1 << 1, // Only pdata 1.0.0 writes this; see code_unfilter().
};

#define OBJECT_STRING_FIELDS(F) OBJECT_TEXT(F, value)
DECLARE_LAYOUT(object_string, OBJECT_STRING_FIELDS);

#define OBJECT_SEGMENT_FIELDS(F) \
	F(u64, offset, HEX) \
	F(u64, address, HEX) \
	F(u64, size, COUNT)
DECLARE_LAYOUT(object_segment, OBJECT_SEGMENT_FIELDS);

// A name for `size` bytes: a variable, or the target of a masked instruction.
#define OBJECT_NAME_FIELDS(F) \
	F(uleb, advance, HEX) \
	F(uleb, size, COUNT) \
	OBJECT_TEXT(F, name)
DECLARE_LAYOUT(object_name, OBJECT_NAME_FIELDS);

enum {
	FUNCTION_THUMB = 1 << 0, // On 32-bit Arm, its instructions are Thumb ones.
};

#define OBJECT_FUNCTION_FIELDS(F) \
	OBJECT_NAME_FIELDS(F) \
	F(u8, flags, HEX, .bits = function_flag_bits)
DECLARE_LAYOUT(object_function, OBJECT_FUNCTION_FIELDS);

// The bytes at an address, or the unwind row that holds for `size` bytes from there.
#define OBJECT_BYTES_FIELDS(F) \
	F(uleb, advance, HEX) \
	F(uleb, size, COUNT) \
	F(bytes, bytes, HEX, .prefix = 4)
DECLARE_LAYOUT(object_bytes, OBJECT_BYTES_FIELDS);

// `function` and `file` count through the strings from 1; 0 is none.
#define OBJECT_FRAME_FIELDS(F) \
	F(uleb, function, COUNT) \
	F(uleb, file, COUNT) \
	F(uleb, line, COUNT) \
	F(uleb, column, COUNT)
DECLARE_LAYOUT(object_frame, OBJECT_FRAME_FIELDS);

// The source position of `size` bytes. The frames are innermost first.
#define OBJECT_LINE_FIELDS(F) \
	F(uleb, advance, HEX) \
	F(uleb, size, COUNT) \
	F(list, frames, ITEMS, .prefix = 2, .of = object_frame_layout)
DECLARE_LAYOUT(object_line, OBJECT_LINE_FIELDS);

#define OBJECT_SOURCE_LINE_FIELDS(F) \
	F(uleb, file, COUNT) \
	F(uleb, line, COUNT) \
	OBJECT_TEXT(F, text)
DECLARE_LAYOUT(object_source_line, OBJECT_SOURCE_LINE_FIELDS);

// Why some names (need 0) or code (need 1) could not be embedded, for a person.
#define OBJECT_SHORTFALL_FIELDS(F) \
	F(u8, need, COUNT) \
	OBJECT_TEXT(F, cause) \
	OBJECT_TEXT(F, remedy)
DECLARE_LAYOUT(object_shortfall, OBJECT_SHORTFALL_FIELDS);

// A function whose bytes are in the section's split_ streams.
#define OBJECT_EXTENT_FIELDS(F) \
	F(uleb, advance, HEX) \
	F(uleb, size, COUNT)
DECLARE_LAYOUT(object_extent, OBJECT_EXTENT_FIELDS);

#define OBJECT_STREAM(F, name) F(bytes, name, NONE, .optional = true, .prefix = 4)
#define OBJECT_LIST(F, name, item) F(list, name, ITEMS, .prefix = 4, .of = item##_layout)
#define OBJECT_SECTION_FIELDS(F) \
	F(group, heading, ITEMS, .prefix = 4, .of = object_heading_layout) \
	OBJECT_LIST(F, segments, object_segment) \
	OBJECT_LIST(F, symbols, object_function) \
	OBJECT_LIST(F, data_names, object_name) \
	OBJECT_LIST(F, code, object_bytes) \
	OBJECT_LIST(F, masks, object_name) \
	OBJECT_LIST(F, unwind_rows, object_bytes) \
	OBJECT_LIST(F, strings, object_string) \
	OBJECT_LIST(F, lines, object_line) \
	OBJECT_LIST(F, source_lines, object_source_line) \
	F(list, shortfalls, ITEMS, .optional = true, .prefix = 4, .of = object_shortfall_layout) \
	F(list, split_code, ITEMS, .optional = true, .prefix = 4, .of = object_extent_layout) \
	OBJECT_STREAM(F, split_rest) \
	OBJECT_STREAM(F, split_choices) \
	OBJECT_STREAM(F, split_near) \
	OBJECT_STREAM(F, split_far)
DECLARE_LAYOUT(object_section, OBJECT_SECTION_FIELDS);

// Decode only the heading of a section.
bool object_heading_decode(struct span section, struct object_heading *ret);
