// The containers and encodings that everything else stands on.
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
