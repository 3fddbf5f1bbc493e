// pdata's reading of .eh_frame against libdw's, over real C libraries.
#include "readers/dwarf/call_frames.h"
#include "readers/elf/file.h"
#include "readers/file.h"
#include "samples/unwind/expression.h"
#include "tests/unit/test.h"

#if HAVE_DW

#include <dwarf.h>
#include <elfutils/libdw.h>

static void check_rule(Dwarf_Frame *frame, const struct unwind_rule *rule)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	CHECK(dwarf_frame_register(frame, rule->target, room, &operations, &count) == 0);
	if (rule->kind == RULE_UNDEFINED) {
		CHECK_EQUAL(count, 0);
	} else if (rule->kind == RULE_AT_CFA) {
		CHECK(count && operations[0].atom == DW_OP_call_frame_cfa);
		CHECK_EQUAL(count == 2 ? operations[1].number : 0, rule->offset);
	} else if (rule->kind == RULE_IS_REGISTER) {
		CHECK_EQUAL(operations[0].number, rule->base);
	}
}

static void check_row(Dwarf_CFI *cfi, const struct call_frames *frames, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t count;
	if (dwarf_cfi_addrframe(cfi, address, &frame) || dwarf_frame_cfa(frame, &cfa, &count))
		return;
	struct unwind_row row;
	bool is_signal;
	CHECK(call_frames_row(frames, address, &row));
	CHECK_EQUAL(dwarf_frame_info(frame, NULL, NULL, &is_signal), row.return_register);
	CHECK_EQUAL(is_signal, row.flags & UNWIND_SIGNAL_FRAME);
	CHECK_EQUAL(cfa[0].atom == DW_OP_bregx, row.cfa.kind == RULE_IS_REGISTER);
	if (row.cfa.kind == RULE_IS_REGISTER) {
		CHECK_EQUAL(cfa[0].number, row.cfa.base);
		CHECK_EQUAL(cfa[0].number2, row.cfa.offset);
	}
	for (size_t i = 0; i < row.rule_count; i++)
		check_rule(frame, &row.rules[i]);
}

static void check_library(int fd, const char *path)
{
	AUTO(elf_guard) struct elf_file *file = NULL;
	CHECK_OK(elf_open(fd, path, &file));
	struct elf_section *section = elf_section_named(file, ".eh_frame");
	AUTO(call_frames_deinit)
	struct call_frames frames = {
		.address = section->address,
		.arch = file->arch,
		.order = file->order,
		.word_size = file->word_size,
	};
	CHECK_OK(elf_section_read(file, section, &frames.bytes));
	CHECK_OK(call_frames_index(&frames));
	CHECK(frames.entries.count > 1000);
	Dwarf_CFI *cfi = dwarf_getcfi_elf(file->elf);
	CHECK(cfi);
	uint64_t seed = 1;
	vector_for_each(entry, &frames.entries)
		for (int i = 0; i < 4; i++)
			check_row(cfi, &frames, entry->address + test_random(&seed) % entry->size);
	dwarf_cfi_end(cfi);
}

TEST(rows_agree_with_libdw)
{
	static const char *const paths[] = {
		"/lib/x86_64-linux-gnu/libc.so.6",
		"/usr/aarch64-linux-gnu/lib/libc.so.6",
		"/usr/i686-linux-gnu/lib/libc.so.6",
	};
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		int fd = -1;
		CHECK_OK(error_forgive(file_open_regular(paths[i], &fd, NULL)));
		if (fd >= 0)
			check_library(fd, paths[i]);
	}
}

#endif

// Register 7 is 0x1000, where two words are saved, and register 16 is 0x102b.
static bool evaluate(const char *code, size_t size, uint64_t *ret)
{
	static const uint8_t words[16] = {0x11, [8] = 0x22, 0x33};
	struct registers registers = {{[7] = 0x1000, [16] = 0x102b}, BIT(7) | BIT(16)};
	struct saved_stack stack = {span_of(words, sizeof(words)), 0x1000, 8};
	return expression_evaluate(span_of(code, size), &registers, &stack, NULL, ret);
}

#define CHECK_VALUE(code, expected) \
	do { \
		CHECK(evaluate(code, sizeof(code) - 1, &value)); \
		CHECK_EQUAL(value, expected); \
	} while (0)
#define CHECK_REFUSED(code) CHECK(!evaluate(code, sizeof(code) - 1, &value))

TEST(expressions_follow_the_standard)
{
	uint64_t value;
	// A PLT's: rsp + 8, and 8 more from the twelfth byte of an entry on.
	CHECK_VALUE("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22", 0x1010);
	CHECK_VALUE("\x77\x08\x06", 0x3322);		       // breg7 8, deref
	CHECK_VALUE("\x92\x07\x08\x94\x01\x23\x02", 0x24);     // bregx, deref_size 1, plus_uconst 2
	CHECK_VALUE("\x09\xf9\x32\x1b\x19", 3);		       // abs(-7 / 2)
	CHECK_VALUE("\x11\x70\x32\x26\x1f", 4);		       // -(-16 >> 2)
	CHECK_VALUE("\x31\x32\x34\x17\x1c\x1e", (uint64_t)-4); // 1 2 4 rot gives 4 * (1 - 2)
	CHECK_VALUE("\x35\x37\x16\x14\x13\x1d", 2);	       // 5 7 swap over drop mod
	CHECK_VALUE("\x35\x31\x28\x01\x00\x20\x12\x1e", 25);   // The branch skips `not`.
}

TEST(bad_expressions_are_refused)
{
	uint64_t value;
	CHECK_REFUSED("");
	CHECK_REFUSED("\x31\x22");	   // One operand too few.
	CHECK_REFUSED("\x31\x30\x1b");	   // 1 / 0
	CHECK_REFUSED("\x70\x00");	   // A register that was not saved.
	CHECK_REFUSED("\x77\x09\x06");	   // Past the saved stack.
	CHECK_REFUSED("\x2f\xfd\xff");	   // An endless loop.
	CHECK_REFUSED("\x31\x2f\xfc\xff"); // One that fills the stack.
	CHECK_REFUSED("\x31\x2f\x00\x80"); // A jump out of the code.
}
