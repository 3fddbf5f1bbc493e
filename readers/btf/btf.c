#include "readers/btf/wire.h"

#include "format/base/cursor.h"

const struct kind_shape kind_shapes[TYPE_KINDS] = {
	[TYPE_VOID] = {"VOID"},
	[TYPE_INT] = {"INT", true, 1},
	[TYPE_POINTER] = {"PTR"},
	[TYPE_ARRAY] = {"ARRAY", true, 3},
	[TYPE_STRUCT] = {"STRUCT", true, 0, 3, 0, 1},
	[TYPE_UNION] = {"UNION", true, 0, 3, 0, 1},
	[TYPE_ENUM] = {"ENUM", true, 0, 2, 0, -1},
	[TYPE_FORWARD] = {"FWD", true},
	[TYPE_TYPEDEF] = {"TYPEDEF"},
	[TYPE_VOLATILE] = {"VOLATILE"},
	[TYPE_CONST] = {"CONST"},
	[TYPE_RESTRICT] = {"RESTRICT"},
	[TYPE_FUNCTION] = {"FUNC"},
	[TYPE_PROTOTYPE] = {"FUNC_PROTO", false, 0, 2, 0, 1},
	[TYPE_VARIABLE] = {"VAR", false, 1},
	[TYPE_SECTION] = {"DATASEC", true, 0, 3, -1, 0},
	[TYPE_FLOAT] = {"FLOAT", true},
	[TYPE_DECLARATION_TAG] = {"DECL_TAG", false, 1},
	[TYPE_TYPE_TAG] = {"TYPE_TAG"},
	[TYPE_ENUM64] = {"ENUM64", true, 0, 3, 0, -1},
};

const struct btf_types no_btf;

const char *type_kind_name(enum type_kind kind)
{
	return kind_shapes[kind].name;
}

static struct pdata_error *read_header(struct btf_types *btf, struct span blob)
{
	if (blob.size < WIRE_HEADER_SIZE)
		return error_new(ERROR_FORMAT, "BTF of %zu bytes is shorter than its header",
				 blob.size);
	btf->order = load_u16(blob.data, ORDER_BIG) == WIRE_MAGIC ? ORDER_BIG : ORDER_LITTLE;

	struct cursor c = cursor_over(blob, btf->order);
	uint16_t magic = cursor_u16(&c);
	uint8_t version = cursor_u8(&c);
	cursor_u8(&c);
	if (magic != WIRE_MAGIC || version != WIRE_VERSION)
		return error_new(ERROR_FORMAT, "BTF starts with magic %#x and version %u", magic,
				 version);

	uint64_t header_size = cursor_u32(&c);
	struct span *parts[] = {&btf->types, &btf->strings};
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t offset = header_size + cursor_u32(&c);
		uint32_t size = cursor_u32(&c);
		if (header_size < WIRE_HEADER_SIZE || !range_fits(offset, size, blob.size))
			return error_new(
				ERROR_FORMAT,
				"BTF claims %u bytes of %s at offset %llu, but has %zu in all",
				size, i ? "strings" : "types", (unsigned long long)offset,
				blob.size);
		*parts[i] = span_of(blob.data + offset, size);
	}
	if (!btf->strings.size || btf->strings.data[btf->strings.size - 1])
		return error_new(ERROR_FORMAT, "BTF's strings do not end in a NUL");
	return NULL;
}

static struct pdata_error *index_types(struct btf_types *btf, struct span blob)
{
	struct cursor c = cursor_over(btf->types, btf->order);
	while (cursor_left(&c)) {
		size_t offset = c.pos - blob.data;
		TRY(vector_append(&btf->offsets, cursor_offset(&c)));
		cursor_u32(&c);
		uint32_t info = cursor_u32(&c), kind = info_kind(info);
		cursor_u32(&c);
		if (!c.overrun && (kind == TYPE_VOID || kind >= TYPE_KINDS))
			return error_new(ERROR_FORMAT,
					 "BTF type %zu at offset %zu has the unknown kind %u",
					 btf->offsets.count, offset, kind);
		const struct kind_shape *shape = &kind_shapes[c.overrun ? TYPE_VOID : kind];
		if (!cursor_take(&c, shape->fixed_words + shape->member_words * info_count(info),
				 4))
			return error_new(ERROR_FORMAT, "BTF type %zu at offset %zu is cut short",
					 btf->offsets.count, offset);
	}
	return NULL;
}

static bool references_are_valid(const struct btf_types *btf, uint32_t id)
{
	struct type_info type = btf_types_get(btf, id);
	const struct kind_shape *shape = &kind_shapes[type.kind];
	bool valid = type_word(btf, id, 0) < btf->strings.size && type.type <= btf_types_count(btf);
	for (uint32_t i = 0; valid && i < type.member_count; i++) {
		size_t first = 3 + i * shape->member_words;
		if (shape->member_name >= 0)
			valid &= type_word(btf, id, first + shape->member_name) < btf->strings.size;
		if (shape->member_type >= 0)
			valid &= type_word(btf, id, first + shape->member_type) <=
				 btf_types_count(btf);
	}
	return valid;
}

struct pdata_error *btf_types_init(struct btf_types *btf, struct span blob)
{
	AUTO(btf_types_deinit) struct btf_types read = {0};
	*btf = read;
	TRY(read_header(&read, blob));
	TRY(index_types(&read, blob));
	for (uint32_t id = 1; id <= btf_types_count(&read); id++)
		if (!references_are_valid(&read, id))
			return error_new(
				ERROR_FORMAT,
				"BTF type %u at offset %zu refers to a type or a string that is not there",
				id,
				(size_t)(read.types.data - blob.data) + read.offsets.items[id - 1]);
	*btf = read;
	read = (struct btf_types){0};
	return NULL;
}

void btf_types_deinit(struct btf_types *btf)
{
	vector_deinit(&btf->offsets);
	*btf = (struct btf_types){0};
}

const char *btf_types_string(const struct btf_types *btf, uint32_t offset)
{
	return offset < btf->strings.size ? (const char *)btf->strings.data + offset : "";
}

struct type_info btf_types_get(const struct btf_types *btf, uint32_t id)
{
	if (!id || id > btf_types_count(btf))
		return (struct type_info){.name = ""};

	uint32_t info = type_word(btf, id, 1);
	const struct kind_shape *shape = &kind_shapes[info_kind(info)];
	struct type_info type = {
		.kind = info_kind(info),
		.name = btf_types_string(btf, type_word(btf, id, 0)),
		.member_count = shape->member_words ? info_count(info) : 0,
	};
	*(shape->sized ? &type.size : &type.type) = type_word(btf, id, 2);

	if (type.kind == TYPE_INT) {
		uint32_t encoding = type_word(btf, id, 3);
		type.is_signed = encoding & WIRE_INT_SIGNED;
		type.is_bool = encoding & WIRE_INT_BOOL;
		type.bit_offset = encoding >> 16;
		type.bits = encoding;
	} else if (type.kind == TYPE_ARRAY) {
		type.type = type_word(btf, id, 3);
		type.length = type_word(btf, id, 5);
	} else if (type.kind == TYPE_ENUM || type.kind == TYPE_ENUM64) {
		type.is_signed = info_flag(info);
	}
	return type;
}

struct type_member btf_types_member(const struct btf_types *btf, uint32_t id, uint32_t index)
{
	struct type_info type = btf_types_get(btf, id);
	struct type_member member = {.name = ""};
	if (index >= type.member_count)
		return member;

	const struct kind_shape *shape = &kind_shapes[type.kind];
	uint32_t words[3] = {0};
	for (size_t i = 0; i < shape->member_words; i++)
		words[i] = type_word(btf, id, 3 + index * shape->member_words + i);
	if (shape->member_name >= 0)
		member.name = btf_types_string(btf, words[shape->member_name]);
	if (shape->member_type >= 0)
		member.type = words[shape->member_type];

	if (type.kind == TYPE_STRUCT || type.kind == TYPE_UNION) {
		bool has_bit_fields = info_flag(type_word(btf, id, 1));
		member.bit_offset = has_bit_fields ? words[2] & 0xffffff : words[2];
		member.bits = has_bit_fields ? words[2] >> 24 : 0;
	} else if (type.kind == TYPE_ENUM) {
		member.value = type.is_signed ? (uint64_t)sign_extend(words[1], 32) : words[1];
	} else if (type.kind == TYPE_ENUM64) {
		member.value = (uint64_t)words[2] << 32 | words[1];
	} else if (type.kind == TYPE_SECTION) {
		member.name = btf_types_get(btf, member.type).name;
		member.bit_offset = 8 * (uint64_t)words[1];
		member.bits = 8 * (uint64_t)words[2];
	}
	return member;
}

uint32_t btf_types_resolve(const struct btf_types *btf, uint32_t id)
{
	for (unsigned depth = 0; depth < LIMIT_BTF_DEPTH; depth++) {
		struct type_info type = btf_types_get(btf, id);
		if (type.kind != TYPE_TYPEDEF && type.kind != TYPE_VOLATILE &&
		    type.kind != TYPE_CONST && type.kind != TYPE_RESTRICT &&
		    type.kind != TYPE_TYPE_TAG)
			return id;
		id = type.type;
	}
	return 0;
}

bool btf_types_size(const struct btf_types *btf, uint32_t id, uint64_t *ret)
{
	uint64_t count = 1;
	for (unsigned depth = 0; depth < LIMIT_BTF_DEPTH; depth++) {
		struct type_info type = btf_types_get(btf, btf_types_resolve(btf, id));
		if (type.kind == TYPE_POINTER)
			type.size = BTF_POINTER_SIZE;
		else if (!kind_shapes[type.kind].sized || type.kind == TYPE_FORWARD)
			return false;
		if (type.kind != TYPE_ARRAY)
			return !__builtin_mul_overflow(count, type.size, ret);
		if (__builtin_mul_overflow(count, type.length, &count))
			return false;
		id = type.type;
	}
	return false;
}

// `kinds` has a bit for each kind that will do.
static uint32_t find_named(const struct btf_types *btf, uint32_t kinds, const char *name)
{
	for (uint32_t id = 1; *name && id <= btf_types_count(btf); id++)
		if (kinds & BIT(info_kind(type_word(btf, id, 1))) &&
		    !strcmp(btf_types_string(btf, type_word(btf, id, 0)), name))
			return id;
	return 0;
}

uint32_t btf_types_find_section(const struct btf_types *btf, const char *name)
{
	return find_named(btf, BIT(TYPE_SECTION), name);
}

uint32_t btf_types_find(const struct btf_types *btf, const char *name)
{
	static const struct {
		const char *keyword;
		uint32_t kinds;
	} spellings[] = {
		{"struct ", BIT(TYPE_STRUCT)},
		{"union ", BIT(TYPE_UNION)},
		{"enum ", BIT(TYPE_ENUM) | BIT(TYPE_ENUM64)},
		{"", BIT(TYPE_TYPEDEF) | BIT(TYPE_INT) | BIT(TYPE_FLOAT)},
		{"", BIT(TYPE_STRUCT) | BIT(TYPE_UNION) | BIT(TYPE_ENUM) | BIT(TYPE_ENUM64)},
	};
	uint32_t id = 0;
	for (size_t i = 0; !id && i < ARRAY_SIZE(spellings); i++) {
		size_t length = strlen(spellings[i].keyword);
		if (!strncmp(name, spellings[i].keyword, length))
			id = find_named(btf, spellings[i].kinds, name + length);
	}
	return id;
}
