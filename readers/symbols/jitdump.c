#include "readers/symbols/jitdump.h"

#include "format/base/cursor.h"
#include "format/base/table.h"
#include "readers/symbols/sort.h"

#define JITDUMP_MAGIC 0x4a695444
// V8 puts this in the header's padding, and adds an ELF header's size to the addresses of lines.
#define V8_MARK 0xdeadbeef

enum {
	HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	FLAG_COUNTS_CYCLES = 1 << 0,
	V8_LINE_SHIFT = 64,
	V8_FREED_SIZE = 16,
	LIMIT_JIT_OVERLAPS = 1024, // Of one piece of code with those that start inside it.
};

enum jit_record {
	JIT_LOAD = 0,
	JIT_MOVE = 1,
	JIT_DEBUG_INFO = 2,
	JIT_UNWINDING_INFO = 4,
};

struct parser {
	struct jitdump *dump;
	struct table by_index; // The place in dump->code of each code index.
	struct jit_code next;  // What the records before a load have said about it.
};

void jitdump_deinit(struct jitdump *dump)
{
	buffer_deinit(&dump->bytes);
	vector_deinit(&dump->code);
}

static struct pdata_error *add_code(struct parser *parser, struct jit_code code, uint64_t index,
				    uint64_t time)
{
	if (!code.symbol.size || !range_fits(code.symbol.address, code.symbol.size, UINT64_MAX))
		return NULL;
	code.from = time;
	code.until = UINT64_MAX;
	TRY(table_set(&parser->by_index, index, parser->dump->code.count));
	return vector_append(&parser->dump->code, code);
}

static struct pdata_error *read_load(struct parser *parser, struct cursor *c, uint64_t time)
{
	struct jit_code code = parser->next;
	parser->next = (struct jit_code){0};
	cursor_span(c, 16); // The pid, tid and vma.
	code.symbol.address = cursor_u64(c);
	code.symbol.size = cursor_u64(c);
	uint64_t index = cursor_u64(c);
	code.symbol.name = (const char *)cursor_string(c).data;
	if (c->overrun)
		return NULL;
	// The code ends the record; some writers pad the name.
	if (code.symbol.size <= cursor_left(c))
		code.bytes = span_of(c->end - code.symbol.size, code.symbol.size);
	if (code.lines_base != code.symbol.address)
		code.lines = span_of(NULL, 0);
	code.lines_base += parser->dump->is_v8 ? V8_LINE_SHIFT : 0;
	return add_code(parser, code, index, time);
}

static struct pdata_error *read_move(struct parser *parser, struct cursor *c, uint64_t time)
{
	cursor_span(c, 24); // The pid, tid, vma and old address.
	uint64_t address = cursor_u64(c);
	cursor_u64(c);
	uint64_t index = cursor_u64(c);
	const struct table_slot *slot = table_find(&parser->by_index, index);
	if (c->overrun || !slot)
		return NULL;
	struct jit_code code = parser->dump->code.items[slot->value];
	code.symbol.address = address;
	return add_code(parser, code, index, time);
}

static struct pdata_error *read_record(struct parser *parser, uint32_t type, struct cursor *c,
				       uint64_t time)
{
	switch (type) {
	case JIT_LOAD:
		return read_load(parser, c, time);
	case JIT_MOVE:
		return read_move(parser, c, time);
	case JIT_DEBUG_INFO:
		parser->next.lines_base = cursor_u64(c);
		parser->next.lines = cursor_rest(c);
		return NULL;
	case JIT_UNWINDING_INFO: {
		uint64_t size = cursor_u64(c), index_size = cursor_u64(c);
		cursor_u64(c);
		parser->next.eh_frame = cursor_span(c, size - index_size);
		return NULL;
	}
	default:
		return NULL;
	}
}

// A name points into the dump, so it gives the order of the records.
static int compare_code(const void *left, const void *right)
{
	const struct jit_code *a = left, *b = right;
	return COMPARE(a->symbol.address, b->symbol.address) ?: COMPARE(a->from, b->from) ?:
		COMPARE(a->symbol.name, b->symbol.name);
}

// The quick sort by address is enough, unless threads have written their records out of turn.
static struct pdata_error *sort_code(struct jitdump *dump)
{
	TRY(vector_sort_by_address(&dump->code));
	const struct jit_code *code = dump->code.items;
	for (size_t i = 1; i < dump->code.count; i++) {
		if (code[i].symbol.address == code[i - 1].symbol.address &&
		    code[i].from < code[i - 1].from) {
			vector_sort(&dump->code, compare_code);
			break;
		}
	}
	return NULL;
}

static void find_reuse(struct jitdump *dump)
{
	for (size_t i = 0; i < dump->code.count; i++) {
		struct jit_code *code = &dump->code.items[i];
		for (size_t j = i + 1; j < dump->code.count && j - i <= LIMIT_JIT_OVERLAPS; j++) {
			struct jit_code *other = &dump->code.items[j];
			if (other->symbol.address - code->symbol.address >= code->symbol.size)
				break;
			code->is_reused = other->is_reused = true;
			if (code->from <= other->from)
				code->until = MIN(code->until, other->from);
			else
				other->until = MIN(other->until, code->from);
		}
	}
}

static struct pdata_error *read_header(struct parser *parser, struct cursor *c)
{
	uint32_t magic = cursor_u32(c);
	if (magic == __builtin_bswap32(JITDUMP_MAGIC))
		c->order = ORDER_BIG;
	else if (magic != JITDUMP_MAGIC)
		return error_new(ERROR_FORMAT, "not a jitdump: it starts with %#x", magic);
	cursor_u32(c);
	uint32_t size = cursor_u32(c);
	parser->dump->order = c->order;
	parser->dump->arch = arch_from_elf(cursor_u32(c));
	parser->dump->is_v8 = cursor_u32(c) == V8_MARK;
	cursor_span(c, 12); // The pid and time.
	parser->dump->counts_cycles = cursor_u64(c) & FLAG_COUNTS_CYCLES;
	if (size < HEADER_SIZE || !cursor_take(c, size - HEADER_SIZE, 1))
		return error_new(ERROR_FORMAT, "the jitdump's header claims %u bytes of its %zu",
				 size, parser->dump->bytes.size);
	return NULL;
}

static struct pdata_error *read_records(struct parser *parser, struct cursor *c)
{
	for (;;) {
		uint32_t type = cursor_u32(c), size = cursor_u32(c);
		uint64_t time = cursor_u64(c);
		struct span body = cursor_span(c, (uint64_t)size - RECORD_HEADER_SIZE);
		if (c->overrun)
			return NULL;
		struct cursor record = cursor_over(body, c->order);
		TRY(read_record(parser, type, &record, time));
	}
}

struct pdata_error *jitdump_parse(struct jitdump *dump)
{
	struct parser parser = {.dump = dump};
	struct cursor c = cursor_over(buffer_span(&dump->bytes), ORDER_LITTLE);
	TRY(read_header(&parser, &c));
	struct pdata_error *error = read_records(&parser, &c);
	table_deinit(&parser.by_index);
	TRY(error);
	TRY(sort_code(dump));
	find_reuse(dump);
	return NULL;
}

const struct jit_code *jitdump_find_load(const struct jitdump *dump, uint64_t address,
					 uint64_t time)
{
	size_t first = address ? vector_rank(&dump->code, symbol.address, address - 1) : 0;
	size_t end = vector_rank(&dump->code, symbol.address, address);
	if (first == end)
		return NULL;
	VECTOR(const struct jit_code) there = {.items = dump->code.items + first,
					       .count = end - first};
	size_t rank = vector_rank(&there, from, time);
	return rank && there.items[rank - 1].from == time ? &there.items[rank - 1] : NULL;
}

// V8 names a function "KIND:NAME SCRIPT:LINE:COLUMN".
static struct span v8_script(const char *name)
{
	const char *start = strchr(name, ' '), *end = name + strlen(name);
	for (int i = 0; i < 2 && start && end; i++)
		end = memrchr(start, ':', end - start);
	return start && end ? span_of(start + 1, end - start - 1) : span_of(NULL, 0);
}

// Node 20 writes each file name after freeing it, so the allocator has overwritten its start, NULs
// and all. What is left shows whether it was the function's own script.
static struct span read_file_name(struct cursor *c, struct span script)
{
	size_t lost = MIN(script.size, (size_t)V8_FREED_SIZE);
	if (!script.size || cursor_left(c) <= script.size || c->pos[script.size] ||
	    memcmp(c->pos + lost, script.data + lost, script.size - lost) != 0)
		return cursor_string(c);
	cursor_span(c, script.size + 1);
	return script;
}

struct jit_line jitdump_line(const struct jitdump *dump, const struct jit_code *code,
			     uint64_t address)
{
	struct span script = dump->is_v8 ? v8_script(code->symbol.name) : span_of(NULL, 0);
	struct cursor c = cursor_over(code->lines, dump->order);
	struct jit_line found = {0};
	for (uint64_t left = cursor_u64(&c); left; left--) {
		uint64_t offset = cursor_u64(&c) - code->lines_base;
		uint32_t line = cursor_u32(&c);
		cursor_u32(&c);
		struct span name = read_file_name(&c, script);
		if (c.overrun || offset > code->symbol.size)
			return (struct jit_line){0};
		if (offset > address - code->symbol.address)
			break;
		if (!span_is(name, "\xff")) // Which stands for the file before.
			found.file = name;
		found.line = line;
	}
	return found;
}
