// A cell is one typed value: that of a field in a sample, or of a column in a table.
#pragma once

#include "format/text/json.h"

enum cell_type {
	CELL_ABSENT,  // The sample has no such field.
	CELL_UNKNOWN, // It has, but the value cannot be found: a function without a name.
	CELL_BOOL,
	CELL_UNSIGNED,
	CELL_SIGNED,
	CELL_WIDE, // These two may pass 2^53, so JSON has them as strings.
	CELL_WIDE_SIGNED,
	CELL_ADDRESS,
	CELL_TIME,     // In nanoseconds.
	CELL_DURATION, // Likewise.
	CELL_REAL,
	CELL_TEXT,
};

enum {
	CELL_FLEETING = 1 << 0,	 // Its text lasts only until the next field is read.
	CELL_IN_KERNEL = 1 << 1, // These two are said of a function.
	CELL_INLINED = 1 << 2,
};

// It has no padding, so cells whose texts are interned can be compared and hashed as bytes.
struct cell {
	uint16_t type, marks;
	uint32_t size; // Of the text, which need not end in a NUL.
	union {
		uint64_t number; // Sign-extended.
		double real;
		const char *text;
	};
};

static inline struct cell cell_number(enum cell_type type, uint64_t number)
{
	return (struct cell){.type = type, .number = number};
}

static inline struct cell cell_real(double real)
{
	return (struct cell){.type = CELL_REAL, .real = real};
}

// For a string that lasts as long as the replay does. NULL is unknown.
static inline struct cell cell_string(const char *string)
{
	struct cell cell = {string ? CELL_TEXT : CELL_UNKNOWN, 0, string ? strlen(string) : 0};
	cell.text = string;
	return cell;
}

// For any other text.
static inline struct cell cell_fleeting(struct span text)
{
	struct cell cell = {CELL_TEXT, CELL_FLEETING, text.size};
	cell.text = text.size ? (const char *)text.data : "";
	return cell;
}

static inline struct span cell_span(struct cell cell)
{
	return span_of(cell.text, cell.size);
}

static inline bool cell_type_is_integer(enum cell_type type)
{
	return type >= CELL_BOOL && type <= CELL_DURATION;
}

static inline bool cell_type_is_signed(enum cell_type type)
{
	return type == CELL_SIGNED || type == CELL_WIDE_SIGNED;
}

// Numbers by value, before texts, before what is missing.
int cell_compare(struct cell a, struct cell b);

struct interner;

// Point a text at the interner's copy, which ends in a NUL. Other cells stay as they are.
MUST_USE struct pdata_error *cell_keep(struct cell *cell, struct interner *strings);

// For people: a duration has a unit, and what is missing is "-". Text still needs text_safe().
void cell_print(struct buffer *out, struct cell cell);
// For programs: times and durations in nanoseconds. `key` is as in json.h. What is absent is null.
void cell_json(struct json *json, const char *key, struct cell cell);
// The same as a field of RFC 4180. Text that a spreadsheet would run gets a ' in front.
void cell_csv(struct buffer *out, struct cell cell);
