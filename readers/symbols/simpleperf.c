#include "readers/symbols/simpleperf.h"

// The field numbers of the FileFeature message and of the Symbol messages in it.
enum {
	FILE_PATH = 1,
	FILE_KIND = 2,
	FILE_CODE_ADDRESS = 3,
	FILE_SYMBOL = 4,
	FILE_ELF = 6,
	FILE_MODULE = 7,

	SYMBOL_ADDRESS = 1,
	SYMBOL_SIZE = 2,
	SYMBOL_NAME = 3,
};

enum {
	PROTOBUF_INTEGER = 0,
	PROTOBUF_BYTES = 2,
};

struct protobuf_field {
	uint64_t number, integer;
	struct span bytes;
};

static bool next_field(struct cursor *c, struct protobuf_field *ret)
{
	uint64_t key = cursor_uleb128(c);
	*ret = (struct protobuf_field){.number = key >> 3};
	if (key % 8 == PROTOBUF_INTEGER)
		ret->integer = cursor_uleb128(c);
	else if (key % 8 == PROTOBUF_BYTES)
		ret->bytes = cursor_span(c, cursor_uleb128(c));
	else
		return false;
	return !c->overrun;
}

static struct simpleperf_file decode_message(struct span bytes)
{
	struct simpleperf_file file = {.symbols = bytes, .is_protobuf = true};
	struct cursor c = cursor_over(bytes, ORDER_LITTLE);
	for (struct protobuf_field field; next_field(&c, &field);) {
		struct cursor inner = cursor_over(field.bytes, ORDER_LITTLE);
		if (field.number == FILE_PATH)
			file.path = field.bytes;
		else if (field.number == FILE_KIND)
			file.kind = field.integer;
		else if (field.number == FILE_CODE_ADDRESS)
			file.code_address = field.integer;
		else if ((field.number == FILE_ELF || field.number == FILE_MODULE) &&
			 next_field(&inner, &field))
			file.code_offset = field.integer;
	}
	return file;
}

static struct span next_packed_symbol(struct cursor *c, struct symbol *ret)
{
	ret->address = cursor_u64(c);
	ret->size = cursor_u32(c);
	return cursor_string(c);
}

static struct simpleperf_file decode_packed(struct span bytes)
{
	struct cursor c = cursor_over(bytes, ORDER_LITTLE);
	struct simpleperf_file file = {.path = cursor_string(&c)};
	file.kind = cursor_u32(&c);
	file.code_address = cursor_u64(&c);
	uint32_t count = cursor_u32(&c);
	const uint8_t *first = c.pos;
	for (struct symbol symbol; count && !c.overrun; count--)
		next_packed_symbol(&c, &symbol);
	file.symbols = span_of(first, c.pos - first);
	// Older files give no offset, and come from linkers that made it equal to the address.
	bool has_offset = file.kind != SIMPLEPERF_DEX && cursor_left(&c) >= 8;
	file.code_offset = has_offset ? cursor_u64(&c) : file.code_address;
	return file;
}

static struct pdata_error *list_feature(const struct feature *feature,
					struct simpleperf_file (*decode)(struct span),
					simpleperf_files *ret)
{
	struct cursor c = cursor_over(buffer_span(&feature->bytes), ORDER_LITTLE);
	for (struct span entry; (entry = cursor_span(&c, cursor_u32(&c))).size;)
		TRY(vector_append(ret, decode(entry)));
	return NULL;
}

struct pdata_error *simpleperf_list_files(const struct recording *recording, simpleperf_files *ret)
{
	TRY(list_feature(&recording->features[FEATURE_SIMPLEPERF_FILE], decode_packed, ret));
	return list_feature(&recording->features[FEATURE_SIMPLEPERF_FILE2], decode_message, ret);
}

static struct span next_message_symbol(struct cursor *c, struct symbol *ret)
{
	struct protobuf_field field;
	struct span name = {0};
	if (!next_field(c, &field))
		c->overrun = true;
	if (field.number != FILE_SYMBOL)
		return name;
	for (struct cursor inner = cursor_over(field.bytes, ORDER_LITTLE);
	     next_field(&inner, &field);) {
		if (field.number == SYMBOL_ADDRESS)
			ret->address = field.integer;
		else if (field.number == SYMBOL_SIZE)
			ret->size = field.integer;
		else if (field.number == SYMBOL_NAME)
			name = field.bytes;
	}
	return name;
}

struct pdata_error *simpleperf_read_symbols(const struct simpleperf_file *file, uint64_t shift,
					    struct arena *arena, struct symbol_table *ret)
{
	for (struct cursor c = cursor_over(file->symbols, ORDER_LITTLE); !c.overrun;) {
		struct symbol symbol = {0};
		struct span name = file->is_protobuf ? next_message_symbol(&c, &symbol)
						     : next_packed_symbol(&c, &symbol);
		if (!name.size)
			continue;
		symbol.address += shift;
		symbol.name = arena_copy(arena, name);
		if (!symbol.name)
			return error_no_memory();
		TRY(symbol_table_add(ret, (struct symbol_entry){.symbol = symbol}));
	}
	return symbol_table_finish(ret);
}
