#include "samples/query/cell.h"

#include "format/base/interner.h"
#include "format/text/text.h"

static bool is_negative(struct cell cell)
{
	return cell_type_is_signed(cell.type) && (int64_t)cell.number < 0;
}

static double real_of(struct cell cell)
{
	if (cell.type == CELL_REAL)
		return cell.real;
	return is_negative(cell) ? (double)(int64_t)cell.number : (double)cell.number;
}

static int rank_of(struct cell cell)
{
	return cell.type < CELL_BOOL ? 2 : cell.type == CELL_TEXT;
}

int cell_compare(struct cell a, struct cell b)
{
	if (rank_of(a) != rank_of(b) || a.type < CELL_BOOL)
		return COMPARE(rank_of(a), rank_of(b));
	if (a.type == CELL_TEXT)
		return memcmp(a.text, b.text, MIN(a.size, b.size)) ?: COMPARE(a.size, b.size);
	if (a.type == CELL_REAL || b.type == CELL_REAL)
		return COMPARE(real_of(a), real_of(b));
	return COMPARE(is_negative(b), is_negative(a)) ?: COMPARE(a.number, b.number);
}

struct pdata_error *cell_keep(struct cell *cell, struct interner *strings)
{
	if (cell->type != CELL_TEXT)
		return NULL;
	cell->marks &= ~CELL_FLEETING;
	cell->text = interner_string(strings, cell_span(*cell));
	return cell->text ? NULL : error_no_memory();
}

static void print_duration(struct buffer *out, uint64_t nanoseconds)
{
	static const char *const units[] = {"us", "ms", "s"};
	if (nanoseconds < 1000) {
		buffer_printf(out, "%u ns", (unsigned)nanoseconds);
		return;
	}
	double amount = (double)nanoseconds / 1000;
	size_t unit = 0;
	for (; amount >= 999.995 && unit + 1 < ARRAY_SIZE(units); unit++)
		amount /= 1000;
	buffer_printf(out, "%.2f %-2s", amount, units[unit]);
}

static void print_integer(struct buffer *out, struct cell cell)
{
	if (cell.type == CELL_BOOL)
		buffer_put_string(out, cell.number ? "true" : "false");
	else if (cell.type == CELL_ADDRESS)
		text_address(out, cell.number);
	else if (cell_type_is_signed(cell.type))
		text_signed(out, (int64_t)cell.number);
	else
		text_unsigned(out, cell.number);
}

void cell_print(struct buffer *out, struct cell cell)
{
	switch (cell.type) {
	case CELL_ABSENT:
		return buffer_put_byte(out, '-');
	case CELL_UNKNOWN:
		return buffer_put_string(out, "[unknown]");
	case CELL_TIME:
		return text_seconds(out, cell.number, 6);
	case CELL_DURATION:
		return print_duration(out, cell.number);
	case CELL_REAL:
		return buffer_printf(out, "%.2f", cell.real);
	case CELL_TEXT:
		return buffer_put_span(out, cell_span(cell));
	default:
		return print_integer(out, cell);
	}
}

void cell_json(struct json *json, const char *key, struct cell cell)
{
	switch (cell.type) {
	case CELL_BOOL:
		return json_bool(json, key, cell.number);
	case CELL_UNSIGNED:
		return json_unsigned(json, key, cell.number);
	case CELL_SIGNED:
		return json_signed(json, key, (int64_t)cell.number);
	case CELL_WIDE:
	case CELL_TIME:
	case CELL_DURATION:
		return json_id(json, key, cell.number);
	case CELL_WIDE_SIGNED:
		return json_signed_id(json, key, (int64_t)cell.number);
	case CELL_ADDRESS:
		return json_address(json, key, cell.number);
	case CELL_REAL:
		return json_real(json, key, cell.real);
	case CELL_TEXT:
		return json_text(json, key, cell_span(cell));
	default:
		return json_string(json, key, NULL);
	}
}

static void put_csv_text(struct buffer *out, struct span text)
{
	size_t spaces = 0;
	while (spaces < text.size && text.data[spaces] == ' ')
		spaces++;
	bool is_formula =
		spaces < text.size && text.data[spaces] && strchr("=+-@", text.data[spaces]);
	bool is_quoted = memchr(text.data, ',', text.size) || memchr(text.data, '"', text.size);
	buffer_put_string(out, is_quoted ? "\"" : "");
	buffer_put_string(out, is_formula ? "'" : "");
	for (const uint8_t *quote; text.size && (quote = memchr(text.data, '"', text.size));) {
		text_safe(out, span_of(text.data, quote - text.data));
		buffer_put_string(out, "\"\"");
		text = span_slice(text, quote - text.data + 1, text.size);
	}
	text_safe(out, text);
	buffer_put_string(out, is_quoted ? "\"" : "");
}

void cell_csv(struct buffer *out, struct cell cell)
{
	if (cell.type == CELL_TEXT)
		put_csv_text(out, cell_span(cell));
	else if (cell.type == CELL_REAL)
		buffer_printf(out, "%.15g", cell.real);
	else if (cell_type_is_integer(cell.type))
		print_integer(out, cell);
}
