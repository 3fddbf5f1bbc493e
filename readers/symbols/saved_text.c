#include "readers/symbols/saved_text.h"

#include "readers/unwrap.h"

static void put_utf8(uint32_t code, struct buffer *out)
{
	static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
	unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	buffer_put_byte(out, leads[more] | code >> 6 * more);
	while (more--)
		buffer_put_byte(out, 0x80 | (code >> 6 * more & 0x3f));
}

static void put_utf16(struct span text, enum byte_order order, struct buffer *out)
{
	for (size_t at = 0; at + 2 <= text.size; at += 2) {
		uint32_t code = load_u16(text.data + at, order);
		if ((code & 0xfc00) == 0xd800 && at + 4 <= text.size) {
			at += 2;
			code = 0x10000 +
			       ((code & 0x3ff) << 10 | (load_u16(text.data + at, order) & 0x3ff));
		}
		put_utf8(code, out);
	}
}

static void replace(struct buffer *text, struct buffer *with)
{
	buffer_deinit(text);
	*text = *with;
	*with = (struct buffer){0};
}

struct pdata_error *saved_text_decode(struct buffer *text)
{
	AUTO(buffer_deinit) struct buffer decoded = {0};
	if (wrapper_name(buffer_span(text))) {
		TRY(unwrap_all(buffer_span(text), LIMIT_SYMBOL_FILE_SIZE, &decoded));
		replace(text, &decoded);
	}
	bool is_big = span_starts_with(buffer_span(text), span_of_string("\xfe\xff"));
	if (is_big || span_starts_with(buffer_span(text), span_of_string("\xff\xfe"))) {
		put_utf16(buffer_span(text), is_big ? ORDER_BIG : ORDER_LITTLE, &decoded);
		replace(text, &decoded);
	}
	if (span_starts_with(buffer_span(text), span_of_string("\xef\xbb\xbf")))
		buffer_drop_front(text, 3);
	if (text->size && !memchr(text->data, '\n', text->size))
		for (size_t i = 0; i < text->size; i++)
			if (text->data[i] == '\r')
				text->data[i] = '\n';
	buffer_string(text);
	return buffer_check(text);
}

char *saved_text_line(struct buffer *text, size_t *at)
{
	if (*at >= text->size)
		return NULL;
	char *line = (char *)text->data + *at;
	char *end = memchr(line, '\n', text->size - *at);
	if (!end)
		end = (char *)text->data + text->size;
	*at += end - line + 1;
	while (end > line && is_blank(end[-1]))
		end--;
	*end = '\0';
	return skip_blanks(line);
}

bool saved_text_hex(char **at, uint64_t *ret)
{
	// One more than each digit's value. A table spares a branch that no processor can predict.
	static const uint8_t digits[256] = {
		['0'] = 1,  2,	3,  4,	5,  6,	7, 8, 9, 10, //
		['a'] = 11, 12, 13, 14, 15, 16,		     //
		['A'] = 11, 12, 13, 14, 15, 16,
	};
	char *first = *at;
	if (first[0] == '0' && (first[1] == 'x' || first[1] == 'X'))
		first += 2;
	uint64_t value = 0;
	char *end = first;
	for (; digits[(uint8_t)*end]; end++)
		value = value << 4 | (digits[(uint8_t)*end] - 1U);
	if (end == first || end - first > 16 || !is_blank(*end))
		return false;
	*at = skip_blanks(end);
	*ret = value;
	return true;
}
