// Fast, safe formatting into a buffer.
#pragma once

#include "format/base/buffer.h"

void text_unsigned(struct buffer *out, uint64_t value);
void text_signed(struct buffer *out, int64_t value);
void text_hex(struct buffer *out, uint64_t value);     // Without 0x.
void text_address(struct buffer *out, uint64_t value); // With 0x.
void text_hex_bytes(struct buffer *out, struct span bytes);

// Right-aligned in `width` columns, padded with `fill`.
void text_unsigned_padded(struct buffer *out, uint64_t value, unsigned width, char fill);
void text_hex_padded(struct buffer *out, uint64_t value, unsigned width, char fill);

// What ends the noun after a count.
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

// Seconds with 6 or 9 decimals.
void text_seconds(struct buffer *out, uint64_t nanoseconds, unsigned decimals);
// Such as "1.5 MiB".
void text_size(struct buffer *out, uint64_t bytes);

// Text from a recording, for a terminal: control characters, direction overrides and invalid
// UTF-8 become \xNN. Returns how many columns it takes, by the locale's wcwidth().
size_t text_safe(struct buffer *out, struct span text);

static inline size_t text_safe_string(struct buffer *out, const char *text)
{
	return text_safe(out, span_of_string(text));
}

// The same in exactly `width` columns, or at most that many unless `pad`. What does not fit loses
// its middle to "...".
void text_fitted(struct buffer *out, struct span text, size_t width, bool pad);

// Quoted if a shell would not take it as one word.
void text_shell_word(struct buffer *out, const char *word);

// The length of the valid UTF-8 character that starts the text, or 0; and its code point.
size_t utf8_decode(struct span text, uint32_t *code_point);
