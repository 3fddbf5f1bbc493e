#include "format/sections/unwind_row.h"

#include "format/base/cursor.h"

static bool decode_rule(struct cursor *c, struct unwind_rule *ret)
{
	*ret = (struct unwind_rule){.kind = cursor_u8(c)};
	switch (ret->kind) {
	case RULE_UNDEFINED:
		break;
	case RULE_AT_CFA:
	case RULE_IS_CFA:
		ret->offset = cursor_sleb128(c);
		break;
	case RULE_IS_REGISTER: {
		uint64_t base = cursor_uleb128(c);
		ret->offset = cursor_sleb128(c);
		if (base < UNWIND_REGISTERS)
			ret->base = base;
		else
			ret->kind = RULE_UNDEFINED;
		break;
	}
	case RULE_AT_EXPRESSION:
	case RULE_IS_EXPRESSION:
		ret->expression = cursor_span(c, cursor_uleb128(c));
		break;
	default:
		return false;
	}
	return !c->overrun;
}

bool unwind_row_decode(struct span bytes, struct unwind_row *ret)
{
	struct cursor c = cursor_over(bytes, ORDER_LITTLE);
	ret->flags = cursor_u8(&c);
	uint64_t return_register = cursor_uleb128(&c);
	if (return_register >= UNWIND_REGISTERS || !decode_rule(&c, &ret->cfa) ||
	    (ret->cfa.kind != RULE_IS_REGISTER && ret->cfa.kind != RULE_IS_EXPRESSION))
		return false;
	ret->return_register = return_register;
	ret->rule_count = 0;
	while (cursor_left(&c)) {
		uint64_t target = cursor_uleb128(&c);
		struct unwind_rule rule;
		if (!decode_rule(&c, &rule))
			return false;
		if (target >= UNWIND_REGISTERS)
			continue;
		if (ret->rule_count == UNWIND_REGISTERS)
			return false;
		rule.target = target;
		ret->rules[ret->rule_count++] = rule;
	}
	return true;
}

static void encode_rule(const struct unwind_rule *rule, struct buffer *out)
{
	buffer_put_byte(out, rule->kind);
	switch (rule->kind) {
	case RULE_UNDEFINED:
		break;
	case RULE_IS_REGISTER:
		buffer_put_uleb128(out, rule->base);
		buffer_put_sleb128(out, rule->offset);
		break;
	case RULE_AT_CFA:
	case RULE_IS_CFA:
		buffer_put_sleb128(out, rule->offset);
		break;
	case RULE_AT_EXPRESSION:
	case RULE_IS_EXPRESSION:
		buffer_put_uleb128(out, rule->expression.size);
		buffer_put_span(out, rule->expression);
		break;
	}
}

void unwind_row_encode(const struct unwind_row *row, struct buffer *out)
{
	buffer_put_byte(out, row->flags);
	buffer_put_uleb128(out, row->return_register);
	encode_rule(&row->cfa, out);
	for (size_t i = 0; i < row->rule_count; i++) {
		buffer_put_uleb128(out, row->rules[i].target);
		encode_rule(&row->rules[i], out);
	}
}
