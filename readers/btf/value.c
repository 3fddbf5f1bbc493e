#include "readers/btf/value.h"

struct walk {
	const struct btf_types *btf;
	struct span bytes;
	value_fn *visit;
	void *context;
	unsigned depth, steps;
};

static void walk_member(struct walk *walk, struct type_member member);

static bool may_step(struct walk *walk)
{
	return walk->steps < LIMIT_BTF_VALUES && ++walk->steps;
}

// Big-endian compilers count bits from the top of the first byte.
static uint64_t load_bits(const struct walk *walk, uint64_t offset, unsigned bits)
{
	const uint8_t *data = walk->bytes.data;
	enum byte_order order = walk->btf->order;
	if (offset % 8 == 0 && (bits == 8 || bits == 16 || bits == 32 || bits == 64))
		return load_uint(data + offset / 8, bits / 8, order);

	uint64_t value = 0;
	for (uint64_t i = 0, at = offset; i < bits; i++, at++) {
		if (order == ORDER_BIG)
			value = value << 1 | (data[at / 8] >> (7 - at % 8) & 1);
		else
			value |= (uint64_t)(data[at / 8] >> at % 8 & 1) << i;
	}
	return value;
}

static void name_enumerator(struct walk *walk, uint32_t id, struct value *value)
{
	uint32_t count = btf_types_get(walk->btf, id).member_count;
	for (uint32_t i = 0; i < count && may_step(walk); i++) {
		struct type_member enumerator = btf_types_member(walk->btf, id, i);
		if (enumerator.value == value->integer) {
			value->kind = VALUE_TEXT;
			value->bytes = span_of_string(enumerator.name);
			return;
		}
	}
}

static double real_of(uint64_t integer, unsigned bits)
{
	union {
		uint32_t integer;
		float real;
	} narrow = {integer};
	union {
		uint64_t integer;
		double real;
	} wide = {integer};
	return bits == 32 ? narrow.real : wide.real;
}

static void walk_scalar(struct walk *walk, struct type_member member, struct type_info type)
{
	uint64_t size = type.kind == TYPE_POINTER ? BTF_POINTER_SIZE : type.size;
	uint64_t offset = member.bit_offset + type.bit_offset;
	uint64_t bits = member.bits ?: type.bits ?: 8 * size;
	if (!bits || !range_fits(offset, bits, 8 * (uint64_t)walk->bytes.size))
		return;

	struct value value = {VALUE_UNSIGNED, member.name, .bits = bits};
	if (bits > 64 || (type.kind == TYPE_FLOAT && bits != 32 && bits != 64)) {
		value.kind = VALUE_BYTES;
		value.bytes = span_slice(walk->bytes, offset / 8, bits / 8);
		walk->steps += value.bytes.size;
		walk->visit(walk->context, &value);
		return;
	}

	value.integer = load_bits(walk, offset, bits);
	if (type.kind == TYPE_FLOAT) {
		value.kind = VALUE_REAL;
		value.real = real_of(value.integer, bits);
	} else if (type.kind == TYPE_POINTER) {
		value.kind = VALUE_POINTER;
	} else if (type.is_bool) {
		value.kind = VALUE_BOOL;
	} else if (type.is_signed) {
		value.kind = VALUE_SIGNED;
		value.integer = sign_extend(value.integer, bits);
	}
	value.is_enum = type.kind == TYPE_ENUM || type.kind == TYPE_ENUM64;
	if (value.is_enum)
		name_enumerator(walk, member.type, &value);
	walk->visit(walk->context, &value);
}

// Plain char holds text; signed char and unsigned char, as in __u8, hold numbers.
static bool is_character(const struct btf_types *btf, uint32_t id)
{
	struct type_info type = btf_types_get(btf, btf_types_resolve(btf, id));
	return type.kind == TYPE_INT && !strcmp(type.name, "char");
}

static void walk_array(struct walk *walk, struct type_member member, struct type_info type)
{
	uint64_t width, first = member.bit_offset / 8;
	if (!btf_types_size(walk->btf, type.type, &width) || !width || first > walk->bytes.size)
		return;
	uint64_t room = (walk->bytes.size - first) / width;

	if (is_character(walk->btf, type.type)) {
		// A flexible array has no length, and takes the rest.
		struct span text =
			span_until_nul(span_slice(walk->bytes, first, type.length ?: room));
		walk->steps += text.size;
		walk->visit(walk->context, &(struct value){VALUE_TEXT, member.name, .bytes = text});
		return;
	}
	walk->visit(walk->context, &(struct value){VALUE_ARRAY, member.name});
	for (uint64_t i = 0; i < MIN(type.length, room) && may_step(walk); i++)
		walk_member(walk, (struct type_member){NULL, type.type, 8 * (first + i * width)});
	walk->visit(walk->context, &(struct value){VALUE_ARRAY_END});
}

static void walk_struct(struct walk *walk, struct type_member whole, struct type_info type)
{
	bool anonymous = whole.name && !*whole.name;
	if (!anonymous)
		walk->visit(walk->context, &(struct value){VALUE_STRUCT, whole.name});
	for (uint32_t i = 0; i < type.member_count && may_step(walk); i++) {
		struct type_member member = btf_types_member(walk->btf, whole.type, i);
		member.bit_offset += whole.bit_offset;
		walk_member(walk, member);
	}
	if (!anonymous)
		walk->visit(walk->context, &(struct value){VALUE_STRUCT_END});
}

static bool is_composite(enum type_kind kind)
{
	return kind == TYPE_STRUCT || kind == TYPE_UNION;
}

static void walk_member(struct walk *walk, struct type_member member)
{
	member.type = btf_types_resolve(walk->btf, member.type);
	struct type_info type = btf_types_get(walk->btf, member.type);
	bool is_padding = member.name && !*member.name && !is_composite(type.kind);
	if (is_padding || walk->depth == LIMIT_BTF_DEPTH)
		return;

	walk->depth++;
	if (is_composite(type.kind))
		walk_struct(walk, member, type);
	else if (type.kind == TYPE_ARRAY)
		walk_array(walk, member, type);
	else if (type.kind != TYPE_SECTION)
		walk_scalar(walk, member, type);
	walk->depth--;
}

void btf_value_walk(const struct btf_types *btf, uint32_t id, struct span bytes, value_fn *visit,
		    void *context)
{
	struct walk walk = {btf, bytes, visit, context};
	bool composite = is_composite(btf_types_get(btf, btf_types_resolve(btf, id)).kind);
	walk_member(&walk, (struct type_member){composite ? "" : "value", id});
}
