// Reads BTF, the type information of BPF programs, in either byte order.
//
// Opening checks every length, kind, type id and string offset, so nothing after it can fail.
// Cycles are cut short where they are followed. The names here keep clear of libbpf's.
#pragma once

#include "format/base/buffer.h"
#include "format/base/vector.h"

enum {
	BTF_POINTER_SIZE = 8, // BPF is a 64-bit machine on every host.
	LIMIT_BTF_DEPTH = 32, // Of typedefs, arrays and members within one another.
};

enum type_kind {
	TYPE_VOID,
	TYPE_INT,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_ENUM,
	TYPE_FORWARD,
	TYPE_TYPEDEF,
	TYPE_VOLATILE,
	TYPE_CONST,
	TYPE_RESTRICT,
	TYPE_FUNCTION,
	TYPE_PROTOTYPE,
	TYPE_VARIABLE,
	TYPE_SECTION,
	TYPE_FLOAT,
	TYPE_DECLARATION_TAG,
	TYPE_TYPE_TAG,
	TYPE_ENUM64,
	TYPE_KINDS,
};

// A view of one blob, which must outlast it. Zeroed, it has no types and no strings.
struct btf_types {
	enum byte_order order;
	struct span types, strings;
	VECTOR(uint32_t) offsets; // Of type i + 1 in `types`; id 0 is void.
};

extern const struct btf_types no_btf; // A zeroed one.

struct type_info {
	enum type_kind kind;
	const char *name; // "" if it has none.
	uint32_t size;	  // In bytes, for the kinds that state one.
	uint32_t type;	  // What it refers to: an array's element, a prototype's result.
	uint32_t length;  // Of an array.
	uint32_t member_count;
	bool is_signed, is_bool;  // Of an integer or an enum.
	uint8_t bit_offset, bits; // Of an integer.
};

// A member, an enumerator, a parameter, or a variable of a section.
struct type_member {
	const char *name;
	uint32_t type;
	uint64_t bit_offset;
	uint64_t bits;	// Of a bit-field or a section's variable; otherwise 0.
	uint64_t value; // Of an enumerator, sign-extended if the enum is signed.
};

// Errors give offsets within the blob.
MUST_USE struct pdata_error *btf_types_init(struct btf_types *btf, struct span blob);
void btf_types_deinit(struct btf_types *btf);

// Ids run from 1 to this. Any other gives void.
static inline uint32_t btf_types_count(const struct btf_types *btf)
{
	return btf->offsets.count;
}

struct type_info btf_types_get(const struct btf_types *btf, uint32_t id);
struct type_member btf_types_member(const struct btf_types *btf, uint32_t id, uint32_t index);

// "" for an offset that is out of bounds.
const char *btf_types_string(const struct btf_types *btf, uint32_t offset);

// The type behind any typedefs, qualifiers and tags.
uint32_t btf_types_resolve(const struct btf_types *btf, uint32_t id);
// In bytes; false for a type that has none.
bool btf_types_size(const struct btf_types *btf, uint32_t id, uint64_t *ret);

// The id of "struct NAME", "union NAME", "enum NAME" or a bare NAME; 0 if there is none.
uint32_t btf_types_find(const struct btf_types *btf, const char *name);
// The id of a section of variables, such as ".bss"; or 0.
uint32_t btf_types_find_section(const struct btf_types *btf, const char *name);

// As bpftool spells it, such as "FUNC_PROTO".
const char *type_kind_name(enum type_kind kind);

// Turn `mirror`, a copy of the blob, to the other byte order.
MUST_USE struct pdata_error *btf_swap(struct span blob, uint8_t *mirror);

// Append a blob, in the same byte order, of only what is needed to read a value of one type,
// which becomes type 1. Pointers lose their targets.
MUST_USE struct pdata_error *btf_types_extract(const struct btf_types *btf, uint32_t id,
					       struct buffer *out);
