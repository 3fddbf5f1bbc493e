#include "samples/tracepoints/syntax.h"

#include <ctype.h>

enum {
	LIMIT_PRINT_FORMAT_SIZE = 65536,
	LIMIT_PRINT_NESTING = 48,
	LIMIT_PRINT_OPERATORS = 256, // In a row, which the library parses by recursion.
};

struct parser {
	const struct trace_format *format;
	const uint8_t *pos, *end;
	unsigned depth, operators;
	unsigned else_depth; // That of the expression after the innermost colon.
	bool in_table;
};

// The kernel's helpers, with a letter for each argument: an expression, a field's name, a string,
// or a table of values and names.
static const struct helper {
	const char *name, *arguments;
} helpers[] = {
	{"__print_flags", "est"},
	{"__print_symbolic", "et"},
	{"__print_hex", "ee"},
	{"__print_hex_str", "ee"},
	{"__print_array", "eee"},
	{"__get_str", "f"},
	{"__get_rel_str", "f"},
	{"__get_bitmask", "f"},
	{"__get_rel_bitmask", "f"},
	{"__get_cpumask", "f"},
	{"__get_rel_cpumask", "f"},
	{"__get_dynamic_array", "f"},
	{"__get_rel_dynamic_array", "f"},
	{"__get_dynamic_array_len", "f"},
	{"__get_rel_dynamic_array_len", "f"},
	{"__builtin_expect", "ee"},
};

static int peek(struct parser *p)
{
	while (p->pos < p->end && *p->pos == ' ')
		p->pos++;
	return p->pos < p->end ? *p->pos : 0;
}

static bool take(struct parser *p, const char *token)
{
	peek(p);
	if (!span_starts_with(span_of(p->pos, p->end - p->pos), span_of_string(token)))
		return false;
	p->pos += strlen(token);
	return true;
}

static bool is_word_character(int character)
{
	return isalnum(character) || character == '_';
}

// A name or a number.
static struct span take_word(struct parser *p)
{
	peek(p);
	const uint8_t *start = p->pos;
	while (p->pos < p->end && is_word_character(*p->pos))
		p->pos++;
	return span_of(start, p->pos - start);
}

static bool take_quoted(struct parser *p, uint8_t quote)
{
	if (peek(p) != quote)
		return false;
	for (p->pos++; p->pos < p->end && *p->pos != quote; p->pos++)
		p->pos += *p->pos == '\\' && p->pos + 1 < p->end;
	if (p->pos == p->end)
		return false;
	p->pos++;
	return true;
}

static bool take_string(struct parser *p)
{
	do {
		if (!take_quoted(p, '"'))
			return false;
	} while (peek(p) == '"');
	return true;
}

static const struct trace_field *take_field(struct parser *p)
{
	struct span name = take_word(p);
	vector_for_each(field, &p->format->fields) {
		if (span_equal(field->name, name))
			return field;
	}
	return NULL;
}

static bool take_expression(struct parser *p);

static bool take_table(struct parser *p)
{
	if (p->in_table)
		return false;
	p->in_table = true;
	do {
		if (!take(p, "{") || !take_expression(p) || !take(p, ",") || !take_expression(p) ||
		    !take(p, "}"))
			return false;
	} while (take(p, ","));
	p->in_table = false;
	return true;
}

static bool take_argument(struct parser *p, char kind)
{
	switch (kind) {
	case 'e':
		return take_expression(p);
	case 's':
		return take_string(p);
	case 't':
		return take_table(p);
	default: {
		const struct trace_field *field = take_field(p);
		return field && field->place != TRACE_FIXED;
	}
	}
}

static bool take_call(struct parser *p, struct span name)
{
	for (const struct helper *helper = helpers; helper < helpers + ARRAY_SIZE(helpers);
	     helper++) {
		if (!span_is(name, helper->name))
			continue;
		for (const char *kind = helper->arguments; *kind; kind++) {
			if (!take_argument(p, *kind) || !take(p, kind[1] ? "," : ")"))
				return false;
		}
		return true;
	}
	return false;
}

// "(unsigned long *)", if an operand follows it.
static bool take_cast(struct parser *p)
{
	struct parser ahead = *p;
	if (!take(&ahead, "(") || isdigit(peek(&ahead)) || !take_word(&ahead).size)
		return false;
	while (take_word(&ahead).size)
		;
	take(&ahead, "*");
	if (!take(&ahead, ")") || !(is_word_character(peek(&ahead)) || peek(&ahead) == '('))
		return false;
	*p = ahead;
	return true;
}

static bool take_primary(struct parser *p)
{
	if (take(p, "("))
		return take_expression(p) && take(p, ")");
	if (peek(p) == '"')
		return take_string(p);
	if (peek(p) == '\'')
		return take_quoted(p, '\'');
	struct span word = take_word(p);
	if (span_is(word, "REC"))
		return take(p, "->") && take_field(p);
	return take(p, "(") ? take_call(p, word) : word.size > 0;
}

static bool take_operand(struct parser *p)
{
	while (take_cast(p) || take(p, "!") || take(p, "~") || take(p, "-")) {
		if (++p->operators > LIMIT_PRINT_OPERATORS || peek(p) == '-')
			return false;
	}
	if (!take_primary(p))
		return false;
	if (!take(p, "["))
		return true;
	// The library crashes on a ? b : c[0], and on an index among constants.
	return p->depth != p->else_depth && !p->in_table && take_word(p).size && take(p, "]");
}

static bool take_operator(struct parser *p)
{
	static const char *const operators[] = {
		"<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "<",
		">",  "&",  "|",  "^",	"+",  "-",  "*",  "/",	"%"};
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (take(p, operators[i]))
			return true;
	}
	return false;
}

// The library divides constants as it parses, and groups a / b / c from the right.
static bool divisor_is_safe(const struct parser *p)
{
	struct parser ahead = *p;
	if (!take(&ahead, "/") && !take(&ahead, "%"))
		return true;
	while (take_cast(&ahead))
		;
	bool in_brackets = take(&ahead, "(");
	int first = peek(&ahead);
	struct span word = take_word(&ahead);
	bool is_field = span_is(word, "REC") && take(&ahead, "->") && take_field(&ahead);
	bool is_constant = first >= '1' && first <= '9' && word.size < 16;
	return (is_field || is_constant) && (!in_brackets || take(&ahead, ")")) &&
	       !take(&ahead, "*") && !take(&ahead, "/") && !take(&ahead, "%");
}

static bool take_branches(struct parser *p)
{
	if (!take_expression(p) || !take(p, ":"))
		return false;
	unsigned outer_else_depth = p->else_depth;
	p->else_depth = p->depth + 1;
	bool taken = take_expression(p);
	p->else_depth = outer_else_depth;
	return taken;
}

static bool take_expression(struct parser *p)
{
	if (++p->depth > LIMIT_PRINT_NESTING)
		return false;
	unsigned outer_operators = p->operators;
	do {
		if (++p->operators > LIMIT_PRINT_OPERATORS || !take_operand(p) ||
		    !divisor_is_safe(p))
			return false;
	} while (take_operator(p));
	if (take(p, "?") && !take_branches(p))
		return false;
	p->operators = outer_operators;
	p->depth--;
	return true;
}

static struct parser parser_over(const struct trace_format *format, struct span text)
{
	struct cursor c = cursor_over(text, ORDER_HOST);
	return (struct parser){.format = format, .pos = c.pos, .end = c.end};
}

// Words and stars, with at most one pair of brackets: "char comm[16]", "__data_loc char[] name".
static bool declaration_is_safe(const struct trace_field *field)
{
	struct parser p = parser_over(NULL, field->declaration);
	if (!take_word(&p).size || p.pos > field->name.data)
		return false;
	while (take_word(&p).size || take(&p, "*"))
		;
	if (field->place != TRACE_FIXED)
		return (!take(&p, "[]") || take_word(&p).size) && !peek(&p);
	if (!take(&p, "["))
		return !peek(&p);
	while (take_word(&p).size || take(&p, "+") || take(&p, "(") || take(&p, ")"))
		;
	return take(&p, "]") && !peek(&p);
}

bool trace_syntax_is_safe(const struct trace_format *format)
{
	vector_for_each(field, &format->fields) {
		if (!declaration_is_safe(field))
			return false;
	}
	struct parser p = parser_over(format, format->print_format);
	if (format->print_format.size > LIMIT_PRINT_FORMAT_SIZE || !take_string(&p))
		return false;
	while (take(&p, ",")) {
		if (!take_expression(&p))
			return false;
	}
	return !peek(&p);
}
