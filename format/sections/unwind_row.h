// An unwind row: how to recover the caller's registers at one instruction. It is a row of DWARF's
// call frame table, with DWARF's register numbers, in a form that needs no other bytes:
//
//	u8 flags | uleb return register | rule for the CFA | (uleb register | rule)...
//
// A rule is a u8 kind and that kind's operands. The stack pointer becomes the CFA unless it has a
// rule, and any other register without a rule keeps its value.
#pragma once

#include "format/base/buffer.h"

enum {
	UNWIND_SIGNAL_FRAME = 1 << 0,  // The caller was interrupted: its ip is no return address.
	UNWIND_SIGNED_RETURN = 1 << 1, // The return address carries an arm64 authentication code.

	UNWIND_REGISTERS = 33, // Rules for higher numbers are skipped: no sample saves them.
};

enum unwind_rule_kind {
	RULE_UNDEFINED,	    // The value is lost. For the return register: there is no caller.
	RULE_AT_CFA,	    // sleb offset: it is stored at CFA + offset.
	RULE_IS_CFA,	    // sleb offset: it is CFA + offset.
	RULE_IS_REGISTER,   // uleb base, sleb offset: it is that register + offset.
	RULE_AT_EXPRESSION, // uleb size, bytes: it is stored where this DWARF expression says.
	RULE_IS_EXPRESSION, // uleb size, bytes: it is the value of this DWARF expression.
};

struct unwind_rule {
	enum unwind_rule_kind kind;
	uint8_t target; // The register that it recovers.
	uint8_t base;
	int64_t offset;
	struct span expression;
};

struct unwind_row {
	uint8_t flags;
	uint8_t return_register;
	uint8_t rule_count;
	struct unwind_rule cfa; // RULE_IS_REGISTER or RULE_IS_EXPRESSION.
	struct unwind_rule rules[UNWIND_REGISTERS];
};

// Expressions are views of `bytes`. False if they are not a row.
MUST_USE bool unwind_row_decode(struct span bytes, struct unwind_row *ret);
void unwind_row_encode(const struct unwind_row *row, struct buffer *out);
