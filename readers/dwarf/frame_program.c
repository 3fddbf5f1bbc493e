// Runs an entry's call frame instructions up to an address, which gives the row there.
#include "readers/dwarf/call_frames.h"
#include "readers/dwarf/constants.h"

enum {
	LIMIT_REMEMBERED_ROWS = 8,
};

struct rule_set {
	struct unwind_rule cfa, rules[UNWIND_REGISTERS];
	uint64_t ruled; // The registers that have a rule.
	bool is_signed;
};

struct machine {
	const struct call_frames *frames;
	const struct frame_description *description;
	uint64_t location;
	struct rule_set now, initial, remembered[LIMIT_REMEMBERED_ROWS];
	size_t depth;
};

static void set_rule(struct machine *machine, uint64_t target, struct unwind_rule rule)
{
	if (target >= UNWIND_REGISTERS)
		return;
	rule.target = target;
	machine->now.rules[target] = rule;
	machine->now.ruled |= BIT(target);
}

static void clear_rule(struct machine *machine, uint64_t target)
{
	if (target < UNWIND_REGISTERS)
		machine->now.ruled &= ~BIT(target);
}

static void restore_rule(struct machine *machine, uint64_t target)
{
	if (target < UNWIND_REGISTERS && machine->initial.ruled & BIT(target))
		set_rule(machine, target, machine->initial.rules[target]);
	else
		clear_rule(machine, target);
}

static int64_t scale(const struct machine *machine, uint64_t factored)
{
	return (int64_t)(factored * (uint64_t)machine->description->data_factor);
}

static struct unwind_rule offset_rule(const struct machine *machine, enum unwind_rule_kind kind,
				      uint64_t factored)
{
	return (struct unwind_rule){.kind = kind, .offset = scale(machine, factored)};
}

static struct unwind_rule register_rule(uint64_t base, int64_t offset)
{
	if (base >= UNWIND_REGISTERS)
		return (struct unwind_rule){.kind = RULE_UNDEFINED, .offset = offset};
	return (struct unwind_rule){.kind = RULE_IS_REGISTER, .base = base, .offset = offset};
}

static struct unwind_rule expression_rule(enum unwind_rule_kind kind, struct cursor *c)
{
	return (struct unwind_rule){.kind = kind, .expression = cursor_span(c, cursor_uleb128(c))};
}

// The instructions whose first operand is a register.
static bool run_register_instruction(struct machine *machine, uint8_t code, struct cursor *c)
{
	uint64_t target = cursor_uleb128(c);
	struct unwind_rule *cfa = &machine->now.cfa;
	switch (code) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		set_rule(machine, target,
			 offset_rule(machine, RULE_AT_CFA,
				     cursor_leb128(c, code == CFA_OFFSET_EXTENDED_SF)));
		return true;
	case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
		set_rule(machine, target, offset_rule(machine, RULE_AT_CFA, -cursor_uleb128(c)));
		return true;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		set_rule(machine, target,
			 offset_rule(machine, RULE_IS_CFA,
				     cursor_leb128(c, code == CFA_VAL_OFFSET_SF)));
		return true;
	case CFA_REGISTER:
		set_rule(machine, target, register_rule(cursor_uleb128(c), 0));
		return true;
	case CFA_EXPRESSION:
		set_rule(machine, target, expression_rule(RULE_AT_EXPRESSION, c));
		return true;
	case CFA_VAL_EXPRESSION:
		set_rule(machine, target, expression_rule(RULE_IS_EXPRESSION, c));
		return true;
	case CFA_UNDEFINED:
		set_rule(machine, target, (struct unwind_rule){.kind = RULE_UNDEFINED});
		return true;
	case CFA_SAME_VALUE:
		clear_rule(machine, target);
		return true;
	case CFA_RESTORE_EXTENDED:
		restore_rule(machine, target);
		return true;
	case CFA_DEF_CFA:
		*cfa = register_rule(target, (int64_t)cursor_uleb128(c));
		return true;
	case CFA_DEF_CFA_SF:
		*cfa = register_rule(target, scale(machine, cursor_sleb128(c)));
		return true;
	case CFA_DEF_CFA_REGISTER:
		*cfa = register_rule(target, cfa->offset);
		return true;
	default:
		return false;
	}
}

static void advance(struct machine *machine, uint64_t factored)
{
	machine->location += factored * machine->description->code_factor;
}

static bool run_instruction(struct machine *machine, uint8_t code, struct cursor *c)
{
	uint8_t operand = code & CFA_OPERAND_MASK;
	switch (code >= CFA_ADVANCE_LOC ? code - operand : code) {
	case CFA_NOP:
		return true;
	case CFA_ADVANCE_LOC:
		advance(machine, operand);
		return true;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		advance(machine, cursor_uint(c, 1U << (code - CFA_ADVANCE_LOC1)));
		return true;
	case CFA_SET_LOC:
		machine->location = call_frames_pointer(machine->frames, c,
							machine->description->pointer_encoding);
		return true;
	case CFA_OFFSET:
		set_rule(machine, operand, offset_rule(machine, RULE_AT_CFA, cursor_uleb128(c)));
		return true;
	case CFA_RESTORE:
		restore_rule(machine, operand);
		return true;
	case CFA_DEF_CFA_OFFSET:
		machine->now.cfa.offset = (int64_t)cursor_uleb128(c);
		return true;
	case CFA_DEF_CFA_OFFSET_SF:
		machine->now.cfa.offset = scale(machine, cursor_sleb128(c));
		return true;
	case CFA_DEF_CFA_EXPRESSION:
		// Hand-written code returns to a register afterwards, and expects the old offset.
		machine->now.cfa.kind = RULE_IS_EXPRESSION;
		machine->now.cfa.expression = cursor_span(c, cursor_uleb128(c));
		return true;
	case CFA_REMEMBER_STATE:
		if (machine->depth == LIMIT_REMEMBERED_ROWS)
			return false;
		machine->remembered[machine->depth++] = machine->now;
		return true;
	case CFA_RESTORE_STATE:
		if (!machine->depth)
			return false;
		machine->now = machine->remembered[--machine->depth];
		return true;
	case CFA_NEGATE_RA_STATE:
	case CFA_NEGATE_RA_STATE_WITH_PC:
		machine->now.is_signed = !machine->now.is_signed;
		return machine->frames->arch == ARCH_ARM64;
	case CFA_GNU_ARGS_SIZE:
		cursor_uleb128(c);
		return true;
	default:
		return run_register_instruction(machine, code, c);
	}
}

static bool run(struct machine *machine, struct cursor c, uint64_t address)
{
	while (cursor_left(&c) && machine->location <= address)
		if (!run_instruction(machine, cursor_u8(&c), &c) || c.overrun)
			return false;
	return true;
}

bool call_frames_row(const struct call_frames *frames, uint64_t address, struct unwind_row *ret)
{
	const struct frame_entry *entry = call_frames_find(frames, address);
	struct frame_description description;
	if (!entry || frames->order != ORDER_LITTLE ||
	    !call_frames_describe(frames, entry->offset, &description) ||
	    description.return_register >= UNWIND_REGISTERS)
		return false;

	struct machine machine = {frames, &description, description.address};
	if (!run(&machine, description.common_instructions, address))
		return false;
	machine.initial = machine.now;
	if (!run(&machine, description.instructions, address) ||
	    machine.now.cfa.kind == RULE_UNDEFINED)
		return false;

	ret->flags = (description.is_signal_frame ? UNWIND_SIGNAL_FRAME : 0) |
		     (machine.now.is_signed ? UNWIND_SIGNED_RETURN : 0);
	ret->return_register = description.return_register;
	ret->cfa = machine.now.cfa;
	ret->rule_count = 0;
	for (unsigned i = 0; i < UNWIND_REGISTERS; i++)
		if (machine.now.ruled & BIT(i))
			ret->rules[ret->rule_count++] = machine.now.rules[i];
	return true;
}
