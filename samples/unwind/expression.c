#include "samples/unwind/expression.h"

#include "format/base/cursor.h"
#include "readers/dwarf/constants.h"

enum {
	LIMIT_EXPRESSION_DEPTH = 32,
	LIMIT_EXPRESSION_STEPS = 256,
};

// Like a cursor's, its failure is sticky.
struct evaluator {
	struct cursor code;
	const struct registers *registers;
	struct saved_stack *stack;
	uint64_t values[LIMIT_EXPRESSION_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct evaluator *e, uint64_t value)
{
	if (e->depth == LIMIT_EXPRESSION_DEPTH)
		e->failed = true;
	else
		e->values[e->depth++] = e->stack->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t peek(struct evaluator *e, size_t below)
{
	e->failed |= below >= e->depth;
	return e->failed ? 0 : e->values[e->depth - 1 - below];
}

static uint64_t pop(struct evaluator *e)
{
	uint64_t value = peek(e, 0);
	e->depth -= !e->failed;
	return value;
}

static int64_t as_signed(const struct evaluator *e, uint64_t value)
{
	return sign_extend(value, e->stack->word_size * 8);
}

static uint64_t combine(struct evaluator *e, uint8_t operation, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(e, a), signed_b = as_signed(e, b);
	switch (operation) {
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_PLUS:
		return a + b;
	case OP_MINUS:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		e->failed |= !b;
		return !b ? 0 : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
	case OP_MOD:
		e->failed |= !b;
		return b ? a % b : 0;
	case OP_SHL:
		return b < 64 ? a << b : 0;
	case OP_SHR:
		return b < 64 ? a >> b : 0;
	case OP_SHRA:
		return signed_a >> MIN(b, 63);
	case OP_EQ:
		return a == b;
	case OP_NE:
		return a != b;
	case OP_GE:
		return signed_a >= signed_b;
	case OP_GT:
		return signed_a > signed_b;
	case OP_LE:
		return signed_a <= signed_b;
	case OP_LT:
		return signed_a < signed_b;
	default:
		e->failed = true;
		return 0;
	}
}

static void push_register(struct evaluator *e, uint64_t number)
{
	uint64_t offset = cursor_sleb128(&e->code);
	if (number < UNWIND_REGISTERS && e->registers->known & BIT(number))
		push(e, e->registers->values[number] + offset);
	else
		e->failed = true;
}

static void push_constant(struct evaluator *e, unsigned form)
{
	size_t size = (size_t)1 << form / 2;
	uint64_t value = cursor_uint(&e->code, size);
	push(e, form % 2 ? (uint64_t)sign_extend(value, size * 8) : value);
}

static void dereference(struct evaluator *e, size_t size)
{
	uint64_t value = 0, address = pop(e);
	bool is_word = size == 1 || size == 2 || size == 4 || size == 8;
	e->failed |= !is_word || !stack_read(e->stack, address, size, &value);
	push(e, value);
}

static void jump(struct evaluator *e, bool is_taken)
{
	int64_t distance = sign_extend(cursor_u16(&e->code), 16);
	if (!is_taken)
		return;
	uint64_t target = cursor_offset(&e->code) + (uint64_t)distance;
	e->code.pos = e->code.start;
	cursor_span(&e->code, target);
}

// Move the top value below the `count` - 1 values under it.
static void rotate(struct evaluator *e, size_t count)
{
	uint64_t top = peek(e, 0);
	peek(e, count - 1);
	if (e->failed)
		return;
	uint64_t *lowest = &e->values[e->depth - count];
	memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
	*lowest = top;
}

static void run_operation(struct evaluator *e, uint8_t operation)
{
	uint64_t top;
	switch (operation) {
	case OP_LIT0 ... OP_LIT31:
		return push(e, operation - OP_LIT0);
	case OP_CONST1U ... OP_CONST8S:
		return push_constant(e, operation - OP_CONST1U);
	case OP_CONSTU:
	case OP_CONSTS:
		return push(e, cursor_leb128(&e->code, operation == OP_CONSTS));
	case OP_BREG0 ... OP_BREG31:
		return push_register(e, operation - OP_BREG0);
	case OP_BREGX:
		return push_register(e, cursor_uleb128(&e->code));
	case OP_DEREF:
		return dereference(e, e->stack->word_size);
	case OP_DEREF_SIZE:
		return dereference(e, cursor_u8(&e->code));
	case OP_DUP:
	case OP_OVER:
		return push(e, peek(e, operation == OP_OVER));
	case OP_PICK:
		return push(e, peek(e, cursor_u8(&e->code)));
	case OP_DROP:
		return (void)pop(e);
	case OP_SWAP:
	case OP_ROT:
		return rotate(e, operation == OP_SWAP ? 2 : 3);
	case OP_ABS:
		top = pop(e);
		return push(e, as_signed(e, top) < 0 ? -top : top);
	case OP_NEG:
		return push(e, -pop(e));
	case OP_NOT:
		return push(e, ~pop(e));
	case OP_PLUS_UCONST:
		return push(e, pop(e) + cursor_uleb128(&e->code));
	case OP_SKIP:
	case OP_BRA:
		return jump(e, operation == OP_SKIP || pop(e));
	case OP_NOP:
		return;
	default:
		top = pop(e);
		return push(e, combine(e, operation, pop(e), top));
	}
}

bool expression_evaluate(struct span expression, const struct registers *registers,
			 struct saved_stack *stack, const uint64_t *initial, uint64_t *ret)
{
	struct evaluator e = {cursor_over(expression, ORDER_LITTLE), registers, stack};
	if (initial)
		push(&e, *initial);
	for (unsigned steps = 0; cursor_left(&e.code) && !e.failed; steps++) {
		run_operation(&e, cursor_u8(&e.code));
		e.failed |= e.code.overrun || steps == LIMIT_EXPRESSION_STEPS;
	}
	*ret = pop(&e);
	return !e.failed;
}
