#include "readers/symbols/jitdump.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "format/base/cursor.h"
#include "format/base/table.h"
#include "readers/file.h"
#include "readers/symbols/saved_text.h"

#define JITDUMP_MAGIC 0x4a695444
// V8 puts this in the header's padding, and adds an ELF header's size to the addresses of lines.
#define V8_MARK 0xdeadbeef

#define WINDOW_SIZE KIB(512)
#define RECORD_HEAD_SIZE KIB(64) // What is looked at of each record. A load's name must fit.

enum {
	HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	FLAG_COUNTS_CYCLES = 1 << 0,
	V8_LINE_SHIFT = 64,
	V8_FREED_SIZE = 16,
};

enum jit_record {
	JIT_LOAD = 0,
	JIT_MOVE = 1,
	JIT_DEBUG_INFO = 2,
	JIT_UNWINDING_INFO = 4,
};

struct parser {
	struct jitdump *dump;
	uint64_t file_size;
	struct buffer window;
	uint64_t window_at;

	uint64_t record_at, record_end, time;
	struct table by_index; // The place in the history of each code index.
	struct jit_code next;  // What the records before a load have said about it.
};

static void parser_deinit(struct parser *parser)
{
	buffer_deinit(&parser->window);
	table_deinit(&parser->by_index);
}

void jitdump_deinit(struct jitdump *dump)
{
	code_history_deinit(&dump->history);
	interner_deinit(&dump->files);
	arena_deinit(&dump->arena);
}

// The bytes from an offset on: at least a record's head, unless the file ends first.
static struct pdata_error *look_at(struct parser *parser, uint64_t offset, struct cursor *ret)
{
	struct buffer *window = &parser->window;
	uint64_t left = parser->file_size - offset;
	if (!range_fits(offset - parser->window_at, MIN(left, RECORD_HEAD_SIZE), window->size)) {
		window->size = 0;
		parser->window_at = offset;
		if (!buffer_extend(window, MIN(left, WINDOW_SIZE)))
			return error_no_memory();
		TRY(file_read_at(parser->dump->fd, parser->dump->path, offset, window->data,
				 window->size));
	}
	*ret = cursor_over(
		span_slice(buffer_span(window), offset - parser->window_at, RECORD_HEAD_SIZE),
		parser->dump->order);
	return NULL;
}

static struct pdata_error *add_code(struct parser *parser, struct jit_code code, uint64_t index)
{
	struct code_history *history = &parser->dump->history;
	parser->dump->next_record = parser->record_end;
	if (!code.symbol.size || !range_fits(code.symbol.address, code.symbol.size, UINT64_MAX))
		return NULL;
	code.from = parser->time;
	code.until = UINT64_MAX;
	TRY(table_set(&parser->by_index, index, history->code.count));
	return vector_append(&history->code, code);
}

static struct pdata_error *read_load(struct parser *parser, struct cursor *c)
{
	struct jit_code code = parser->next;
	parser->next = (struct jit_code){0};
	cursor_span(c, 16); // The pid, tid and vma.
	uint64_t address = cursor_u64(c), size = cursor_u64(c), index = cursor_u64(c);
	struct span name = cursor_string(c);
	if (c->overrun)
		return NULL;
	if (code.symbol.address != address) // The lines were for other code.
		code.lines_at = 0;
	code.symbol = (struct symbol){address, size, arena_copy(&parser->dump->arena, name)};
	// The code ends the record; some writers pad the name.
	if (size <= parser->record_end - parser->record_at - cursor_offset(c))
		code.bytes_at = parser->record_end - size;
	return code.symbol.name ? add_code(parser, code, index) : error_no_memory();
}

static struct pdata_error *read_move(struct parser *parser, struct cursor *c)
{
	cursor_span(c, 24); // The pid, tid, vma and old address.
	uint64_t address = cursor_u64(c);
	cursor_u64(c);
	uint64_t index = cursor_u64(c);
	const struct table_slot *slot = table_find(&parser->by_index, index);
	if (c->overrun || !slot)
		return NULL;
	struct jit_code code = parser->dump->history.code.items[slot->value];
	code.symbol.address = address;
	return add_code(parser, code, index);
}

static struct pdata_error *read_record(struct parser *parser, uint32_t type, struct cursor *c)
{
	switch (type) {
	case JIT_LOAD:
		return read_load(parser, c);
	case JIT_MOVE:
		return read_move(parser, c);
	case JIT_DEBUG_INFO:
		parser->next.symbol.address = cursor_u64(c);
		parser->next.lines_at = parser->record_at;
		return NULL;
	case JIT_UNWINDING_INFO:
		parser->next.unwinding_at = parser->record_at;
		return NULL;
	default:
		return NULL;
	}
}

static struct pdata_error *read_header(struct parser *parser)
{
	struct jitdump *dump = parser->dump;
	struct cursor c = {0};
	TRY(look_at(parser, 0, &c));
	uint32_t magic = cursor_u32(&c);
	if (magic == __builtin_bswap32(JITDUMP_MAGIC))
		c.order = ORDER_BIG;
	else if (magic != JITDUMP_MAGIC)
		return error_new(ERROR_FORMAT, "%s: not a jitdump: it starts with %#x", dump->path,
				 magic);
	cursor_u32(&c);
	uint32_t size = cursor_u32(&c);
	dump->order = c.order;
	dump->arch = arch_from_elf(cursor_u32(&c));
	dump->is_v8 = cursor_u32(&c) == V8_MARK;
	cursor_span(&c, 12); // The pid and time.
	dump->counts_cycles = cursor_u64(&c) & FLAG_COUNTS_CYCLES;
	if (size < HEADER_SIZE || size > parser->file_size)
		return error_new(ERROR_FORMAT,
				 "%s: the jitdump's header claims %u bytes of its %" PRIu64,
				 dump->path, size, parser->file_size);
	dump->next_record = MAX(dump->next_record, size);
	return NULL;
}

static struct pdata_error *read_records(struct parser *parser)
{
	for (uint64_t at = parser->dump->next_record; at < parser->file_size;
	     at = parser->record_end) {
		struct cursor c = {0};
		TRY(look_at(parser, at, &c));
		uint32_t type = cursor_u32(&c), size = cursor_u32(&c);
		parser->time = cursor_u64(&c);
		if (size < RECORD_HEADER_SIZE || !range_fits(at, size, parser->file_size))
			break;
		parser->record_at = at;
		parser->record_end = at + size;
		c.end = c.start + MIN(size, (size_t)(c.end - c.start));
		TRY(read_record(parser, type, &c));
	}
	return NULL;
}

static struct pdata_error *read_code(struct jitdump *dump)
{
	struct stat status;
	if (fstat(dump->fd, &status))
		return error_system(errno, "cannot read %s", dump->path);
	if ((uint64_t)status.st_size > LIMIT_SYMBOL_FILE_SIZE)
		return error_new(ERROR_LIMIT, "%s is larger than the limit of %zu bytes",
				 dump->path, LIMIT_SYMBOL_FILE_SIZE);
	AUTO(parser_deinit) struct parser parser = {dump, status.st_size};
	TRY(read_header(&parser));
	return read_records(&parser);
}

struct pdata_error *jitdump_read(struct jitdump *dump)
{
	TRY(read_code(dump));
	return code_history_finish(&dump->history);
}

struct pdata_error *jitdump_read_bytes(struct jitdump *dump, const struct jit_code *code,
				       struct span *ret)
{
	*ret = span_of(NULL, 0);
	if (!code->bytes_at)
		return NULL;
	void *bytes = arena_array(&dump->arena, code->symbol.size, 1);
	if (!bytes)
		return error_no_memory();
	TRY(file_read_at(dump->fd, dump->path, code->bytes_at, bytes, code->symbol.size));
	*ret = span_of(bytes, code->symbol.size);
	return NULL;
}

// The body of the record at an offset. That lies before its code's record, so before the last.
static struct pdata_error *read_body(const struct jitdump *dump, uint32_t at, struct buffer *out)
{
	uint8_t header[RECORD_HEADER_SIZE];
	if (!at)
		return NULL;
	TRY(file_read_at(dump->fd, dump->path, at, header, sizeof(header)));
	uint32_t size = load_u32(header + 4, dump->order);
	if (size < sizeof(header) || !range_fits(at, size, dump->next_record))
		return error_new(ERROR_FORMAT, "%s changed while it was read", dump->path);
	if (!buffer_extend(out, size - sizeof(header)))
		return error_no_memory();
	return file_read_at(dump->fd, dump->path, at + sizeof(header), out->data, out->size);
}

struct pdata_error *jitdump_read_eh_frame(struct jitdump *dump, const struct jit_code *code,
					  struct span *ret)
{
	*ret = span_of(NULL, 0);
	AUTO(buffer_deinit) struct buffer body = {0};
	TRY(read_body(dump, code->unwinding_at, &body));
	struct cursor c = cursor_over(buffer_span(&body), dump->order);
	uint64_t size = cursor_u64(&c), index_size = cursor_u64(&c);
	cursor_u64(&c);
	struct span table = cursor_span(&c, size - index_size);
	const void *kept = arena_copy(&dump->arena, table);
	if (!kept)
		return error_no_memory();
	*ret = span_of(kept, table.size);
	return NULL;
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

struct pdata_error *jitdump_read_lines(struct jitdump *dump, const struct jit_code *code,
				       jit_line_vector *ret)
{
	AUTO(buffer_deinit) struct buffer body = {0};
	TRY(read_body(dump, code->lines_at, &body));
	struct cursor c = cursor_over(buffer_span(&body), dump->order);
	uint64_t base = cursor_u64(&c) + (dump->is_v8 ? V8_LINE_SHIFT : 0);
	struct span script = dump->is_v8 ? v8_script(code->symbol.name) : span_of(NULL, 0);
	const char *file = "";
	uint64_t reached = 0;
	for (uint64_t left = cursor_u64(&c); left; left--) {
		uint64_t offset = cursor_u64(&c) - base;
		uint32_t line = cursor_u32(&c);
		cursor_u32(&c);
		struct span name = read_file_name(&c, script);
		// Nothing says where the line before a bad one ends.
		if (c.overrun || offset > code->symbol.size)
			return vector_append(ret, (struct jit_line){reached});
		// This name stands for the file before.
		if (!span_is(name, "\xff") && !(file = interner_string(&dump->files, name)))
			return error_no_memory();
		reached = MAX(reached, offset);
		struct source_frame position = {.file = line && *file ? file : NULL, .line = line};
		TRY(vector_append(ret, (struct jit_line){reached, position}));
	}
	return NULL;
}
