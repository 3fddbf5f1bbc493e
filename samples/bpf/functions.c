// Splits a program's arrays, which run through all its functions, into those of each function.
#include "samples/bpf/programs.h"
#include "samples/disasm/bytecode.h"

enum {
	// The words of the kernel's struct bpf_func_info.
	FUNCTION_FIRST_INSTRUCTION = 0,
	FUNCTION_TYPE,
	// And of struct bpf_line_info.
	LINE_FIRST_INSTRUCTION = 0,
	LINE_FILE,
	LINE_TEXT,
	LINE_AND_COLUMN,

	COLUMN_BITS = 10,
};

// Integer `index` of an item; 0 if it is not there. Items may be longer than those known here.
static uint64_t item_integer(const struct program *program, enum bpf_array array, size_t item,
			     size_t width, size_t index)
{
	const struct list *list = &program->contents.arrays[array];
	size_t item_size = item < list->count ? list->bytes.size / list->count : 0;
	if ((index + 1) * width > item_size)
		return 0;
	return load_uint(list->bytes.data + item * item_size + index * width, width, list->order);
}

static uint32_t function_word(const struct program *program, size_t function, size_t word)
{
	return item_integer(program, BPF_ARRAY_FUNCTION_INFO, function, 4, word);
}

static uint32_t line_word(const struct program *program, size_t line, size_t word)
{
	return item_integer(program, BPF_ARRAY_LINE_INFO, line, 4, word);
}

static const char *function_name(const struct program *program, size_t index, struct arena *arena)
{
	const struct btf_types *btf = program->btf ?: &no_btf;
	const char *name = btf_types_get(btf, function_word(program, index, FUNCTION_TYPE)).name;
	struct span text =
		*name ? span_of(name, strnlen(name, LIMIT_BPF_NAME)) : program->contents.info.name;
	const char *separator = text.size ? "_" : "";

	// The kernel names the first function after the whole program's tag.
	const struct list *tags = &program->contents.arrays[BPF_ARRAY_TAGS];
	if (!index || !range_fits(8 * index, 8, tags->bytes.size))
		return arena_printf(arena, "bpf_prog_%s%s%.*s", program->tag, separator,
				    SPAN_ARGS(text));
	unsigned long long tag = load_u64(tags->bytes.data + 8 * index, ORDER_BIG);
	return arena_printf(arena, "bpf_prog_%016llx%s%.*s", tag, separator, SPAN_ARGS(text));
}

static struct program_line line_at(const struct program *program, size_t line)
{
	const struct btf_types *btf = program->btf ?: &no_btf;
	const char *file = btf_types_string(btf, line_word(program, line, LINE_FILE));
	uint32_t position = *file ? line_word(program, line, LINE_AND_COLUMN) : 0;
	return (struct program_line){
		{NULL, file, position >> COLUMN_BITS, position & (BIT(COLUMN_BITS) - 1)},
		btf_types_string(btf, line_word(program, line, LINE_TEXT)),
	};
}

// Which of the program's instructions are a function's. False if nothing says.
static bool instruction_range(const struct program *program, size_t index, uint64_t *first,
			      uint64_t *end)
{
	size_t described = program->contents.arrays[BPF_ARRAY_FUNCTION_INFO].count;
	*first = function_word(program, index, FUNCTION_FIRST_INSTRUCTION);
	*end = UINT32_MAX;
	if (program->function_count == 1)
		return true;
	if (index + 1 < described)
		*end = function_word(program, index + 1, FUNCTION_FIRST_INSTRUCTION);
	return index < described && *first <= *end;
}

// Start a run at an entry of the line table, unless that would put the runs out of order.
static void start_run(const struct program *program, struct program_function *function, size_t line)
{
	struct bytecode_run run = {
		function->address ? item_integer(program, BPF_ARRAY_LINE_ADDRESSES, line, 8, 0) : 0,
		line_word(program, line, LINE_FIRST_INSTRUCTION),
	};
	const struct bytecode_run *last = &function->runs[function->run_count - 1];
	if (run.index < last->index)
		return;
	if (run.index == last->index) {
		function->lines[function->run_count - 1] = line_at(program, line);
		return;
	}
	if (function->address &&
	    (run.address < last->address || run.address - function->address > function->size))
		return;
	function->lines[function->run_count] = line_at(program, line);
	function->runs[function->run_count++] = run;
}

// *line is the first entry of the line table that no earlier function has taken.
static struct pdata_error *find_runs(const struct program *program, size_t index, size_t *line,
				     struct arena *arena)
{
	struct program_function *function = &program->functions[index];
	uint64_t first, end;
	if (!instruction_range(program, index, &first, &end))
		return NULL;

	const struct list *table = &program->contents.arrays[BPF_ARRAY_LINE_INFO];
	size_t line_count = MIN(table->count, table->bytes.size / 16), line_end = *line;
	while (line_end < line_count && line_word(program, line_end, LINE_FIRST_INSTRUCTION) < end)
		line_end++;
	function->runs = arena_array(arena, line_end - *line + 1, sizeof(*function->runs));
	function->lines = arena_array(arena, line_end - *line + 1, sizeof(*function->lines));
	if (!function->runs || !function->lines)
		return error_no_memory();

	function->runs[function->run_count++] = (struct bytecode_run){function->address, first};
	for (; *line < line_end; ++*line)
		start_run(program, function, *line);

	struct span bytecode = program->contents.arrays[BPF_ARRAY_XLATED_CODE].bytes;
	for (size_t i = function->run_count; i--; end = function->runs[i].index) {
		uint64_t start = function->runs[i].index;
		function->runs[i].instructions =
			span_slice(bytecode, start * BYTECODE_SLOT, (end - start) * BYTECODE_SLOT);
	}
	return NULL;
}

struct pdata_error *program_split(struct program *program, struct arena *arena)
{
	const struct list *arrays = program->contents.arrays;
	size_t count = MIN(arrays[BPF_ARRAY_FUNCTION_LENGTHS].bytes.size / 4, LIMIT_BPF_FUNCTIONS);
	program->functions = arena_array(arena, count ?: 1, sizeof(*program->functions));
	if (!program->functions)
		return error_no_memory();
	program->function_count = count ?: 1;

	uint64_t code_offset = 0;
	for (size_t i = 0, line = 0; i < program->function_count; i++) {
		struct program_function *function = &program->functions[i];
		function->size = item_integer(program, BPF_ARRAY_FUNCTION_LENGTHS, i, 4, 0);
		// An interpreted program has no length, and the address of the interpreter.
		if (function->size)
			function->address =
				item_integer(program, BPF_ARRAY_FUNCTION_ADDRESSES, i, 8, 0);
		struct span code =
			span_slice(arrays[BPF_ARRAY_JITED_CODE].bytes, code_offset, function->size);
		if (function->address && code.size == function->size)
			function->code = code;
		code_offset += function->size;

		if (!(function->name = function_name(program, i, arena)))
			return error_no_memory();
		TRY(find_runs(program, i, &line, arena));
	}
	return NULL;
}
