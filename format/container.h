// The frame of a perf.data file.
#pragma once

#include "format/layout.h"

#define FILE_MAGIC UINT64_C(0x32454c4946524550) // "PERFILE2" when little-endian.
#define FILE_OLD_MAGIC "PERFFILE"		// The same bytes in either order.

enum {
	PIPE_HEADER_SIZE = 16, // Only the magic and the size.
	FILE_HEADER_SIZE = 104,
	FILE_HEADER_SIZE_WITHOUT_FEATURES = 72,
	EXTENT_SIZE = 16,
	OLD_EVENT_TYPE_SIZE = 72,
};

// attr_stride is the size of an attr and of the extent of its ids, which follows it.
#define FILE_HEADER_FIELDS(F) \
	F(u64, magic, HEX) \
	F(u64, size, COUNT) \
	F(u64, attr_stride, COUNT, .optional = true) \
	F(u64, attrs_offset, COUNT, .optional = true) \
	F(u64, attrs_size, COUNT, .optional = true) \
	F(u64, data_offset, COUNT, .optional = true) \
	F(u64, data_size, COUNT, .optional = true) \
	F(u64, event_types_offset, COUNT, .optional = true) \
	F(u64, event_types_size, COUNT, .optional = true) \
	F(list, feature_bits, ITEMS, .optional = true, .count = 4, .of = item_hex_layout)
DECLARE_LAYOUT(file_header, FILE_HEADER_FIELDS);

// The feature table, right after the data, has one of these for each bit that is set.
#define EXTENT_FIELDS(F) \
	F(u64, offset, COUNT) \
	F(u64, size, COUNT)
DECLARE_LAYOUT(extent, EXTENT_FIELDS);
