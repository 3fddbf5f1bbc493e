// Layouts: every record, feature and section is described once, as a list of fields.
//
//	#define POINT_FIELDS(F) F(u64, addr, HEX) F(cstr, name, TEXT, .when = has_name)
//	DECLARE_LAYOUT(point, POINT_FIELDS);	in a header: struct point and point_layout
//	DEFINE_LAYOUT(point, POINT_FIELDS)		in one source file
//
// A field is F(wire type, name, how to show it, other members of struct field...). The one list
// drives decoding, encoding, swapping byte order, the text and JSON dumps and SPEC.md's tables.
// Decoded text and lists are views of the input, which is never changed.
#pragma once

#include "format/base/buffer.h"
#include "format/base/cursor.h"

// Items still in their wire form. Read them with list_items() or list_u64().
struct list {
	struct span bytes;
	uint64_t count;
	enum byte_order order;
};

// Wire types and the members they become. "Counted" ones take their count from .prefix, .count or
// .count_of, and without any of those run to the end of the input.
#define WIRE_TYPES(F) \
	F(u8, uint8_t) \
	F(u16, uint16_t) \
	F(u32, uint32_t) \
	F(u64, uint64_t) \
	F(s16, int16_t) \
	F(s32, int32_t) \
	F(s64, int64_t) \
	F(uleb, uint64_t) /* LEB128; in pdata's own sections only. */ \
	F(sleb, int64_t) \
	F(bytes, struct span) /* Counted bytes. */ \
	F(chars, struct span) /* Counted bytes; the value ends at the first NUL. */ \
	F(cstr, struct span)  /* Text and a NUL, padded to 8 bytes from the start of the text. */ \
	F(hstr, struct span)  /* A u32 size, then text and a NUL padded to 64 bytes. */ \
	F(list, struct list)  /* Counted items of the layout .of. */ \
	F(group, struct list) /* One item of the layout .of; a .prefix or .count is its size. */

#define AS_WIRE_TYPEDEF(wire, type) typedef type wire_##wire;
#define AS_WIRE_ENUM(wire, type) WIRE_##wire,
WIRE_TYPES(AS_WIRE_TYPEDEF)
enum wire {
	WIRE_TYPES(AS_WIRE_ENUM)
};

enum show {
	SHOW_COUNT, // A number; an integer in JSON.
	SHOW_ID,    // A time or id that may pass 2^53; a decimal string in JSON.
	SHOW_HEX,   // An address, config or mask; for bytes, their hex digits.
	SHOW_FLOAT, // A u64 that holds an IEEE double.
	SHOW_TEXT,
	SHOW_ITEMS, // A list or a group.
	SHOW_NONE,  // Padding.
};

// What a layout depends on besides its own bytes.
struct scope {
	const struct attr *attr;
	bool branch_counters; // Some event of the attr's group asks for them.
	uint16_t misc;	      // Of the record's header.
	uint32_t cpus_available, cpus_online;
	uint32_t version; // Set by the enclosing field that has .is_version.
};

// A named range of bits, for a list that ends with a zero width. A NULL name marks reserved bits.
struct bit_range {
	const char *name;
	uint8_t width;
};

struct layout;
typedef const struct layout *layout_fn(void);

struct field {
	const char *name;
	enum wire wire;
	enum show show;
	size_t offset; // Of the member in the struct.

	// Whether the field is there. `self` is the struct, filled in up to this field.
	bool (*when)(const struct scope *scope, const void *self);
	uint64_t sample_type; // There only if the attr's sample_type has one of these bits.
	uint64_t read_format; // Likewise for read_format.
	bool optional;	      // Older writers stop before it: there only if bytes remain.

	uint8_t prefix; // Width of an integer before the field that holds its count.
	uint32_t count;
	uint64_t (*count_of)(const struct scope *scope, const void *self);
	uint8_t size_at; // A group that holds its own size, as a u32 at this offset.
	layout_fn *of;

	const struct bit_range *bits; // The parts of an integer, from bit 0 up.
	// A C bit-field: big-endian compilers place the parts from the top bit down. The member
	// always has the little-endian arrangement.
	bool bitfield;
	bool is_version;
};

struct layout {
	const char *name;
	const struct field *fields;
	size_t field_count; // At most 64.
	size_t size;	    // Of the struct.
};

// Every struct starts with `absent`, which has bit i set if optional field i was not there.
#define AS_MEMBER(wire, name, ...) wire_##wire name;
#define DECLARE_LAYOUT(tag, FIELDS) \
	struct tag { \
		uint64_t absent; \
		FIELDS(AS_MEMBER) \
	}; \
	layout_fn tag##_layout

#define AS_FIELD(type, member, how, ...) \
	{.name = #member, \
	 .wire = WIRE_##type, \
	 .show = SHOW_##how, \
	 .offset = offsetof(self, member), \
	 __VA_ARGS__},
#define DEFINE_LAYOUT(tag, FIELDS) \
	const struct layout *tag##_layout(void) \
	{ \
		typedef struct tag self; \
		static const struct field fields[] = {FIELDS(AS_FIELD)}; \
		static const struct layout layout = {#tag, fields, ARRAY_SIZE(fields), \
						     sizeof(self)}; \
		_Static_assert(ARRAY_SIZE(fields) <= 64 && \
				       sizeof(self) <= sizeof(union any_value), \
			       "the layout is too large"); \
		return &layout; \
	}

// Room for the struct of any layout.
union any_value {
	uint64_t absent;
	uint8_t bytes[1024];
};

// In all of these a NULL scope stands for an empty one.

// Fill `value` from the cursor. False if the bytes run out. Every list is checked to its last item.
MUST_USE bool layout_decode(layout_fn *layout, const struct scope *scope, struct cursor *c,
			    void *value);

// Append `value` in the buffer's byte order, with zeros for padding.
void layout_encode(layout_fn *layout, const struct scope *scope, const void *value,
		   struct buffer *out);

// Decode from the cursor, and turn the same bytes in `mirror`, a copy of all that the cursor
// spans, to the other byte order. Sets *has_unknown if a group has more than its known fields.
MUST_USE bool layout_swap(layout_fn *layout, const struct scope *scope, struct cursor *c,
			  uint8_t *mirror, bool *has_unknown);

// For code that works on any layout. `scope` is not NULL here.
MUST_USE bool field_decode(const struct field *field, const struct scope *scope, struct cursor *c,
			   void *value);
bool field_is_present(const struct layout *layout, const struct field *field,
		      const struct scope *scope, const void *value);
size_t field_width(const struct field *field); // Of a fixed-width integer; otherwise 0.
uint64_t field_integer(const struct field *field, const void *value); // Sign-extended.
void field_set_integer(const struct field *field, void *value, uint64_t integer);

static inline void *field_member(const struct field *field, const void *value)
{
	return (char *)value + field->offset;
}

//	struct cpu_cache cache;
//	struct list_items it = list_items(&list, cpu_cache_layout, NULL);
//	while (list_next(&it, &cache)) ...
struct list_items {
	struct cursor cursor;
	uint64_t left;
	layout_fn *layout;
	const struct scope *scope;
};

static inline struct list_items list_items(const struct list *list, layout_fn *layout,
					   const struct scope *scope)
{
	return (struct list_items){cursor_over(list->bytes, list->order), list->count, layout,
				   scope};
}

bool list_next(struct list_items *items, void *value);

// Item i of a list of 64-bit words.
static inline uint64_t list_u64(const struct list *list, size_t i)
{
	return load_u64(list->bytes.data + i * 8, list->order);
}

// To build a list, encode its items into a buffer.
static inline struct list list_of_buffer(const struct buffer *items, uint64_t count)
{
	return (struct list){buffer_span(items), count, items->order};
}

static inline struct list list_of_words(const uint64_t *words, size_t count)
{
	return (struct list){span_of(words, count * sizeof(*words)), count, ORDER_HOST};
}

// Items that are a single value, and are shown as one.
#define ITEM_U16_FIELDS(F) F(u16, value, COUNT)
#define ITEM_U32_FIELDS(F) F(u32, value, COUNT)
#define ITEM_HEX32_FIELDS(F) F(u32, value, HEX)
#define ITEM_HEX_FIELDS(F) F(u64, value, HEX)
#define ITEM_ID_FIELDS(F) F(u64, value, ID)
#define ITEM_TEXT_FIELDS(F) F(hstr, value, TEXT)
DECLARE_LAYOUT(item_u16, ITEM_U16_FIELDS);
DECLARE_LAYOUT(item_u32, ITEM_U32_FIELDS);
DECLARE_LAYOUT(item_hex32, ITEM_HEX32_FIELDS);
DECLARE_LAYOUT(item_hex, ITEM_HEX_FIELDS);
DECLARE_LAYOUT(item_id, ITEM_ID_FIELDS);
DECLARE_LAYOUT(item_text, ITEM_TEXT_FIELDS);

// Shorthands for the functions that a field list names in .when and .count_of. The expression
// sees `scope`, and `self` as a pointer to the given struct.
#define DEFINE_FIELD_FUNCTION(result, name, tag, expression) \
	static result name(const struct scope *scope, const void *value) \
	{ \
		__attribute__((unused)) const struct tag *self = value; \
		return (expression); \
	}
#define DEFINE_WHEN(name, tag, expression) DEFINE_FIELD_FUNCTION(bool, name, tag, expression)
#define DEFINE_COUNT(name, tag, expression) DEFINE_FIELD_FUNCTION(uint64_t, name, tag, expression)
