#include "readers/symbols/saved_text.h"

#include <errno.h>
#include <iconv.h>

#include "readers/unwrap.h"

static struct pdata_error *decode_utf16(struct buffer *text, struct buffer *out)
{
	char *from = (char *)text->data, *to = (char *)buffer_reserve(out, text->size / 2 * 3);
	if (!to)
		return error_no_memory();
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter == -1)
		return errno == ENOMEM ? error_no_memory()
				       : error_system(errno, "cannot decode UTF-16");
	size_t left = text->size, room = text->size / 2 * 3;
	// EINVAL says only that the last character was cut.
	bool is_bad = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != EINVAL;
	iconv_close(converter);
	out->size = (uint8_t *)to - out->data;
	return is_bad ? error_new(ERROR_FORMAT, "offset %#zx: not valid UTF-16", text->size - left)
		      : NULL;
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
	if (span_starts_with(buffer_span(text), span_of_string("\xfe\xff")) ||
	    span_starts_with(buffer_span(text), span_of_string("\xff\xfe"))) {
		TRY(decode_utf16(text, &decoded));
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
