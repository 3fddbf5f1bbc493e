#include "tools/output/payload.h"

#include "format/text/text.h"
#include "readers/btf/value.h"

struct printer {
	struct buffer *out;
	bool needs_space;
};

static void print_quoted(struct buffer *out, struct span text)
{
	buffer_put_byte(out, '"');
	text_safe(out, text);
	buffer_put_byte(out, '"');
}

static void print_value(void *context, const struct value *value)
{
	struct printer *printer = context;
	struct buffer *out = printer->out;
	if (printer->needs_space && value->kind != VALUE_STRUCT_END &&
	    value->kind != VALUE_ARRAY_END)
		buffer_put_byte(out, ' ');
	printer->needs_space = value->kind != VALUE_STRUCT && value->kind != VALUE_ARRAY;
	if (value->name) {
		text_safe_string(out, value->name);
		buffer_put_byte(out, '=');
	}

	switch (value->kind) {
	case VALUE_UNSIGNED:
		return text_unsigned(out, value->integer);
	case VALUE_SIGNED:
		return text_signed(out, value->integer);
	case VALUE_BOOL:
		return buffer_put_string(out, value->integer ? "true" : "false");
	case VALUE_POINTER:
		return text_address(out, value->integer);
	case VALUE_REAL:
		return buffer_printf(out, "%g", value->real);
	case VALUE_TEXT:
		return print_quoted(out, value->bytes);
	case VALUE_BYTES:
		return text_hex_bytes(out, value->bytes);
	case VALUE_STRUCT:
		return buffer_put_byte(out, '{');
	case VALUE_STRUCT_END:
		return buffer_put_byte(out, '}');
	case VALUE_ARRAY:
		return buffer_put_byte(out, '[');
	case VALUE_ARRAY_END:
		return buffer_put_byte(out, ']');
	}
}

void payload_print(struct buffer *out, const struct payload_types *types, const struct event *event,
		   struct span payload)
{
	const struct payload_type *type = payload_type_of(types, event, payload);
	struct span text = payload_as_text(payload);
	if (type)
		btf_value_walk(&type->btf, type->id, payload, print_value, &(struct printer){out});
	else if (text.size)
		print_quoted(out, text);
	else
		text_hex_bytes(out, payload);
}

// An integer whose type can pass 2^53 is always a string, so that a field has one JSON type.
static void print_json_integer(struct json *json, const struct value *value)
{
	if (value->bits <= 53)
		return json_signed(json, NULL, value->integer);
	if (value->kind == VALUE_UNSIGNED)
		return json_id(json, NULL, value->integer);
	json_signed_id(json, NULL, value->integer);
}

static void print_json_value(void *context, const struct value *value)
{
	struct json *json = context;
	if (value->name)
		json_key(json, span_of_string(value->name));

	switch (value->kind) {
	case VALUE_UNSIGNED:
	case VALUE_SIGNED:
		return print_json_integer(json, value);
	case VALUE_BOOL:
		return json_bool(json, NULL, value->integer);
	case VALUE_POINTER:
		return json_address(json, NULL, value->integer);
	case VALUE_REAL:
		return json_real(json, NULL, value->real);
	case VALUE_TEXT:
		return json_text(json, NULL, value->bytes);
	case VALUE_BYTES:
		return json_bytes(json, NULL, value->bytes);
	case VALUE_STRUCT:
		return json_open_object(json, NULL);
	case VALUE_STRUCT_END:
		return json_close_object(json);
	case VALUE_ARRAY:
		return json_open_array(json, NULL);
	case VALUE_ARRAY_END:
		return json_close_array(json);
	}
}

void payload_print_json(struct json *json, const struct payload_types *types,
			const struct event *event, struct span payload)
{
	const struct payload_type *type = payload_type_of(types, event, payload);
	struct span text = payload_as_text(payload);
	if (type) {
		json_open_object(json, "fields");
		btf_value_walk(&type->btf, type->id, payload, print_json_value, json);
		json_close_object(json);
	} else if (text.size) {
		json_text(json, "text", text);
	}
}
