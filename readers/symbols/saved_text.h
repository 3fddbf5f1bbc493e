// Lists of symbols as people save them: compressed or not, in UTF-8 or UTF-16, with any line ends.
#pragma once

#include "format/base/buffer.h"

#define LIMIT_SYMBOL_FILE_SIZE MIB(1024) // A kallsyms, JIT map or jitdump, decompressed.

// Turn a file's bytes, in place, into UTF-8 that is followed by a NUL.
MUST_USE struct pdata_error *saved_text_decode(struct buffer *text);

// Cut the next line out of decoded text, less its outer blanks; NULL at the end. *at starts as 0,
// and passes the text's size if the line had no end.
char *saved_text_line(struct buffer *text, size_t *at);

// Step over a hexadecimal number, with or without "0x", and the blanks that must follow it.
bool saved_text_hex(char **at, uint64_t *ret);

static inline bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r';
}

static inline char *skip_blanks(char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}
