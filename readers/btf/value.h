// Reads bytes as a value of a BTF type, in the BTF's byte order.
#pragma once

#include "readers/btf/btf.h"

enum {
	LIMIT_BTF_VALUES = 1 << 16, // Members and elements read from one value.
};

enum value_kind {
	VALUE_UNSIGNED,
	VALUE_SIGNED,
	VALUE_BOOL,
	VALUE_POINTER,
	VALUE_REAL,
	VALUE_TEXT,  // An array of characters, or the name of an enumerator.
	VALUE_BYTES, // What fits nothing else, such as a 128-bit integer.
	VALUE_STRUCT,
	VALUE_ARRAY,
	VALUE_STRUCT_END,
	VALUE_ARRAY_END,
};

struct value {
	enum value_kind kind;
	const char *name; // NULL for an array's element.
	uint64_t integer; // Sign-extended.
	unsigned bits;	  // Of an integer.
	bool is_enum;
	double real;
	struct span bytes;
};

typedef void value_fn(void *context, const struct value *value);

// Visit each member of a struct or a union, depth first; any other type is one member called
// "value". The members of an anonymous member count as its parent's, as in C. What lies outside
// the bytes or past a limit is left out, but every struct and array that starts also ends.
void btf_value_walk(const struct btf_types *btf, uint32_t id, struct span bytes, value_fn *visit,
		    void *context);
