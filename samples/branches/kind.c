#include "samples/branches/kind.h"

// NULL if it has none.
static const char *name_of(unsigned kind)
{
	static const struct {
		uint16_t bits; // Besides KIND_BRANCH.
		const char *name;
	} names[] = {
		{0, "jmp"},
		{KIND_CONDITIONAL, "jcc"},
		{KIND_CALL, "call"},
		{KIND_RETURN, "return"},
		{KIND_CALL | KIND_SYSCALL, "syscall"},
		{KIND_RETURN | KIND_SYSCALL, "sysret"},
		{KIND_CALL | KIND_INTERRUPT, "int"},
		{KIND_CALL | KIND_INTERRUPT | KIND_ASYNC, "hw int"},
		{KIND_RETURN | KIND_INTERRUPT, "iret"},
		{KIND_ASYNC, "async"},
		{KIND_ABORT, "tx abrt"},
		{KIND_TRACE_BEGIN, "tr strt"},
		{KIND_TRACE_END, "tr end"},
		{KIND_CALL | KIND_VM_ENTRY, "vmentry"},
		{KIND_CALL | KIND_VM_EXIT, "vmexit"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (kind == (names[i].bits | KIND_BRANCH))
			return names[i].name;
	return NULL;
}

void branch_kind_words(struct buffer *out, uint16_t kind)
{
	static const char letters[] = "bcrosyiABExgh";
	unsigned edge = kind & KIND_TRACE_BEGIN ?: kind & KIND_TRACE_END;
	unsigned plain = kind & ~KIND_IN_TRANSACTION;
	size_t start = out->size;
	if (name_of(plain)) {
		buffer_put_string(out, name_of(plain));
	} else if (name_of(plain & ~edge)) {
		buffer_printf(out, "%-8s%s", name_of(KIND_BRANCH | edge), name_of(plain & ~edge));
	} else {
		for (size_t bit = 0; letters[bit]; bit++)
			if (kind & BIT(bit))
				buffer_put_byte(out, letters[bit]);
		return;
	}
	if (kind & KIND_IN_TRANSACTION)
		buffer_printf(out, "%*s", (int)(BRANCH_KIND_WIDTH - (out->size - start)), "(x)");
}
