#include "format/text/json.h"

#include <math.h>

#include "format/text/text.h"

static void begin_value(struct json *json, const char *key)
{
	size_t length = key ? strlen(key) : 0;
	uint8_t *room = buffer_reserve(json->out, length + 4), *end = room;
	if (!room)
		return;
	if (json->needs_comma)
		*end++ = ',';
	if (key) {
		*end++ = '"';
		end = mempcpy(end, key, length);
		*end++ = '"';
		*end++ = ':';
	}
	json->out->size += end - room;
	json->needs_comma = true;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	buffer_put_byte(json->out, bracket);
	json->needs_comma = false;
}

static void close_bracket(struct json *json, char bracket)
{
	buffer_put_byte(json->out, bracket);
	json->needs_comma = true;
}

void json_open_object(struct json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void json_close_object(struct json *json)
{
	close_bracket(json, '}');
}

void json_open_array(struct json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void json_close_array(struct json *json)
{
	close_bracket(json, ']');
}

void json_end_line(struct json *json)
{
	buffer_put_byte(json->out, '\n');
	json->needs_comma = false;
}

// Whether the byte at `i` can stand in a string as it is. Inside a <script>, "</" could end the
// element and "<!" could hide its end.
static bool is_plain(struct span text, size_t i)
{
	uint8_t byte = text.data[i];
	if (byte == '<' && i + 1 < text.size)
		return text.data[i + 1] != '/' && text.data[i + 1] != '!';
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

// Append the character that starts the text, and return its length.
static size_t put_special(struct buffer *out, struct span text)
{
	uint32_t code_point = 0;
	size_t length = utf8_decode(text, &code_point);
	if (!length) {
		buffer_put_string(out, "\\ufffd");
		return 1;
	}
	if (code_point == '"' || code_point == '\\' || code_point == '\n' || code_point == '\t') {
		buffer_put_byte(out, '\\');
		buffer_put_byte(out, code_point == '\n'	  ? 'n'
				     : code_point == '\t' ? 't'
							  : code_point);
	} else if (code_point < 0xa0 || (code_point >= 0x2028 && code_point <= 0x2069)) {
		buffer_put_string(out, "\\u");
		text_hex_padded(out, code_point, 4, '0');
	} else {
		buffer_put(out, text.data, length);
	}
	return length;
}

void json_text(struct json *json, const char *key, struct span text)
{
	open_bracket(json, key, '"');
	while (text.size) {
		size_t length = 0;
		while (length < text.size && is_plain(text, length))
			length++;
		if (length)
			buffer_put(json->out, text.data, length);
		else
			length = put_special(json->out, text);
		text = span_slice(text, length, text.size);
	}
	close_bracket(json, '"');
}

void json_key(struct json *json, struct span key)
{
	json_text(json, NULL, key);
	buffer_put_byte(json->out, ':');
	json->needs_comma = false;
}

static void put_word(struct json *json, const char *key, const char *word)
{
	begin_value(json, key);
	buffer_put_string(json->out, word);
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (text)
		json_text(json, key, span_of_string(text));
	else
		put_word(json, key, "null");
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	text_unsigned(json->out, value);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	text_signed(json->out, value);
}

void json_real(struct json *json, const char *key, double value)
{
	put_word(json, key, isfinite(value) ? "" : "null");
	if (isfinite(value))
		buffer_printf(json->out, "%.15g", value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	put_word(json, key, value ? "true" : "false");
}

void json_address(struct json *json, const char *key, uint64_t value)
{
	open_bracket(json, key, '"');
	text_address(json->out, value);
	close_bracket(json, '"');
}

void json_id(struct json *json, const char *key, uint64_t value)
{
	open_bracket(json, key, '"');
	text_unsigned(json->out, value);
	close_bracket(json, '"');
}

void json_signed_id(struct json *json, const char *key, int64_t value)
{
	open_bracket(json, key, '"');
	text_signed(json->out, value);
	close_bracket(json, '"');
}

void json_bytes(struct json *json, const char *key, struct span bytes)
{
	open_bracket(json, key, '"');
	text_hex_bytes(json->out, bytes);
	close_bracket(json, '"');
}
