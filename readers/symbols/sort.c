#include "readers/symbols/sort.h"

#include "format/base/bytes.h"
#include "format/base/memory.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
};

struct key {
	uint64_t address;
	size_t index;
};

static uint64_t address_of(const uint8_t *items, size_t width, size_t index)
{
	return load_u64(items + index * width, ORDER_HOST);
}

static bool is_sorted(const uint8_t *items, size_t count, size_t width)
{
	for (size_t i = 1; i < count; i++)
		if (address_of(items, width, i - 1) > address_of(items, width, i))
			return false;
	return true;
}

static void distribute(const struct key *from, struct key *to, size_t count, unsigned shift)
{
	size_t starts[DIGITS + 1] = {0};
	for (size_t i = 0; i < count; i++)
		starts[(from[i].address >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].address >> shift) % DIGITS]++] = from[i];
}

struct pdata_error *sort_by_address(void **items, size_t count, size_t *capacity, size_t width)
{
	const uint8_t *unsorted = *items;
	if (count < 2 || is_sorted(unsorted, count, width))
		return NULL;
	AUTO_FREE struct key *keys = memory_resize(NULL, count, 2 * sizeof(*keys));
	AUTO_FREE uint8_t *sorted = memory_resize(NULL, count, width);
	if (!keys || !sorted)
		return error_no_memory();

	struct key *from = keys, *to = keys + count;
	uint64_t varying = 0;
	for (size_t i = 0; i < count; i++) {
		from[i] = (struct key){address_of(unsorted, width, i), i};
		varying |= from[i].address ^ from[0].address;
	}
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((varying >> shift) % DIGITS == 0)
			continue;
		distribute(from, to, count, shift);
		struct key *spare = from;
		from = to;
		to = spare;
	}
	for (size_t i = 0; i < count; i++)
		memcpy(sorted + i * width, unsorted + from[i].index * width, width);
	free(*items);
	*items = HAND_OVER(sorted);
	*capacity = count;
	return NULL;
}
