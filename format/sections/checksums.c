#include "format/sections/checksums.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

DEFINE_LAYOUT(part_checksum, PART_CHECKSUM_FIELDS)
DEFINE_LAYOUT(checksums_section, CHECKSUMS_FIELDS)

struct pdata_error *checksums_encode(const struct part_checksum *parts, size_t count,
				     struct buffer *out)
{
	AUTO(buffer_deinit) struct buffer items = {0};
	for (size_t i = 0; i < count; i++)
		layout_encode(part_checksum_layout, NULL, &parts[i], &items);
	TRY(buffer_check(&items));
	struct checksums_section section = {.parts = list_of_buffer(&items, count)};
	layout_encode(checksums_section_layout, NULL, &section, out);
	return buffer_check(out);
}

struct checksum {
	XXH64_state_t state;
};

uint64_t checksum_of(struct span bytes)
{
	return bytes.data ? XXH64(bytes.data, bytes.size, 0) : XXH64("", 0, 0);
}

struct checksum *checksum_create(void)
{
	struct checksum *checksum = malloc(sizeof(*checksum));
	if (checksum)
		XXH64_reset(&checksum->state, 0);
	return checksum;
}

void checksum_add(struct checksum *checksum, struct span bytes)
{
	XXH64_update(&checksum->state, bytes.data, bytes.size);
}

uint64_t checksum_value(const struct checksum *checksum)
{
	return XXH64_digest(&checksum->state);
}

bool checksum_matches(struct span bytes, uint64_t stored)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	// A fuzzer cannot forge a checksum, and must reach the parsers behind it.
	return stored != 0;
#else
	return checksum_of(bytes) == stored;
#endif
}
