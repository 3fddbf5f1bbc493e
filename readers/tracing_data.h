// Splits the TRACING_DATA feature into its parts, and reads a tracepoint's format.
// The reader sets that feature from whichever records carry it, simpleperf's included.
#pragma once

#include "format/recording.h"
#include "format/tracing_data.h"

// The result borrows from `bytes`. After an error it holds the parts before the damage.
MUST_USE struct pdata_error *tracing_data_decode(struct span bytes, struct tracing_data *ret);

// The name and id at the top of a format's text. False if it does not start with them.
bool format_file_identity(const struct format_file *file, struct span *name, uint64_t *id);

// Name each unnamed tracepoint event SYSTEM:NAME, if the recording has its format.
MUST_USE struct pdata_error *tracing_data_name_events(struct recording *recording);

enum trace_place {
	TRACE_FIXED,	// At the field's offset. Size 0 runs to the end of the payload.
	TRACE_DATA_LOC, // The field holds size << 16 | offset.
	TRACE_REL_LOC,	// Likewise, with the offset counted from the end of the field.
};

enum trace_kind {
	TRACE_INTEGER,
	TRACE_ADDRESS, // A pointer.
	TRACE_TEXT,
	TRACE_ARRAY, // Of integers.
	TRACE_BYTES,
};

struct trace_field {
	struct span declaration, name;
	uint32_t offset, size;
	uint8_t item_size; // Of an integer, an address or an array's item.
	bool is_signed;
	bool is_common; // One of those that start every payload.
	enum trace_place place;
	enum trace_kind kind;
};

// Borrows from the text that it was read from.
struct trace_format {
	struct span system, name;
	uint64_t id; // The config of the events that use it.
	enum byte_order order;
	VECTOR(struct trace_field) fields;
	struct span print_format; // What follows "print fmt:".
};

MUST_USE struct pdata_error *trace_format_parse(const struct format_file *file,
						enum byte_order order, struct trace_format *ret);
void trace_format_deinit(struct trace_format *format);

// Find a field's bytes in a raw payload; text ends before its NUL. False if they are not all there.
bool trace_field_bytes(const struct trace_format *format, const struct trace_field *field,
		       struct span raw, struct span *ret);

// Item i of those bytes, sign-extended if the field is signed. An integer is its own item 0.
uint64_t trace_field_item(const struct trace_format *format, const struct trace_field *field,
			  struct span bytes, size_t i);
