// The expected texts are in the notation of the kernel's verifier log.
#include "samples/disasm/bytecode.h"
#include "tests/unit/test.h"

static void check(enum byte_order order, const char *bytes, size_t size, const char *expected)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	struct cursor c = cursor_over(span_of(bytes, size), order);
	struct bytecode instruction;
	CHECK(bytecode_next(&c, &instruction));
	CHECK_EQUAL(cursor_left(&c), 0);
	bytecode_print(&text, &instruction, NULL);
	CHECK_STRING(buffer_string(&text), expected);
}

#define LITTLE(bytes, expected) check(ORDER_LITTLE, bytes, sizeof(bytes) - 1, expected)
#define BIG(bytes, expected) check(ORDER_BIG, bytes, sizeof(bytes) - 1, expected)

TEST(bytecode_of_version_4)
{
	LITTLE("\x3f\x21\x01\0\0\0\0\0", "r1 s/= r2");
	LITTLE("\x94\x01\x01\0\xfd\xff\xff\xff", "w1 s%= -3");
	LITTLE("\xbf\x21\x10\0\0\0\0\0", "r1 = (s16)r2");
	LITTLE("\x91\x21\xfc\xff\0\0\0\0", "r1 = *(s8 *)(r2 -4)");
	LITTLE("\xd7\x03\0\0\x20\0\0\0", "r3 = bswap32 r3");
	LITTLE("\x06\0\0\0\0\0\x01\0", "gotol pc+65536");
	LITTLE("\x0d\x03\0\0\0\0\0\0", "gotox r3");
	LITTLE("\xe5\0\x03\0\0\0\0\0", "may_goto pc+3");
	LITTLE("\xce\x21\xfe\xff\0\0\0\0", "if w1 s< w2 goto pc-2");
}

TEST(bytecode_atomics)
{
	LITTLE("\xdb\x21\0\0\xf1\0\0\0", "r0 = atomic64_cmpxchg((u64 *)(r1 +0), r0, r2)");
	LITTLE("\xc3\x21\x08\0\xe1\0\0\0", "r2 = atomic_xchg((u32 *)(r1 +8), r2)");
	LITTLE("\xdb\x21\0\0\x41\0\0\0", "r2 = atomic64_fetch_or((u64 *)(r1 +0), r2)");
	LITTLE("\xc3\x21\0\0\xa0\0\0\0", "lock *(u32 *)(r1 +0) ^= r2");
	LITTLE("\xdb\x21\0\0\x77\x77\0\0", ".byte 0xdb,0x21,0x00,0x00,0x77,0x77,0x00,0x00");
}

TEST(bytecode_in_both_byte_orders)
{
	BIG("\x63\xa6\xff\xf8\0\0\0\0", "*(u32 *)(r10 -8) = r6");
	BIG("\x18\x12\0\0\0\0\0\x07\0\0\0\0\0\0\0\x10", "r1 = map[id:7][0]+16");
	LITTLE("\x18\x01\0\0\x02\0\0\0\0\0\0\0\x01\0\0\0", "r1 = 0x100000002");
}

TEST(bytecode_cut_short)
{
	struct cursor c = cursor_over(span_of("\x18\x01\0\0\0\0\0\0", 8), ORDER_LITTLE);
	struct bytecode instruction;
	CHECK(!bytecode_next(&c, &instruction));
}
