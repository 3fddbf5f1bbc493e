// The files that -gsplit-dwarf leaves beside a program: a .dwo for each unit, or one .dwp that
// packs them all. libdw reads no package before 0.191, and would open any path that a program
// holds.
#pragma once

#include "readers/elf/file.h"

// Fill in the first three members, and leave the rest zero.
struct split_files {
	const char *debug_path;	 // Of the file with the skeleton units.
	const char *binary_path; // As it was recorded.
	const char *symfs;	 // Or NULL.

	struct elf_file *package;
};

void split_files_deinit(struct split_files *files);

enum split_section {
	SPLIT_INFO,
	SPLIT_ABBREV,
	SPLIT_STRING_OFFSETS,
	SPLIT_RANGE_LISTS,
	SPLIT_STRINGS,
	SPLIT_SECTIONS,
};

extern const char *const split_section_names[SPLIT_SECTIONS];

// One unit's part of each section. Those that are not `copies` last as long as the split_files.
struct split_sections {
	struct span bytes[SPLIT_SECTIONS];
	struct buffer copies[SPLIT_SECTIONS];
};

void split_sections_deinit(struct split_sections *sections);

// *ret stays empty if there is no package with this unit.
MUST_USE struct pdata_error *split_files_read_packed(struct split_files *files, uint64_t id,
						     struct split_sections *ret);

enum {
	SPLIT_PLACES = 6,
};

// Read the .dwo that a skeleton names from one of the places where it may be. The caller must check
// that it has the skeleton's id. *ret stays empty if there is none. `folder` may be NULL.
MUST_USE struct pdata_error *split_files_read_single(const struct split_files *files,
						     unsigned place, const char *folder,
						     const char *name, struct split_sections *ret);
