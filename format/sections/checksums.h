// The CHECKSUMS section. With the checksums in the tail's directory, it covers every byte of a
// file.
#pragma once

#include "format/layout.h"

enum file_part {
	PART_HEADER = 1,
	PART_ATTRS, // With the events' ids.
	PART_RECORDS,
	PART_FEATURE_TABLE,
	PART_FEATURE, // Of BPF_BTF, what comes before the tail.
};

#define PART_CHECKSUM_FIELDS(F) \
	F(u32, part, COUNT) \
	F(u32, feature, COUNT) \
	F(u64, offset, COUNT) \
	F(u64, size, COUNT) \
	F(u64, checksum, HEX)
DECLARE_LAYOUT(part_checksum, PART_CHECKSUM_FIELDS);

#define CHECKSUMS_FIELDS(F) F(list, parts, ITEMS, .prefix = 4, .of = part_checksum_layout)
DECLARE_LAYOUT(checksums_section, CHECKSUMS_FIELDS);

// Append the section's bytes.
MUST_USE struct pdata_error *checksums_encode(const struct part_checksum *parts, size_t count,
					      struct buffer *out);

// Every checksum is XXH64 with seed 0.
uint64_t checksum_of(struct span bytes);
bool checksum_matches(struct span bytes, uint64_t stored);

// The same over bytes that come in pieces. NULL when memory runs out; release with free().
struct checksum *checksum_create(void);
void checksum_add(struct checksum *checksum, struct span bytes);
uint64_t checksum_value(const struct checksum *checksum);
