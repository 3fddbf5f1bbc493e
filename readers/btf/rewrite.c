// Makes one BTF blob from another: in the other byte order, or of a single type.
#include "readers/btf/wire.h"

#include "format/base/table.h"

static void swap_words(const uint8_t *from, uint8_t *to, size_t size)
{
	for (size_t at = 0; at + 4 <= size; at += 4)
		store_u32(to + at, load_u32(from + at, ORDER_LITTLE), ORDER_BIG);
}

struct pdata_error *btf_swap(struct span blob, uint8_t *mirror)
{
	AUTO(btf_types_deinit) struct btf_types btf = {0};
	TRY(btf_types_init(&btf, blob));
	store_u16(mirror, WIRE_MAGIC, order_opposite(btf.order));
	swap_words(blob.data + 4, mirror + 4, load_u32(blob.data + 4, btf.order) - 4);
	swap_words(btf.types.data, mirror + (btf.types.data - blob.data), btf.types.size);
	return NULL;
}

struct extraction {
	const struct btf_types *from;
	VECTOR(uint32_t) old_ids; // By new id, less one.
	struct table new_ids;
	struct buffer types, strings;
};

static void extraction_deinit(struct extraction *extraction)
{
	vector_deinit(&extraction->old_ids);
	table_deinit(&extraction->new_ids);
	buffer_deinit(&extraction->types);
	buffer_deinit(&extraction->strings);
}

// A type that is new joins the queue of those to copy.
static struct pdata_error *renumber(struct extraction *extraction, uint32_t *id)
{
	if (!*id)
		return NULL;
	struct table_slot *slot = table_insert(&extraction->new_ids, *id);
	if (!slot)
		return error_no_memory();
	if (!slot->value) {
		TRY(vector_append(&extraction->old_ids, *id));
		slot->value = extraction->old_ids.count;
	}
	*id = slot->value;
	return NULL;
}

static uint32_t copy_string(struct extraction *extraction, uint32_t offset)
{
	const char *string = btf_types_string(extraction->from, offset);
	uint32_t copy = extraction->strings.size;
	if (!*string)
		return 0;
	buffer_put(&extraction->strings, string, strlen(string) + 1);
	return copy;
}

static struct pdata_error *copy_type(struct extraction *extraction, uint32_t id)
{
	struct type_info type = btf_types_get(extraction->from, id);
	const struct kind_shape *shape = &kind_shapes[type.kind];
	size_t head = 3 + shape->fixed_words;
	for (size_t i = 0; i < head + type.member_count * shape->member_words; i++) {
		uint32_t word = type_word(extraction->from, id, i);
		int in_member = i < head ? INT8_MAX : (int)((i - head) % shape->member_words);
		if (i == 0 || in_member == shape->member_name)
			word = copy_string(extraction, word);
		else if (i == 2 && type.kind == TYPE_POINTER)
			word = 0;
		else if ((i == 2 && !shape->sized) || in_member == shape->member_type ||
			 (type.kind == TYPE_ARRAY && (i == 3 || i == 4)))
			TRY(renumber(extraction, &word));
		buffer_put_uint(&extraction->types, 4, word);
	}
	return NULL;
}

struct pdata_error *btf_types_extract(const struct btf_types *btf, uint32_t id, struct buffer *out)
{
	AUTO(extraction_deinit) struct extraction extraction = {btf, .types.order = btf->order};
	buffer_put_byte(&extraction.strings, 0);
	TRY(renumber(&extraction, &id));
	for (size_t i = 0; i < extraction.old_ids.count; i++) {
		if (extraction.old_ids.items[i] > btf_types_count(btf))
			return error_new(ERROR_FORMAT, "BTF has no type %u",
					 extraction.old_ids.items[i]);
		TRY(copy_type(&extraction, extraction.old_ids.items[i]));
	}
	TRY(buffer_check(&extraction.types));
	TRY(buffer_check(&extraction.strings));

	uint8_t header[WIRE_HEADER_SIZE] = {[2] = WIRE_VERSION};
	store_u16(header, WIRE_MAGIC, btf->order);
	store_u32(header + 4, WIRE_HEADER_SIZE, btf->order);
	store_u32(header + 12, extraction.types.size, btf->order);
	store_u32(header + 16, extraction.types.size, btf->order);
	store_u32(header + 20, extraction.strings.size, btf->order);
	buffer_put(out, header, sizeof(header));
	buffer_put_span(out, buffer_span(&extraction.types));
	buffer_put_span(out, buffer_span(&extraction.strings));
	return buffer_check(out);
}
