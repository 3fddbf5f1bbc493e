#include "format/text/text.h"

#include <wchar.h>

static const char hex_digits[] = "0123456789abcdef";

static unsigned decimal_length(uint64_t value)
{
	unsigned length = 1;
	for (; value >= 10000; value /= 10000)
		length += 4;
	return length + (value >= 10) + (value >= 100) + (value >= 1000);
}

// Make room for `length` digits and their padding, and return the end of it.
static inline uint8_t *make_room(struct buffer *out, unsigned length, unsigned width, char fill)
{
	unsigned total = MAX(length, width);
	uint8_t *room = buffer_extend(out, total);
	if (room && total > length)
		memset(room, fill, total - length);
	return room ? room + total : NULL;
}

void text_unsigned_padded(struct buffer *out, uint64_t value, unsigned width, char fill)
{
	uint8_t *end = make_room(out, decimal_length(value), width, fill);
	if (!end)
		return;
	for (; value >= 100; value /= 100) {
		unsigned pair = value % 100;
		*--end = '0' + pair % 10;
		*--end = '0' + pair / 10;
	}
	*--end = '0' + value % 10;
	if (value >= 10)
		*--end = '0' + value / 10;
}

// Eight digits at once, the first in the top byte.
static uint64_t hex_digits_of(uint32_t value)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t nibbles = value;
	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
	nibbles = (nibbles | nibbles << 4) & 0xf * ones;
	return nibbles + '0' * ones + ((nibbles + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
}

// Whole words are written, and then overwritten or left past the end, so that no digit is a
// branch.
void text_hex_padded(struct buffer *out, uint64_t value, unsigned width, char fill)
{
	enum {
		DIGITS = 16
	};
	if (width > DIGITS)
		buffer_fill(out, fill, width - DIGITS);
	uint8_t *room = buffer_reserve(out, 2 * DIGITS);
	if (!room)
		return;
	unsigned length = (67 - __builtin_clzll(value | 1)) / 4,
		 total = MAX(length, MIN(width, DIGITS));
	value <<= 4 * (DIGITS - length);
	memset(room, fill, DIGITS);
	store_u64(room + total - length, hex_digits_of(value >> 32), ORDER_BIG);
	if (length > 8)
		store_u64(room + total - length + 8, hex_digits_of(value), ORDER_BIG);
	out->size += total;
}

void text_unsigned(struct buffer *out, uint64_t value)
{
	text_unsigned_padded(out, value, 0, ' ');
}

void text_signed(struct buffer *out, int64_t value)
{
	if (value < 0)
		buffer_put_byte(out, '-');
	text_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void text_hex(struct buffer *out, uint64_t value)
{
	text_hex_padded(out, value, 0, ' ');
}

void text_address(struct buffer *out, uint64_t value)
{
	buffer_put(out, "0x", 2);
	text_hex(out, value);
}

void text_hex_bytes(struct buffer *out, struct span bytes)
{
	uint8_t *room = buffer_extend(out, bytes.size * 2);
	for (size_t i = 0; room && i < bytes.size; i++) {
		room[2 * i] = hex_digits[bytes.data[i] >> 4];
		room[2 * i + 1] = hex_digits[bytes.data[i] & 15];
	}
}

void text_seconds(struct buffer *out, uint64_t nanoseconds, unsigned decimals)
{
	uint64_t fraction = nanoseconds % NSEC_PER_SEC;
	for (unsigned place = decimals; place < 9; place++)
		fraction /= 10;
	text_unsigned(out, nanoseconds / NSEC_PER_SEC);
	buffer_put_byte(out, '.');
	text_unsigned_padded(out, fraction, decimals, '0');
}

void text_size(struct buffer *out, uint64_t bytes)
{
	static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
	if (bytes < 1024) {
		buffer_printf(out, "%u B", (unsigned)bytes);
		return;
	}
	double size = bytes / 1024.0;
	size_t unit = 0;
	for (; size >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		size /= 1024;
	buffer_printf(out, "%.1f %s", size, units[unit]);
}

void text_shell_word(struct buffer *out, const char *word)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
				    "%+,-./:=@_";
	const char *quote = !*word || word[strspn(word, plain)] ? "'" : "";
	buffer_put_string(out, quote);
	for (; *word; word++) {
		if (*word == '\'')
			buffer_put_string(out, "'\\'");
		buffer_put_byte(out, *word);
	}
	buffer_put_string(out, quote);
}

size_t utf8_decode(struct span text, uint32_t *code_point)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	if (!text.size)
		return 0;
	uint8_t lead = text.data[0];
	if (lead < 0x80) {
		*code_point = lead;
		return 1;
	}
	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	if (lead < 0xc0 || lead > 0xf4 || length > text.size)
		return 0;
	uint32_t value = lead & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text.data[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text.data[i] & 0x3f);
	}
	*code_point = value;
	bool is_surrogate = value >= 0xd800 && value < 0xe000;
	return value < smallest[length] || value > 0x10ffff || is_surrogate ? 0 : length;
}

static bool is_harmless(uint32_t code_point)
{
	bool is_control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
	bool changes_flow = (code_point >= 0x2028 && code_point <= 0x202e) ||
			    (code_point >= 0x2066 && code_point <= 0x2069);
	return !is_control && !changes_flow;
}

// A character that the locale does not know is shown as one box.
static size_t columns_of(uint32_t code_point)
{
	return abs(wcwidth((wchar_t)code_point));
}

// Whether all eight bytes are printable ASCII.
static bool is_all_plain(uint64_t bytes)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	return !((bytes | (bytes + ones) | (bytes - ' ' * ones)) & 0x80 * ones);
}

size_t text_safe(struct buffer *out, struct span text)
{
	size_t columns = 0;
	while (text.size) {
		size_t plain = 0;
		while (plain + 8 <= text.size &&
		       is_all_plain(load_u64(text.data + plain, ORDER_HOST)))
			plain += 8;
		while (plain < text.size && text.data[plain] >= ' ' && text.data[plain] < 0x7f)
			plain++;
		uint32_t code_point = 0;
		size_t length = plain ? plain : utf8_decode(text, &code_point);
		if (plain || (length && is_harmless(code_point))) {
			buffer_put(out, text.data, length);
			columns += plain ? plain : columns_of(code_point);
		} else {
			length = 1;
			buffer_put(out, "\\x", 2);
			text_hex_padded(out, text.data[0], 2, '0');
			columns += 4;
		}
		text = span_slice(text, length, text.size);
	}
	return columns;
}

// Go past characters of valid UTF-8 until *columns, which counts them, is `most`; or would pass it.
static size_t skip_columns(const struct buffer *text, size_t at, size_t *columns, size_t most)
{
	uint32_t code_point = 0;
	for (size_t length;
	     (length = utf8_decode(span_slice(buffer_span(text), at, 4), &code_point)) &&
	     *columns + columns_of(code_point) <= most;
	     at += length)
		*columns += columns_of(code_point);
	return at;
}

void text_fitted(struct buffer *out, struct span text, size_t width, bool pad)
{
	size_t start = out->size, columns = text_safe(out, text);
	if (columns > width && !out->failed) {
		size_t dots = MIN(width, 3), tail = (width - dots) / 3, head = 0;
		size_t cut = skip_columns(out, start, &head, width - dots - tail), skipped = head;
		size_t resume = skip_columns(out, cut, &skipped, columns - tail);
		if (skipped < columns - tail) // A wide character lies across the edge.
			resume = skip_columns(out, resume, &skipped, skipped + 2);
		memset(out->data + cut, '.', dots);
		memmove(out->data + cut + dots, out->data + resume, out->size - resume);
		out->size -= resume - cut - dots;
		columns = head + dots + columns - skipped;
	}
	buffer_fill(out, ' ', pad && columns < width ? width - columns : 0);
}
