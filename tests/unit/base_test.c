// The containers and encodings that everything else stands on.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/base/cursor.h"
#include "format/base/interner.h"
#include "format/base/table.h"
#include "format/text/json.h"
#include "format/text/text.h"
#include "tests/unit/test.h"

TEST(table_agrees_with_an_array)
{
	AUTO(table_deinit) struct table table = {0};
	uint64_t model[200] = {0}, seed = 1;
	for (uint64_t step = 1; step < 20000; step++) {
		uint64_t key = test_random(&seed) % ARRAY_SIZE(model);
		const struct table_slot *slot = table_find(&table, key);
		CHECK_EQUAL(slot ? slot->value : 0, model[key]);
		model[key] = test_random(&seed) % 3 ? step : 0;
		if (model[key])
			CHECK_OK(table_set(&table, key, step));
		else
			table_remove(&table, key);
	}
	table_for_each(slot, &table)
		model[slot->key] -= slot->value;
	for (size_t key = 0; key < ARRAY_SIZE(model); key++)
		CHECK_EQUAL(model[key], 0);
}

TEST(interner_numbers_keys_in_order)
{
	AUTO(interner_deinit) struct interner interner = {0};
	for (uint32_t i = 0, id; i < 3000; i++) {
		uint64_t key = i % 1000;
		CHECK_OK(interner_add(&interner, span_of(&key, sizeof(key)), &id));
		CHECK_EQUAL(id, key);
		CHECK_EQUAL(*(const uint64_t *)interner_key(&interner, id), key);
	}
}

// Keys whose plain hashes all end in 32 zeros, and keys that differ only in their highest bits.
TEST(table_scatters_keys_that_were_built_to_collide)
{
	const uint64_t inverse = UINT64_C(0xf1de83e19937733d); // Of hash_u64()'s multiplier.
	AUTO(table_deinit) struct table table = {0};
	for (uint64_t i = 1; i < 20000; i++) {
		uint64_t folded = (i << 32 | i) * inverse, key = folded ^ folded >> 32;
		CHECK_EQUAL((uint32_t)hash_u64(key), 0);
		CHECK_OK(table_set(&table, key, i));
		CHECK_OK(table_set(&table, i << 49, i));
	}
	size_t longest = 0;
	for (size_t i = 0, run = 0; i < table.capacity; i++) {
		run = table.slots[i].key ? run + 1 : 0;
		longest = MAX(longest, run);
	}
	CHECK(longest < 1000);
}

// Without a seed, XXH3 multiplies the second word of such a key by zero. Were they all to collide,
// this would take hours.
TEST(interner_takes_keys_that_were_built_to_collide)
{
	AUTO(interner_deinit) struct interner interner = {0};
	uint8_t key[32] = {0xb8, 0xfe, 0x6c, 0x39, 0x23, 0xa4, 0x4b, 0xbe};
	uint64_t plain = XXH3_64bits(key, sizeof(key));
	for (uint32_t i = 0, id; i < 1000000; i++) {
		memcpy(key + 8, &i, sizeof(i));
		CHECK_OK(interner_add(&interner, span_of(key, sizeof(key)), &id));
	}
	CHECK_EQUAL(XXH3_64bits(key, sizeof(key)), plain);
	CHECK_EQUAL(interner.keys.count, 1000000);
}

// The examples are those of the DWARF standard.
TEST(leb128)
{
	AUTO(buffer_deinit) struct buffer out = {0};
	buffer_put_uleb128(&out, 12857);
	buffer_put_sleb128(&out, -129);
	CHECK(span_is(buffer_span(&out), "\xb9\x64\xff\x7e"));
	buffer_put_sleb128(&out, INT64_MIN);
	struct cursor c = cursor_over(buffer_span(&out), ORDER_LITTLE);
	CHECK_EQUAL(cursor_uleb128(&c), 12857);
	CHECK_EQUAL(cursor_sleb128(&c), -129);
	CHECK_EQUAL(cursor_sleb128(&c), INT64_MIN);
	CHECK(!c.overrun && !cursor_u8(&c) && c.overrun);
}

TEST(cursor_refuses_a_count_that_overflows)
{
	struct cursor c = cursor_over(span_of_string("0123456789"), ORDER_LITTLE);
	CHECK(!cursor_take(&c, BIT(61) + 1, 8) && !cursor_take(&c, 1, 1));
}

TEST(text_stays_text)
{
	AUTO(buffer_deinit) struct buffer out = {0};
	text_safe_string(&out, "a\033[2J\xc2\x9b\xff\xc3\xa9");
	CHECK_STRING(buffer_string(&out), "a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9");
	out.size = 0;
	text_fitted(&out, span_of_string("std::vector<int>::push_back"), 15, true);
	CHECK_STRING(buffer_string(&out), "std::vec...back");
	out.size = 0;
	json_string(&(struct json){&out}, "k", "</script>\"\n\xed\xa0\x80<b>");
	CHECK_STRING(buffer_string(&out),
		     "\"k\":\"\\u003c/script>\\\"\\n\\ufffd\\ufffd\\ufffd<b>\"");
}
