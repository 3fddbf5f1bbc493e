#include "tools/output/dump/listing.h"

#include "format/text/text.h"
#include "tools/output/console.h"

struct listing listing_to(struct buffer *out, bool is_json)
{
	return (struct listing){.out = out, .is_json = is_json, .json = {.out = out}};
}

static void end_line(struct listing *listing)
{
	if (listing->line_open)
		buffer_put_byte(listing->out, '\n');
	listing->line_open = false;
}

static void start_line(struct listing *listing)
{
	end_line(listing);
	buffer_fill(listing->out, ' ', (size_t)2 * listing->depth);
	listing->line_open = true;
	listing->needs_space = false;
}

static void start_word(struct listing *listing, const char *name)
{
	if (!listing->line_open)
		start_line(listing);
	if (listing->needs_space)
		buffer_put_byte(listing->out, ' ');
	listing->needs_space = true;
	if (name) {
		buffer_put_string(listing->out, name);
		buffer_put_byte(listing->out, '=');
	}
}

void listing_open_row(struct listing *listing, const char *name, const char *title)
{
	if (listing->is_json) {
		json_open_object(&listing->json, name);
	} else {
		start_line(listing);
		if (title)
			listing_label(listing, NULL, title);
	}
	listing->depth++;
}

void listing_close_row(struct listing *listing)
{
	listing->depth--;
	if (!listing->is_json) {
		end_line(listing);
		return;
	}
	json_close_object(&listing->json);
	if (!listing->depth)
		json_end_line(&listing->json);
}

void listing_open_table(struct listing *listing, const char *name)
{
	if (listing->is_json)
		json_open_array(&listing->json, name);
}

void listing_close_table(struct listing *listing)
{
	if (listing->is_json)
		json_close_array(&listing->json);
}

static void open_bracket(struct listing *listing, const char *name, char bracket)
{
	start_word(listing, name);
	buffer_put_byte(listing->out, bracket);
	listing->needs_space = false;
}

static void close_bracket(struct listing *listing, char bracket)
{
	if (!listing->line_open)
		start_line(listing);
	buffer_put_byte(listing->out, bracket);
	listing->needs_space = true;
}

void listing_open_object(struct listing *listing, const char *name)
{
	if (listing->is_json)
		json_open_object(&listing->json, name);
	else
		open_bracket(listing, name, '{');
}

void listing_close_object(struct listing *listing)
{
	if (listing->is_json)
		json_close_object(&listing->json);
	else
		close_bracket(listing, '}');
}

void listing_open_array(struct listing *listing, const char *name)
{
	if (listing->is_json)
		json_open_array(&listing->json, name);
	else
		open_bracket(listing, name, '[');
}

void listing_close_array(struct listing *listing)
{
	if (listing->is_json)
		json_close_array(&listing->json);
	else
		close_bracket(listing, ']');
}

void listing_key(struct listing *listing, struct span name)
{
	if (listing->is_json) {
		json_key(&listing->json, name);
		return;
	}
	start_word(listing, NULL);
	text_safe(listing->out, name);
	buffer_put_byte(listing->out, '=');
	listing->needs_space = false;
}

void listing_label(struct listing *listing, const char *name, const char *label)
{
	if (listing->is_json) {
		json_string(&listing->json, name, label);
		return;
	}
	start_word(listing, NULL);
	console_style(listing->out, STYLE_BOLD);
	text_safe_string(listing->out, label);
	console_style(listing->out, STYLE_PLAIN);
}

#define DEFINE_VALUE(function, type, as_json, as_text) \
	void function(struct listing *listing, const char *name, type value) \
	{ \
		if (listing->is_json) { \
			as_json(&listing->json, name, value); \
		} else { \
			start_word(listing, name); \
			as_text(listing->out, value); \
		} \
	}

static void text_real(struct buffer *out, double value)
{
	buffer_printf(out, "%.17g", value);
}

// Quoted where it would otherwise not read as one word.
static void text_word(struct buffer *out, struct span text)
{
	bool is_word = text.size > 0;
	for (size_t i = 0; is_word && i < text.size; i++)
		is_word = text.data[i] != ' ' && text.data[i] != '"';
	if (is_word) {
		text_safe(out, text);
		return;
	}
	buffer_put_byte(out, '"');
	for (const uint8_t *quote; text.size && (quote = memchr(text.data, '"', text.size));) {
		size_t before = quote - text.data;
		text_safe(out, span_of(text.data, before));
		buffer_put_string(out, "\\\"");
		text = span_slice(text, before + 1, text.size);
	}
	text_safe(out, text);
	buffer_put_byte(out, '"');
}

DEFINE_VALUE(listing_unsigned, uint64_t, json_unsigned, text_unsigned)
DEFINE_VALUE(listing_signed, int64_t, json_signed, text_signed)
DEFINE_VALUE(listing_id, uint64_t, json_id, text_unsigned)
DEFINE_VALUE(listing_hex, uint64_t, json_address, text_address)
DEFINE_VALUE(listing_real, double, json_real, text_real)
DEFINE_VALUE(listing_bytes, struct span, json_bytes, text_hex_bytes)
DEFINE_VALUE(listing_text, struct span, json_text, text_word)

void listing_flag(struct listing *listing, const char *name, bool value)
{
	if (!value)
		return;
	if (listing->is_json) {
		json_bool(&listing->json, name, true);
	} else {
		start_word(listing, NULL);
		buffer_put_string(listing->out, name);
	}
}
