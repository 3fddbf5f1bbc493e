// GNU build ids: reading them, and comparing them with what a recording kept of them.
#pragma once

#include "format/base/bytes.h"

enum {
	BUILD_ID_CAPACITY = 64,	     // A longer id is cut.
	BUILD_ID_RECORDED_SIZE = 20, // All that perf.data has room for.
};

struct build_id {
	uint8_t bytes[BUILD_ID_CAPACITY];
	size_t size; // 0 if there is none.
};

static inline struct span build_id_span(const struct build_id *id)
{
	return span_of(id->bytes, id->size);
}

// From a run of ELF notes, such as a note section or the kernel's own notes.
struct build_id build_id_of_notes(struct span notes, enum byte_order order);
// From an ELF file, of which only the headers and notes are read. The descriptor stays open.
struct build_id build_id_of_file(int fd);
struct build_id build_id_of_image(struct span image);
struct Elf;
struct build_id build_id_of_elf(struct Elf *elf);

// As a recording may hold it: cut or padded with zeros to 20 bytes. No id stays none.
struct build_id build_id_as_recorded(struct span id);
// Whether a recorded id, in either form, is `actual`.
bool build_id_matches(struct span recorded, struct span actual);

struct build_id_text {
	char hex[2 * BUILD_ID_CAPACITY + 1];
};

struct build_id_text build_id_text(struct span id);
