#include "samples/query/condition.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "format/base/path.h"

enum {
	LIMIT_NESTING = 64,
	LIMIT_TERMS = 1 << 12,
	TERM_BITS = 13,
};

// The comparisons come first, each before any whose spelling starts its own.
enum operation {
	EQUAL,
	UNEQUAL,
	AT_MOST,
	AT_LEAST,
	LESS,
	GREATER,
	HAS_BITS,
	MATCHES,
	ALL,
	ANY,
	NOT,
};

static const char *const spellings[] = {"==", "!=", "<=", ">=", "<", ">", "&", "~"};

// Terms refer to each other by index plus 1.
struct term {
	enum operation operation;
	uint32_t first_part, next_part;
	uint32_t field;
	bool is_path;
	struct cell constant;
};

struct condition {
	VECTOR(struct term) terms;
	uint32_t whole;
	struct arena arena;
};

struct parser {
	struct condition *condition;
	const char *text, *at;
	field_finder *find;
	void *context;
	unsigned depth;
};

void condition_destroy(struct condition *condition)
{
	vector_deinit(&condition->terms);
	arena_deinit(&condition->arena);
	free(condition);
}

void condition_memory_deinit(struct condition_memory *memory)
{
	table_deinit(&memory->matches);
	buffer_deinit(&memory->text);
}

static struct pdata_error *expected(const struct parser *parser, const char *what)
{
	struct pdata_error *error =
		*parser->at ? error_new(ERROR_USAGE, "--where: expected %s at '%.40s'", what,
					parser->at)
			    : error_new(ERROR_USAGE, "--where: expected %s after '%s'", what,
					parser->text);
	return error_remedy(error, "A condition looks like: cpu == 1 && comm ~ \"web*\"");
}

static bool skip(struct parser *parser, const char *word)
{
	while (isspace((uint8_t)*parser->at))
		parser->at++;
	if (strncmp(parser->at, word, strlen(word)) != 0)
		return false;
	parser->at += strlen(word);
	return true;
}

static struct span take_word(struct parser *parser, const char *ends)
{
	skip(parser, "");
	struct span word = span_of(parser->at, strcspn(parser->at, ends));
	parser->at += word.size;
	return word;
}

static struct pdata_error *add_term(struct parser *parser, struct term term, uint32_t *ret)
{
	if (parser->condition->terms.count == LIMIT_TERMS)
		return error_new(ERROR_USAGE, "--where: a condition may have %d terms",
				 LIMIT_TERMS);
	*ret = parser->condition->terms.count + 1;
	return vector_append(&parser->condition->terms, term);
}

bool duration_parse(struct span text, uint64_t unit, uint64_t *ret)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	size_t digits = 0;
	while (digits < text.size && (isdigit(text.data[digits]) || text.data[digits] == '.'))
		digits++;
	uint64_t scale = digits == text.size ? unit : 0;
	for (uint64_t i = 0, each = 1; i < ARRAY_SIZE(units); i++, each *= 1000)
		if (span_is(span_slice(text, digits, text.size), units[i]))
			scale = each;

	const uint8_t *point = digits ? memchr(text.data, '.', digits) : NULL;
	size_t whole = point ? (size_t)(point - text.data) : digits;
	*ret = 0;
	for (size_t i = 0; i < whole; i++)
		if (__builtin_mul_overflow(*ret, 10, ret) ||
		    __builtin_add_overflow(*ret, text.data[i] - '0', ret))
			return false;
	if (!scale || digits == !!point || __builtin_mul_overflow(*ret, scale, ret))
		return false;
	for (size_t i = whole + 1; i < digits; i++) {
		scale /= 10;
		if (text.data[i] == '.' ||
		    __builtin_add_overflow(*ret, scale * (text.data[i] - '0'), ret))
			return false;
	}
	return true;
}

static bool parse_number(const char *text, enum cell_type type, struct cell *ret)
{
	char *end;
	errno = 0;
	*ret = cell_number(CELL_UNSIGNED, strcmp(text, "true") == 0);
	if (type == CELL_BOOL && (ret->number || strcmp(text, "false") == 0))
		return true;
	if (type == CELL_TIME || type == CELL_DURATION)
		return duration_parse(span_of_string(text), strchr(text, '.') ? NSEC_PER_SEC : 1,
				      &ret->number);
	if (type == CELL_REAL)
		*ret = cell_real(strtod(text, &end));
	else if (*text == '-')
		*ret = cell_number(CELL_SIGNED, strtoll(text, &end, 0));
	else
		ret->number = strtoull(text, &end, 0);
	return *text && !*end && !errno;
}

// In quotes, a backslash keeps a quote or another backslash from meaning anything.
static struct pdata_error *take_constant(struct parser *parser, const char **ret)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	if (skip(parser, "\"") || skip(parser, "'")) {
		char quote = parser->at[-1];
		for (; *parser->at != quote; parser->at++) {
			if (!*parser->at)
				return expected(parser, "a closing quote");
			parser->at += *parser->at == '\\' &&
				      (parser->at[1] == quote || parser->at[1] == '\\');
			buffer_put_byte(&text, *parser->at);
		}
		parser->at++;
	} else {
		buffer_put_span(&text, take_word(parser, " \t\r\n()&|"));
		if (!text.size && !text.failed)
			return expected(parser, "a value");
	}
	*ret = arena_copy(&parser->condition->arena, buffer_span(&text));
	return *ret ? buffer_check(&text) : error_no_memory();
}

static struct pdata_error *parse_comparison(struct parser *parser, uint32_t *ret)
{
	struct span name = take_word(parser, " \t\r\n()&|=!<>~\"'");
	if (!name.size)
		return expected(parser, "a field");
	struct term term = {0};
	struct bound_field field;
	TRY(parser->find(parser->context, name, &field, &term.field));
	term.is_path = field.field->flags & FIELD_PATH;

	bool is_text = field.type == CELL_TEXT;
	skip(parser, "");
	const char *start = parser->at;
	while (term.operation <= MATCHES && !skip(parser, spellings[term.operation]))
		term.operation++;
	if (term.operation > MATCHES ||
	    (term.operation > UNEQUAL && is_text != (term.operation == MATCHES))) {
		parser->at = start;
		return expected(parser, is_text ? "==, != or ~" : "==, !=, <, <=, >, >= or &");
	}
	skip(parser, "");
	start = parser->at;
	const char *constant = "";
	TRY(take_constant(parser, &constant));
	term.constant = cell_string(constant);
	if (is_text || parse_number(constant, field.type, &term.constant))
		return add_term(parser, term, ret);
	parser->at = start;
	return expected(parser, "a number");
}

static struct pdata_error *parse_parts(struct parser *parser, enum operation operation,
				       uint32_t *ret);

static struct pdata_error *parse_factor(struct parser *parser, uint32_t *ret)
{
	if (++parser->depth > LIMIT_NESTING)
		return error_new(ERROR_USAGE, "--where: a condition may nest %d deep",
				 LIMIT_NESTING);
	if (skip(parser, "!")) {
		TRY(parse_factor(parser, ret));
		TRY(add_term(parser, (struct term){NOT, *ret}, ret));
	} else if (skip(parser, "(")) {
		TRY(parse_parts(parser, ANY, ret));
		if (!skip(parser, ")"))
			return expected(parser, "&&, || or )");
	} else {
		TRY(parse_comparison(parser, ret));
	}
	parser->depth--;
	return NULL;
}

// Parts joined by ||, each of which is parts joined by &&.
static struct pdata_error *parse_parts(struct parser *parser, enum operation operation,
				       uint32_t *ret)
{
	uint32_t first = 0, last = 0;
	do {
		TRY(operation == ANY ? parse_parts(parser, ALL, ret) : parse_factor(parser, ret));
		*(last ? &parser->condition->terms.items[last - 1].next_part : &first) = *ret;
		last = *ret;
	} while (skip(parser, operation == ANY ? "||" : "&&"));
	return first == last ? NULL : add_term(parser, (struct term){operation, first}, ret);
}

struct pdata_error *condition_parse(const char *text, field_finder *find, void *context,
				    struct condition **ret)
{
	AUTO(condition_guard) struct condition *condition = calloc(1, sizeof(*condition));
	if (!condition)
		return error_no_memory();
	struct parser parser = {condition, text, text, find, context};
	TRY(parse_parts(&parser, ANY, &condition->whole));
	if (*parser.at)
		return expected(&parser, "&& or ||");
	*ret = HAND_OVER(condition);
	return NULL;
}

static bool text_fits(const struct term *term, struct span text, struct buffer *copy)
{
	if (term->operation != MATCHES)
		return span_equal(text, cell_span(term->constant));
	copy->size = 0;
	buffer_put_span(copy, text);
	return fnmatch(term->constant.text, buffer_string(copy), 0) == 0;
}

// Matching is slow, so its answers for texts that last are remembered.
static bool cell_fits(const struct term *term, uint32_t index, struct cell cell,
		      struct condition_memory *memory)
{
	if (cell.type == CELL_UNKNOWN)
		cell = cell_string("[unknown]");
	struct table_slot *slot = NULL;
	uint64_t address = (uintptr_t)cell.text;
	if (term->operation == MATCHES && !(cell.marks & CELL_FLEETING) &&
	    !(address >> (64 - TERM_BITS)))
		slot = table_insert(&memory->matches, address << TERM_BITS | index);
	if (slot && slot->value)
		return slot->value - 1;
	bool fits = text_fits(term, cell_span(cell), &memory->text) ||
		    (term->is_path && text_fits(term, path_base(cell_span(cell)), &memory->text));
	if (slot)
		slot->value = 1 + fits;
	return fits;
}

static bool number_fits(const struct term *term, struct cell cell)
{
	int order = cell_compare(cell, term->constant);
	switch (term->operation) {
	case EQUAL:
		return !order;
	case UNEQUAL:
		return order;
	case AT_MOST:
		return order <= 0;
	case AT_LEAST:
		return order >= 0;
	case LESS:
		return order < 0;
	case GREATER:
		return order > 0;
	default:
		return cell.number & term->constant.number;
	}
}

static bool term_holds(const struct condition *condition, uint32_t index,
		       struct condition_memory *memory, field_getter *get, void *context)
{
	const struct term *term = &condition->terms.items[index - 1];
	if (term->operation == NOT)
		return !term_holds(condition, term->first_part, memory, get, context);
	if (term->operation >= ALL) {
		bool decisive = term->operation == ANY;
		for (uint32_t part = term->first_part; part;
		     part = condition->terms.items[part - 1].next_part)
			if (term_holds(condition, part, memory, get, context) == decisive)
				return decisive;
		return !decisive;
	}
	struct cell cell = get(context, term->field);
	if (term->constant.type != CELL_TEXT)
		return cell.type > CELL_UNKNOWN && number_fits(term, cell);
	return (cell.type == CELL_TEXT || cell.type == CELL_UNKNOWN) &&
	       cell_fits(term, index, cell, memory) != (term->operation == UNEQUAL);
}

bool condition_holds(const struct condition *condition, struct condition_memory *memory,
		     field_getter *get, void *context)
{
	return term_holds(condition, condition->whole, memory, get, context);
}
