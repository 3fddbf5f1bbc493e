// What kind of branch a sample from a hardware trace stands for.
#pragma once

#include "format/base/buffer.h"

// The bits have the values that they have in perf.
enum {
	KIND_BRANCH = 1 << 0,
	KIND_CALL = 1 << 1,
	KIND_RETURN = 1 << 2,
	KIND_CONDITIONAL = 1 << 3,
	KIND_SYSCALL = 1 << 4,
	KIND_ASYNC = 1 << 5,
	KIND_INTERRUPT = 1 << 6,
	KIND_ABORT = 1 << 7, // Of a transaction.
	KIND_TRACE_BEGIN = 1 << 8,
	KIND_TRACE_END = 1 << 9,
	KIND_IN_TRANSACTION = 1 << 10,
	KIND_VM_ENTRY = 1 << 11,
	KIND_VM_EXIT = 1 << 12,
};

enum {
	BRANCH_KIND_WIDTH = 21, // The most that the words take.
};

// Append perf's words for it, such as "jcc" or "tr end  syscall". Nothing for 0.
void branch_kind_words(struct buffer *out, uint16_t kind);
