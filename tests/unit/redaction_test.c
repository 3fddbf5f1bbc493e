#include "samples/embed/code_split.h"
#include "samples/redact/aliases.h"
#include "samples/redact/mask.h"
#include "tests/unit/test.h"

#define CODE_AT UINT64_C(0xffffffffc0001000)
#define LOW UINT64_C(0x20000000)
#define HIGH UINT64_C(0x200000000000)
#define BYTES(literal) span_of((literal), sizeof(literal) - 1)

static bool masks_at(uint64_t address, enum arch arch, struct span before, struct span after)
{
	AUTO(relocation_deinit) struct relocation space = {0};
	CHECK_OK(relocation_add(&space, address, 0x1000));
	CHECK_OK(relocation_lay_out(&space, LOW, HIGH));
	uint8_t masked[64];
	struct code code = {.arch = arch, .address = address, .bytes = before};
	CHECK_OK(mask_code(&(struct masker){&space, .in_kernel = address >> 63}, code, masked));
	return span_equal(span_of(masked, before.size), after);
}

static bool masks_to(enum arch arch, struct span before, struct span after)
{
	return masks_at(CODE_AT, arch, before, after);
}

TEST(x86_masks_both_addresses_of_one_instruction)
{
	// movq $0xffffffff81234567, -0x3f000000(%rip)
	CHECK(masks_to(ARCH_X86_64, BYTES("\x48\xc7\x05\x00\x00\x00\xc1\x67\x45\x23\x81"),
		       BYTES("\x48\xc7\x05\0\0\0\0\0\0\0\0")));
}

TEST(x86_keeps_small_numbers_and_distances_within_a_run)
{
	// mov $0x1234, %eax; call .+0x105; and a call out of the run
	CHECK(masks_to(ARCH_X86_64, BYTES("\xb8\x34\x12\0\0\xe8\0\x01\0\0\xe8\0\x20\0\0"),
		       BYTES("\xb8\x34\x12\0\0\xe8\0\x01\0\0\xe8\0\0\0\0")));
}

TEST(x86_blanks_a_jump_table)
{
	// ret, and an address 0x90 further on, which decodes as six instructions
	CHECK(masks_at(0x7f9050001000, ARCH_X86_64, BYTES("\xc3\x90\x10\x00\x50\x90\x7f\x00\x00"),
		       BYTES("\xc3\x90\x66\x90\x90\x90\x66\x90\x90")));
}

TEST(x86_blanks_a_jump_table_that_is_partly_taken_for_an_operand)
{
	// ret, and an address that decodes as mov $0x7f905010, %eax and two more instructions
	CHECK(masks_at(0x7f90501000, ARCH_X86_64, BYTES("\xc3\xb8\x10\x50\x90\x7f\x00\x00\x00\x00"),
		       BYTES("\xc3\x66\x66\x66\x66\x90\x66\x90\x66\x90")));
}

TEST(x86_keeps_an_instruction_whose_operand_is_a_pointer)
{
	// movabs $0x7f9050001090, %rax; ret
	CHECK(masks_at(0x7f9050001000, ARCH_X86_64,
		       BYTES("\x48\xb8\x90\x10\x00\x50\x90\x7f\x00\x00\xc3"),
		       BYTES("\x48\xb8\0\0\0\0\0\0\0\0\xc3")));
}

TEST(i386_blanks_a_jump_table)
{
	// ret, and an address that decodes as four instructions
	CHECK(masks_at(0x57565000, ARCH_I386, BYTES("\xc3\x53\x50\x56\x57"),
		       BYTES("\xc3\x90\x90\x90\x90")));
}

TEST(arm64_blanks_a_pointer_to_data)
{
	// ret, and the address 0xaaaa80123450
	CHECK(masks_at(0xffff90001000, ARCH_ARM64,
		       BYTES("\xc0\x03\x5f\xd6\x50\x34\x12\x80\xaa\xaa\0\0"),
		       BYTES("\xc0\x03\x5f\xd6\0\0\0\0\0\0\0\0")));
}

TEST(x86_kernel_code_is_masked_alike_wherever_the_kernel_was)
{
	// add $0x100, %eax; mov $-1, %eax. The last 8 bytes spell 0xffffffffb8000001.
	struct span code = BYTES("\x05\x00\x01\x00\x00\xb8\xff\xff\xff\xff");
	for (uint64_t base = 0xffffffff81000000; base < 0xffffffffc0000000; base += MIB(2))
		CHECK(masks_at(base, ARCH_X86_64, code, code));
}

TEST(arm64_masks_an_address_built_in_a_register)
{
	// mov w0, #7; movn x10, #0x100; movk x10, #0x180, lsl #16; blr x10
	CHECK(masks_to(ARCH_ARM64,
		       BYTES("\xe0\x00\x80\x52\x0a\x20\x80\x92\x0a\x30\xa0\xf2\x40\x01\x3f\xd6"),
		       BYTES("\xe0\x00\x80\x52\x0a\x00\x80\x92\x0a\x00\xa0\xf2\x40\x01\x3f\xd6")));
}

TEST(arm64_blanks_a_kernel_address_among_the_instructions)
{
	// ret, and the address 0xffff800080123450
	CHECK(masks_to(ARCH_ARM64, BYTES("\xc0\x03\x5f\xd6\x50\x34\x12\x80\x00\x80\xff\xff"),
		       BYTES("\xc0\x03\x5f\xd6\0\0\0\0\0\0\0\0")));
}

TEST(runs_move_in_order_of_appearance_and_overlapping_ones_together)
{
	AUTO(relocation_deinit) struct relocation space = {0};
	CHECK_OK(relocation_add(&space, 0x7f0000005000, 0x2000));
	CHECK_OK(relocation_add(&space, 0x550000001000, 0x1000));
	CHECK_OK(relocation_add(&space, 0x7f0000006000, 0x2000));
	CHECK_OK(relocation_add(&space, 0x400000, 0x1000));
	CHECK_OK(relocation_lay_out(&space, LOW, HIGH));
	CHECK_EQUAL(relocation_move(&space, 0x7f0000007123), HIGH + 0x2123);
	CHECK_EQUAL(relocation_move(&space, 0x550000001123), HIGH + 0x20123);
	CHECK_EQUAL(relocation_move(&space, 0x400123), LOW + 0x123);
	CHECK_EQUAL(relocation_move(&space, 0x7f0000008000), 0);
}

static const char *alias(struct span (*alias_of)(struct aliases *, struct span),
			 struct aliases *aliases, const char *text)
{
	return (const char *)alias_of(aliases, span_of_string(text)).data;
}

TEST(only_the_systems_folders_stay)
{
	AUTO(aliases_deinit) struct aliases kept = {0};
	CHECK_STRING(alias(alias_of_path, &kept, "/usr/lib/libc.so"), "/usr/lib/libc.so");
	CHECK_STRING(alias(alias_of_path, &kept, "/home/ann/a"), "/redacted/1/a");
	CHECK_STRING(alias(alias_of_path, &kept, "/usr/lib/../../home/ann/a"), "/redacted/2/a");
	CHECK_STRING(alias(alias_of_path, &kept, "../ann/a.c"), "/redacted/3/a.c");
	CHECK_STRING(alias(alias_of_symbol, &kept, "py::f:/home/ann/a.py"),
		     "py::f:/redacted/1/a.py");
	CHECK_STRING(alias(alias_of_symbol, &kept, "f@/home/ann/a.rb:3"), "f@/redacted/1/a.rb:3");
	CHECK_STRING(alias(alias_of_symbol, &kept, "JIT$/home/ann/a.php"), "JIT$/redacted/1/a.php");
	CHECK_STRING(alias(alias_of_symbol, &kept, "py::f:./ann/a.py"), "py::f:./redacted/4/a.py");
	CHECK_STRING(alias(alias_of_symbol, &kept, "Ljava/util/Map;get"), "Ljava/util/Map;get");
}

TEST(split_code_is_joined_whatever_the_bytes)
{
	static const uint8_t opcodes[] = {0xe8, 0xe9, 0x0f, 0x84, 0x8b, 0x05, 0x00, 0xff};
	uint64_t state = 1;
	uint8_t code[4096], copy[sizeof(code)];
	for (size_t i = 0; i < sizeof(code); i++)
		code[i] = opcodes[test_random(&state) % sizeof(opcodes)];
	struct buffer streams[SPLIT_STREAMS] = {0};
	struct cursor cursors[SPLIT_STREAMS];
	code_split(span_of(code, sizeof(code)), CODE_AT, streams);
	for (int i = 0; i < SPLIT_STREAMS; i++)
		cursors[i] = cursor_over(buffer_span(&streams[i]), ORDER_LITTLE);
	CHECK(streams[SPLIT_FAR].size > 0);
	CHECK(code_join(cursors, CODE_AT, copy, sizeof(copy)));
	CHECK(memcmp(code, copy, sizeof(code)) == 0);
	CHECK(!code_join(cursors, CODE_AT, copy, 1));
	for (int i = 0; i < SPLIT_STREAMS; i++)
		buffer_deinit(&streams[i]);
}

TEST(code_that_the_first_release_filtered_is_restored)
{
	// A nop and a call to 0x1016, at 0x1000.
	uint8_t code[] = {0x90, 0xe8, 0x00, 0x00, 0x10, 0x16, 0xc3};
	code_unfilter(code, sizeof(code), 0x1000);
	CHECK(memcmp(code, "\x90\xe8\x10\0\0\0\xc3", sizeof(code)) == 0);
}
