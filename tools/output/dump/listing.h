// Named values, written as text or as JSON by the same calls.
//
// As text, a row is a line of name=value words. Objects and arrays stay on that line, in braces
// and brackets, while each row of a table gets an indented line of its own.
// A name is NULL for an item of an array.
#pragma once

#include "format/text/json.h"

struct listing {
	struct buffer *out;
	bool is_json;
	struct json json;
	unsigned depth;	  // Of the rows that are open.
	bool line_open;	  // Something has been written on this line.
	bool needs_space; // Before the next word.
};

struct listing listing_to(struct buffer *out, bool is_json);

// A row. In JSON it is an object called `name`; as text it starts with `title`, unless NULL.
void listing_open_row(struct listing *listing, const char *name, const char *title);
void listing_close_row(struct listing *listing);

// An array of rows, which as text is only its rows.
void listing_open_table(struct listing *listing, const char *name);
void listing_close_table(struct listing *listing);

void listing_open_object(struct listing *listing, const char *name);
void listing_close_object(struct listing *listing);
void listing_open_array(struct listing *listing, const char *name);
void listing_close_array(struct listing *listing);

// Give the next value, whose own name must be NULL, a name that comes from a recording.
void listing_key(struct listing *listing, struct span name);

// A value that the text shows without its name, such as the type that opens a row.
void listing_label(struct listing *listing, const char *name, const char *label);

void listing_unsigned(struct listing *listing, const char *name, uint64_t value);
void listing_signed(struct listing *listing, const char *name, int64_t value);
void listing_id(struct listing *listing, const char *name, uint64_t value);
void listing_hex(struct listing *listing, const char *name, uint64_t value);
void listing_real(struct listing *listing, const char *name, double value);
void listing_flag(struct listing *listing, const char *name, bool value); // Nothing if false.
void listing_bytes(struct listing *listing, const char *name, struct span value);
void listing_text(struct listing *listing, const char *name, struct span value);

static inline void listing_string(struct listing *listing, const char *name, const char *text)
{
	listing_text(listing, name, span_of_string(text));
}
