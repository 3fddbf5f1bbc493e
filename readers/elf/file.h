// An ELF file of any class and byte order. It is read piece by piece as asked, and never mapped,
// so one that shrinks gives an error and not SIGBUS. One thread at a time may use it.
#pragma once

#include <gelf.h>

#include "format/arch.h"
#include "format/base/arena.h"
#include "format/base/buffer.h"
#include "format/base/vector.h"
#include "readers/elf/build_id.h"
#include "readers/symbols/symbol.h"

#define LIMIT_ELF_INFLATED_SIZE MIB(2047) // Of one compressed section, or of a compressed file.

struct elf_section {
	const char *name;
	uint32_t type, link, info;
	uint64_t flags, address, offset, size, alignment, entry_size;
	bool is_placed; // It has an address; of a kernel module, only the resident code does.
	bool is_loaded;
	struct buffer bytes;
};

struct elf_file {
	const char *path;
	Elf *elf;
	int fd;		     // -1 for an image.
	struct buffer image; // Of a file that is held in memory.
	uint64_t size;

	enum byte_order order;
	unsigned word_size, type, machine;
	enum arch arch;
	struct build_id build_id;
	VECTOR(struct elf_section) sections; // By index.
	VECTOR(struct segment) segments;     // For a debug file, those of the file that it is for.
	bool has_code;			     // False for a debug file.
	bool has_made_up_sections; // Its own are gone, so its symbols' indexes mean nothing.
	struct arena arena;
};

// Takes the descriptor, even on failure. A file compressed as a whole, as modules are, is inflated.
// One that is not ELF at all is an ERROR_UNSUPPORTED.
MUST_USE struct pdata_error *elf_open(int fd, const char *path, struct elf_file **ret);
// Copies the image, which may be compressed too.
MUST_USE struct pdata_error *elf_open_image(struct span image, const char *name,
					    struct elf_file **ret);
void elf_close(struct elf_file *file);
DEFINE_GUARD(elf_guard, struct elf_file, elf_close)

// These find only sections that have bytes in this file.
struct elf_section *elf_section_named(const struct elf_file *file, const char *name);
struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type);
struct elf_section *elf_section_at(const struct elf_file *file, size_t index);

// A section's bytes, decompressed and followed by a NUL. They are kept until the file is closed.
// A NULL section is empty.
MUST_USE struct pdata_error *elf_section_read(struct elf_file *file, struct elf_section *section,
					      struct span *ret);

// Append up to `most` bytes from an offset in a section; none if it is compressed or NULL.
MUST_USE struct pdata_error *elf_section_peek(const struct elf_file *file,
					      const struct elf_section *section, uint64_t offset,
					      size_t most, struct buffer *out);

// The bytes at an address, kept likewise; empty unless the file has them all.
MUST_USE struct pdata_error *elf_read_memory(struct elf_file *file, uint64_t address, uint64_t size,
					     struct span *ret);

// The CRC-32 of the whole file, as .gnu_debuglink has it.
MUST_USE struct pdata_error *elf_checksum(struct elf_file *file, uint32_t *ret);
