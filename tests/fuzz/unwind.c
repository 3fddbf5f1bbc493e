// The input is a byte of choices, then a stack, and then either one row or a whole .eh_frame.
#include "samples/unwind/unwind.h"
#include "readers/dwarf/call_frames.h"
#include "tests/fuzz/object_questions.h"

enum {
	STACK_ADDRESS = 0x100,
	STACK_SIZE = 64,
	REGISTER_COUNT = 33,
};

struct rows {
	struct call_frames frames;
	struct buffer row;
};

static struct span row_at(void *state, uint64_t address)
{
	struct rows *rows = state;
	struct unwind_row row;
	if (!rows->frames.entries.count)
		return address % 4 ? rows->frames.bytes : span_of(NULL, 0);
	rows->row.size = 0;
	if (call_frames_row(&rows->frames, address, &row))
		unwind_row_encode(&row, &rows->row);
	return buffer_span(&rows->row);
}

static struct object *locate(void *object, uint64_t ip, uint64_t *offset)
{
	*offset = ip;
	return ip >> 40 ? NULL : object;
}

static void unwind(enum arch arch, struct object *object, struct span stack)
{
	uint64_t registers[1 + REGISTER_COUNT] = {REGISTERS_64};
	for (size_t i = 1; i < ARRAY_SIZE(registers); i++)
		registers[i] = STACK_ADDRESS + (i == 7 || i == 30 ? 16 : 0); // The frame pointers.
	struct attr attr = {.sample_regs_user = BIT(REGISTER_COUNT) - 1};
	struct sample sample = {
		.regs_user = {span_of(registers, sizeof(registers)), 1, ORDER_HOST},
		.stack_user = stack,
		.stack_user_used = stack.size,
	};
	struct unwind_request request = {&attr, &sample, 256, locate, object};
	AUTO(unwinder_guard) struct unwinder *unwinder = NULL;
	struct unwound_stack unwound;
	must(unwinder_create(arch, &unwinder));
	must(unwinder_run(unwinder, &request, &unwound));
	if (!unwound.depth)
		abort();
}

FUZZ(input)
{
	static const enum arch architectures[] = {ARCH_X86_64, ARCH_I386, ARCH_ARM64, ARCH_ARM,
						  ARCH_RISCV64};
	static const struct object_source source = {.unwind_row = row_at};
	struct cursor c = cursor_over(input, ORDER_LITTLE);
	uint8_t choices = cursor_u8(&c);
	enum arch arch = architectures[choices % ARRAY_SIZE(architectures)];
	struct span stack = cursor_span(&c, STACK_SIZE);
	struct rows rows = {{cursor_rest(&c), .is_debug_frame = choices & 0x80, .arch = arch,
			     .word_size = arch_word_size(arch)}};
	must(call_frames_index(&rows.frames));

	AUTO(fuzzed_object_deinit) struct fuzzed_object fuzzed;
	fuzzed_object_init(&fuzzed, (struct object_identity){OBJECT_JIT});
	must(object_add_source(fuzzed.object, &source, &rows));
	unwind(arch, fuzzed.object, stack);
	call_frames_deinit(&rows.frames);
	buffer_deinit(&rows.row);
	return NULL;
}
