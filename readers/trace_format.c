// The text of one tracepoint's format:
//
//	name: sched_wakeup
//	ID: 318
//	format:
//		field:char comm[16];	offset:8;	size:16;	signed:0;
//	print fmt: "comm=%s", REC->comm
#include <ctype.h>

#include "readers/tracing_data.h"

enum {
	LIMIT_TRACE_FIELDS = 1024,
};

static struct span drop(struct span text, size_t count)
{
	return span_slice(text, count, text.size);
}

static struct span trimmed(struct span text)
{
	while (text.size && isspace(text.data[0]))
		text = drop(text, 1);
	while (text.size && isspace(text.data[text.size - 1]))
		text.size--;
	return text;
}

// Cut off what comes before a separator, which is dropped.
static struct span take_until(struct span *text, char separator)
{
	const uint8_t *end = text->size ? memchr(text->data, separator, text->size) : NULL;
	struct span head = span_of(text->data, end ? (size_t)(end - text->data) : text->size);
	*text = drop(*text, head.size + 1);
	return trimmed(head);
}

// Step over a label, if it comes next.
static bool take_label(struct span *text, const char *label)
{
	struct span rest = trimmed(*text);
	if (!span_starts_with(rest, span_of_string(label)))
		return false;
	*text = drop(rest, strlen(label));
	return true;
}

static bool take_number(struct span *text, const char *label, char separator, uint32_t *ret)
{
	if (!take_label(text, label))
		return false;
	struct span digits = take_until(text, separator);
	*ret = 0;
	for (size_t i = 0; i < digits.size; i++) {
		if (!isdigit(digits.data[i]))
			return false;
		*ret = *ret * 10 + digits.data[i] - '0';
	}
	return digits.size > 0 && digits.size < 10;
}

static bool take_identity(struct span *text, struct span *name, uint64_t *id)
{
	uint32_t number;
	if (!take_label(text, "name:"))
		return false;
	*name = take_until(text, '\n');
	if (!take_number(text, "ID:", '\n', &number))
		return false;
	*id = number;
	return true;
}

bool format_file_identity(const struct format_file *file, struct span *name, uint64_t *id)
{
	struct span text = file->text;
	return take_identity(&text, name, id);
}

static bool contains(struct span text, const char *part)
{
	return text.size && memmem(text.data, text.size, part, strlen(part));
}

static bool is_integer_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

// For an array whose length the declaration does not give; 0 if the type does not say either.
static uint8_t item_size_of_type(struct span type)
{
	static const struct {
		const char *part;
		uint8_t size;
	} types[] = {{"u64", 8},  {"s64", 8}, {"long long", 8}, {"u32", 4},  {"s32", 4},
		     {" int", 4}, {"u16", 2}, {"s16", 2},	{"short", 2}};
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (contains(type, types[i].part))
			return types[i].size;
	}
	return 0;
}

static void classify(struct trace_field *field, struct span type, struct span length)
{
	bool is_pointer = contains(type, "*");
	if (contains(type, "__data_loc") && field->size == 4)
		field->place = TRACE_DATA_LOC;
	else if (contains(type, "__rel_loc") && field->size == 4)
		field->place = TRACE_REL_LOC;

	uint32_t count = 0;
	if (field->place == TRACE_FIXED && !length.size && is_integer_size(field->size)) {
		field->kind = is_pointer ? TRACE_ADDRESS : TRACE_INTEGER;
		field->item_size = field->size;
	} else if (contains(type, "char") && !contains(type, "unsigned") && !is_pointer) {
		field->kind = TRACE_TEXT;
	} else {
		bool counted = take_number(&length, "[", ']', &count) && count && field->size;
		uint32_t item_size = counted ? field->size / count : item_size_of_type(type);
		field->kind =
			item_size > 1 && is_integer_size(item_size) ? TRACE_ARRAY : TRACE_BYTES;
		field->item_size = field->kind == TRACE_ARRAY ? item_size : 0;
	}
}

// The name is the declaration's last word, before any [length].
static bool parse_declaration(struct trace_field *field)
{
	const uint8_t *text = field->declaration.data;
	size_t end = field->declaration.size;
	if (end && text[end - 1] == ']') {
		const uint8_t *bracket = memchr(text, '[', end);
		end = bracket ? (size_t)(bracket - text) : 0;
	}
	size_t start = end;
	while (start && (isalnum(text[start - 1]) || text[start - 1] == '_'))
		start--;
	if (start == end)
		return false;
	field->name = span_of(text + start, end - start);
	field->is_common = span_starts_with(field->name, span_of_string("common_"));
	classify(field, span_of(text, start), drop(field->declaration, end));
	return true;
}

static bool parse_field(struct span line, struct trace_field *field)
{
	if (!take_label(&line, "field:") && !take_label(&line, "field special:"))
		return false;
	field->declaration = take_until(&line, ';');
	if (!take_number(&line, "offset:", ';', &field->offset) ||
	    !take_number(&line, "size:", ';', &field->size))
		return false;
	uint32_t is_signed; // Old kernels do not say.
	field->is_signed = take_number(&line, "signed:", ';', &is_signed) && is_signed;
	return field->offset <= UINT16_MAX && field->size <= UINT16_MAX && parse_declaration(field);
}

struct pdata_error *trace_format_parse(const struct format_file *file, enum byte_order order,
				       struct trace_format *ret)
{
	*ret = (struct trace_format){.system = file->system, .order = order};
	struct span text = span_until_nul(file->text);
	if (!take_identity(&text, &ret->name, &ret->id) || !take_label(&text, "format:"))
		return error_new(ERROR_FORMAT, "a tracepoint's format lacks its name or id");

	while (trimmed(text).size && !take_label(&text, "print fmt:")) {
		text = trimmed(text);
		struct trace_field field = {0};
		if (ret->fields.count == LIMIT_TRACE_FIELDS)
			return error_new(ERROR_FORMAT,
					 "the tracepoint %.*s has more than the limit of %d fields",
					 SPAN_ARGS(ret->name), LIMIT_TRACE_FIELDS);
		if (!parse_field(take_until(&text, '\n'), &field))
			return error_new(ERROR_FORMAT,
					 "field %zu of the tracepoint %.*s is damaged",
					 ret->fields.count + 1, SPAN_ARGS(ret->name));
		TRY(vector_append(&ret->fields, field));
	}
	ret->print_format = trimmed(text);
	return NULL;
}

void trace_format_deinit(struct trace_format *format)
{
	vector_deinit(&format->fields);
}

bool trace_field_bytes(const struct trace_format *format, const struct trace_field *field,
		       struct span raw, struct span *ret)
{
	size_t offset = field->offset, size = field->size;
	if (!range_fits(offset, size, raw.size))
		return false;
	if (field->place != TRACE_FIXED) {
		uint32_t location = load_u32(raw.data + offset, format->order);
		offset = (location & 0xffff) + (field->place == TRACE_REL_LOC ? offset + size : 0);
		size = location >> 16;
	} else if (!size) {
		size = raw.size - offset;
	}
	*ret = span_slice(raw, offset, size);
	if (field->kind == TRACE_TEXT)
		*ret = span_until_nul(*ret);
	return range_fits(offset, size, raw.size);
}

uint64_t trace_field_item(const struct trace_format *format, const struct trace_field *field,
			  struct span bytes, size_t i)
{
	uint64_t value =
		load_uint(bytes.data + i * field->item_size, field->item_size, format->order);
	return field->is_signed ? (uint64_t)sign_extend(value, 8 * field->item_size) : value;
}
