#include "format/layout.h"

#include "format/attr.h"

DEFINE_LAYOUT(item_u16, ITEM_U16_FIELDS)
DEFINE_LAYOUT(item_u32, ITEM_U32_FIELDS)
DEFINE_LAYOUT(item_hex32, ITEM_HEX32_FIELDS)
DEFINE_LAYOUT(item_hex, ITEM_HEX_FIELDS)
DEFINE_LAYOUT(item_id, ITEM_ID_FIELDS)
DEFINE_LAYOUT(item_text, ITEM_TEXT_FIELDS)

enum {
	CSTR_ALIGNMENT = 8,
	HSTR_ALIGNMENT = 64,
};

// Fields

size_t field_width(const struct field *field)
{
	static const uint8_t widths[WIRE_group + 1] = {
		[WIRE_u8] = 1,	[WIRE_u16] = 2, [WIRE_u32] = 4, [WIRE_u64] = 8,
		[WIRE_s16] = 2, [WIRE_s32] = 4, [WIRE_s64] = 8,
	};
	return widths[field->wire];
}

static size_t member_width(const struct field *field)
{
	return field_width(field) ? field_width(field) : sizeof(uint64_t);
}

uint64_t field_integer(const struct field *field, const void *value)
{
	size_t width = member_width(field);
	uint64_t integer = load_uint(field_member(field, value), width, ORDER_HOST);
	bool is_short_and_signed = field->wire == WIRE_s16 || field->wire == WIRE_s32;
	return is_short_and_signed ? (uint64_t)sign_extend(integer, width * 8) : integer;
}

void field_set_integer(const struct field *field, void *value, uint64_t integer)
{
	store_uint(field_member(field, value), member_width(field), integer, ORDER_HOST);
}

static bool applies(const struct field *field, const struct scope *scope, const void *value)
{
	if (field->sample_type && !(scope->attr && scope->attr->sample_type & field->sample_type))
		return false;
	if (field->read_format && !(scope->attr && scope->attr->read_format & field->read_format))
		return false;
	return !field->when || field->when(scope, value);
}

bool field_is_present(const struct layout *layout, const struct field *field,
		      const struct scope *scope, const void *value)
{
	uint64_t absent = load_u64(value, ORDER_HOST);
	return !(absent & BIT(field - layout->fields)) && applies(field, scope, value);
}

// Whether the layout, and not the input, says how many bytes or items the field has.
static bool has_set_count(const struct field *field)
{
	return field->count || field->count_of;
}

static uint64_t set_count(const struct field *field, const struct scope *scope, const void *value)
{
	return field->count_of ? field->count_of(scope, value) : field->count;
}

// Move the parts of a C bit-field between the little-endian and the big-endian arrangement.
static uint64_t rearrange(const struct field *field, uint64_t from, enum byte_order to)
{
	unsigned total = field_width(field) * 8;
	const struct bit_range *range = field->bits;
	uint64_t result = 0;
	for (unsigned low = 0, width; low < total; low += width) {
		width = range->width ? range++->width : 1;
		unsigned high = total - low - width;
		uint64_t part = from >> (to == ORDER_BIG ? low : high) & (BIT(width) - 1);
		result |= part << (to == ORDER_BIG ? high : low);
	}
	return result;
}

static uint64_t wire_integer(const struct field *field, uint64_t integer, enum byte_order order)
{
	return field->bitfield && order == ORDER_BIG ? rearrange(field, integer, order) : integer;
}

// Decoding, and swapping, which is decoding that writes each integer to a mirror as it goes

struct walk {
	struct cursor *c;
	struct scope scope;
	uint8_t *mirror; // Corresponds to c->start; NULL when only decoding.
	bool has_unknown;
};

static bool walk_layout(struct walk *walk, const struct layout *layout, void *value);

// Store in the mirror the integer that was just read.
static void reflect(struct walk *walk, size_t width, uint64_t integer)
{
	if (walk->mirror && !walk->c->overrun)
		store_uint(walk->mirror + cursor_offset(walk->c) - width, width, integer,
			   order_opposite(walk->c->order));
}

static uint64_t walk_prefix(struct walk *walk, size_t width)
{
	uint64_t count = cursor_uint(walk->c, width);
	reflect(walk, width, count);
	return count;
}

static uint64_t walk_integer(struct walk *walk, const struct field *field)
{
	if (field->wire == WIRE_uleb || field->wire == WIRE_sleb)
		return cursor_leb128(walk->c, field->wire == WIRE_sleb);
	size_t width = field_width(field);
	uint64_t integer = cursor_uint(walk->c, width);
	if (field->bitfield && walk->c->order == ORDER_BIG)
		integer = rearrange(field, integer, ORDER_LITTLE);
	if (walk->mirror)
		reflect(walk, width, wire_integer(field, integer, order_opposite(walk->c->order)));
	return integer;
}

// False if the field has no count, and so runs as far as it can.
static bool walk_count(struct walk *walk, const struct field *field, const void *value,
		       uint64_t *count)
{
	if (field->prefix) {
		*count = walk_prefix(walk, field->prefix);
	} else if (field->size_at) {
		struct cursor ahead = *walk->c;
		cursor_take(&ahead, field->size_at, 1);
		*count = cursor_u32(&ahead);
	} else if (has_set_count(field)) {
		*count = set_count(field, &walk->scope, value);
	} else {
		return false;
	}
	return true;
}

static struct span walk_bytes(struct walk *walk, const struct field *field, const void *value)
{
	uint64_t size = cursor_left(walk->c);
	walk_count(walk, field, value, &size);
	return cursor_span(walk->c, size);
}

// Some writers leave out the padding, and even the NUL.
static struct span walk_cstr(struct walk *walk)
{
	size_t left = cursor_left(walk->c);
	struct span text = span_until_nul(span_of(walk->c->pos, left));
	cursor_take(walk->c, MIN(left, ALIGN_UP(text.size + 1, CSTR_ALIGNMENT)), 1);
	return text;
}

// The size of every item of a layout that is only plain integers; otherwise 0.
static size_t fixed_size(const struct layout *layout)
{
	size_t size = 0;
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];
		if (!field_width(field) || field->when || field->optional || field->sample_type ||
		    field->read_format)
			return 0;
		size += field_width(field);
	}
	return size;
}

static struct list list_since(const struct cursor *c, const uint8_t *first, uint64_t count)
{
	return (struct list){span_of(first, c->pos - first), c->overrun ? 0 : count, c->order};
}

static struct list walk_list(struct walk *walk, const struct field *field, const void *value)
{
	struct cursor *c = walk->c;
	const struct layout *layout = field->of();
	size_t item_size = fixed_size(layout);
	uint64_t count = item_size ? cursor_left(c) / item_size : 0;
	bool counted = walk_count(walk, field, value, &count) || item_size;
	const uint8_t *first = c->pos;
	if (item_size && !walk->mirror) {
		cursor_take(c, count, item_size);
		return list_since(c, first, count);
	}

	uint64_t done = 0;
	for (; !c->overrun && (counted ? done < count : cursor_left(c) > 0); done++) {
		union any_value item;
		const uint8_t *before = c->pos;
		// An item takes at least a byte, so the input bounds this loop whatever the count.
		if (walk_layout(walk, layout, &item) && c->pos == before)
			c->overrun = true;
	}
	return list_since(c, first, done);
}

static struct list walk_group(struct walk *walk, const struct field *field, const void *value)
{
	struct cursor *c = walk->c;
	uint64_t size = cursor_left(c);
	bool sized = walk_count(walk, field, value, &size);
	const uint8_t *first = c->pos, *end = c->end;
	if (size > cursor_left(c)) {
		c->overrun = true;
		return list_since(c, first, 0);
	}

	union any_value item;
	c->end = first + size;
	if (walk_layout(walk, field->of(), &item) && sized) {
		// What a newer writer added can only be stepped over.
		struct span unknown = cursor_rest(c);
		for (size_t i = 0; walk->mirror && i < unknown.size; i++)
			walk->has_unknown |= unknown.data[i] != 0;
	}
	c->end = end;
	return list_since(c, first, 1);
}

static void walk_field(struct walk *walk, const struct field *field, void *value)
{
	struct span *span = field_member(field, value);
	struct list *list = field_member(field, value);
	switch (field->wire) {
	case WIRE_bytes:
		*span = walk_bytes(walk, field, value);
		break;
	case WIRE_chars:
		*span = span_until_nul(walk_bytes(walk, field, value));
		break;
	case WIRE_cstr:
		*span = walk_cstr(walk);
		break;
	case WIRE_hstr:
		*span = span_until_nul(cursor_span(walk->c, walk_prefix(walk, sizeof(uint32_t))));
		break;
	case WIRE_list:
		*list = walk_list(walk, field, value);
		break;
	case WIRE_group:
		*list = walk_group(walk, field, value);
		break;
	default:
		field_set_integer(field, value, walk_integer(walk, field));
		if (field->is_version)
			walk->scope.version = field_integer(field, value);
	}
}

// Whether an optional field is there: whole, and not just some padding.
static bool fits(const struct walk *walk, const struct field *field, const struct layout *layout,
		 const void *value)
{
	if (field_width(field) || !cursor_left(walk->c))
		return cursor_left(walk->c) >= MAX(field_width(field), 1);
	struct cursor ahead = *walk->c;
	struct walk trial = {.c = &ahead, .scope = walk->scope};
	union any_value scratch;
	memcpy(&scratch, value, layout->size);
	walk_field(&trial, field, &scratch);
	return !ahead.overrun;
}

static bool walk_layout(struct walk *walk, const struct layout *layout, void *value)
{
	uint64_t absent = 0;
	memset(value, 0, layout->size);
	for (size_t i = 0; i < layout->field_count && !walk->c->overrun; i++) {
		const struct field *field = &layout->fields[i];
		if (!applies(field, &walk->scope, value))
			continue;
		if (field->optional && (absent || !fits(walk, field, layout, value)))
			absent |= BIT(i);
		else
			walk_field(walk, field, value);
	}
	store_u64(value, absent, ORDER_HOST);
	return !walk->c->overrun;
}

static struct walk walk_over(struct cursor *c, const struct scope *scope, uint8_t *mirror)
{
	return (struct walk){c, scope ? *scope : (struct scope){0}, mirror, false};
}

bool field_decode(const struct field *field, const struct scope *scope, struct cursor *c,
		  void *value)
{
	struct walk walk = walk_over(c, scope, NULL);
	if (applies(field, &walk.scope, value))
		walk_field(&walk, field, value);
	return !c->overrun;
}

bool layout_decode(layout_fn *layout, const struct scope *scope, struct cursor *c, void *value)
{
	struct walk walk = walk_over(c, scope, NULL);
	return walk_layout(&walk, layout(), value);
}

bool layout_swap(layout_fn *layout, const struct scope *scope, struct cursor *c, uint8_t *mirror,
		 bool *has_unknown)
{
	union any_value value;
	struct walk walk = walk_over(c, scope, mirror);
	bool whole = walk_layout(&walk, layout(), &value);
	*has_unknown |= walk.has_unknown;
	return whole;
}

bool list_next(struct list_items *items, void *value)
{
	if (!items->left)
		return false;
	items->left--;
	return layout_decode(items->layout, items->scope, &items->cursor, value);
}

// Encoding

// Exactly `size` bytes: the text, cut or padded with zeros.
static void put_sized(struct buffer *out, struct span text, size_t size)
{
	buffer_put(out, text.data, MIN(text.size, size));
	buffer_fill(out, 0, size - MIN(text.size, size));
}

static void put_bytes(struct buffer *out, const struct field *field, const struct scope *scope,
		      const void *value)
{
	const struct span *bytes = field_member(field, value);
	if (field->prefix)
		buffer_put_uint(out, field->prefix, bytes->size);
	put_sized(out, *bytes, has_set_count(field) ? set_count(field, scope, value) : bytes->size);
}

static void put_items(struct buffer *out, const struct field *field, const struct scope *scope,
		      const struct list *list)
{
	if (field->prefix)
		buffer_put_uint(out, field->prefix,
				field->wire == WIRE_group ? list->bytes.size : list->count);
	size_t start = out->size;
	buffer_put_span(out, list->bytes);
	if (list->order == out->order || out->failed || !list->bytes.size)
		return;

	union any_value item;
	struct cursor c = cursor_over(list->bytes, list->order);
	struct walk walk = walk_over(&c, scope, out->data + start);
	for (uint64_t i = 0; i < list->count && walk_layout(&walk, field->of(), &item);)
		i++;
}

static void put_field(struct buffer *out, const struct field *field, const struct scope *scope,
		      const void *value)
{
	const struct span *text = field_member(field, value);
	switch (field->wire) {
	case WIRE_bytes:
	case WIRE_chars:
		put_bytes(out, field, scope, value);
		break;
	case WIRE_cstr:
		put_sized(out, *text, ALIGN_UP(text->size + 1, CSTR_ALIGNMENT));
		break;
	case WIRE_hstr:
		buffer_put_uint(out, sizeof(uint32_t), ALIGN_UP(text->size + 1, HSTR_ALIGNMENT));
		put_sized(out, *text, ALIGN_UP(text->size + 1, HSTR_ALIGNMENT));
		break;
	case WIRE_list:
	case WIRE_group:
		put_items(out, field, scope, field_member(field, value));
		break;
	case WIRE_uleb:
		buffer_put_uleb128(out, field_integer(field, value));
		break;
	case WIRE_sleb:
		buffer_put_sleb128(out, (int64_t)field_integer(field, value));
		break;
	default:
		buffer_put_uint(out, field_width(field),
				wire_integer(field, field_integer(field, value), out->order));
	}
}

void layout_encode(layout_fn *layout, const struct scope *scope, const void *value,
		   struct buffer *out)
{
	const struct layout *described = layout();
	struct scope current = scope ? *scope : (struct scope){0};
	for (size_t i = 0; i < described->field_count; i++) {
		const struct field *field = &described->fields[i];
		if (!field_is_present(described, field, &current, value))
			continue;
		put_field(out, field, &current, value);
		if (field->is_version)
			current.version = field_integer(field, value);
	}
}
