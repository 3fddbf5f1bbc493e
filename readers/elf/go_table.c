#include "readers/elf/go_table.h"

#include "format/base/table.h"
#include "readers/elf/symbols.h"

enum {
	LIMIT_GO_INLINE_DEPTH = 256,
	LIMIT_GO_SECTIONS = 256,
	LIMIT_STEPS_TO_END = 4096, // Past this, a function is taken to end where the next starts.
	INLINED_CALLS_COLUMN = 2,  // Among a function's tables by address,
	INLINED_CALLS_DATA = 3,	   // and among its other data.
};

// The release that brought each layout.
enum layout {
	GO_NONE,
	GO_1_2,
	GO_1_16,
	GO_1_18,
	GO_1_20,
};

// A column gives a value for each address of a function, such as its line.
struct step {
	uint64_t end; // From the function's start.
	int32_t value;
};

typedef VECTOR(struct step) step_vector;

struct go_table {
	struct elf_file *file;
	enum layout layout;
	uint8_t instruction_unit, word_size;
	uint64_t address, names_address, count;
	// `index` has each function's start and its place in `functions`, and then the last one's
	// end.
	struct span index, functions, names, columns, file_numbers, files;
	uint64_t text,
		data_base; // What offsets count from, since Go 1.18. 0 where it is not known.

	struct table decoded;	// A step_vector for each column's place.
	uint64_t decoded_steps; // Of all of them.
	struct arena arena;
};

struct function {
	uint64_t start, end;
	const char *name;
	uint32_t stack_sizes, files, lines, calls; // The places of its columns, or 0.
	uint32_t first_file;
	uint64_t calls_address; // Of its list of inlined calls, or 0.
};

void go_table_close(struct go_table *table)
{
	if (!table)
		return;
	table_for_each(slot, &table->decoded)
		if (slot->pointer)
			vector_deinit(slot->pointer);
	table_deinit(&table->decoded);
	arena_deinit(&table->arena);
	free(table);
}

DEFINE_GUARD(table_guard, struct go_table, go_table_close)

static struct cursor cursor_at(const struct go_table *table, struct span bytes, uint64_t offset)
{
	return cursor_over(span_slice(bytes, offset, UINT64_MAX), table->file->order);
}

// A section's bytes are followed by a NUL, so any offset gives a string.
static const char *text_at(struct span texts, uint64_t offset)
{
	return offset < texts.size ? (const char *)texts.data + offset : "";
}

static size_t index_width(const struct go_table *table)
{
	return table->layout >= GO_1_18 ? 4 : table->word_size;
}

static uint64_t index_value(const struct go_table *table, size_t at)
{
	size_t width = index_width(table);
	return load_uint(table->index.data + at * width, width, table->file->order);
}

static uint64_t start_of(const struct go_table *table, size_t number)
{
	return table->text + index_value(table, 2 * number);
}

static enum layout layout_of(uint32_t magic)
{
	static const uint32_t magics[] = {[GO_1_2] = 0xfffffffb,
					  [GO_1_16] = 0xfffffffa,
					  [GO_1_18] = 0xfffffff0,
					  [GO_1_20] = 0xfffffff1};
	for (enum layout layout = GO_1_2; layout <= GO_1_20; layout++)
		if (magics[layout] == magic)
			return layout;
	return GO_NONE;
}

// False unless the bytes start with a table whose first function is where its index says.
static bool read_header(struct go_table *table, struct span bytes, uint64_t address)
{
	struct cursor c = cursor_at(table, bytes, 0);
	table->layout = layout_of(cursor_u32(&c));
	if (!table->layout || cursor_u16(&c))
		return false;
	table->address = address;
	table->instruction_unit = cursor_u8(&c);
	size_t word = table->word_size = cursor_u8(&c);
	if (word != table->file->word_size || !table->instruction_unit)
		return false;
	table->count = cursor_uint(&c, word);
	table->text = 0;
	if (table->layout >= GO_1_16)
		cursor_uint(&c, word); // The count of files.
	if (table->layout >= GO_1_18)
		table->text = cursor_uint(&c, word);
	struct span *parts[] = {&table->names, &table->file_numbers, &table->files, &table->columns,
				&table->functions};
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = span_slice(bytes, table->layout == GO_1_2 ? 0 : cursor_uint(&c, word),
				       UINT64_MAX);
	table->names_address = address + (bytes.size - table->names.size);
	if (table->layout >= GO_1_16)
		c = cursor_at(table, table->functions, 0);
	if (!table->count || table->count > cursor_left(&c))
		return false;
	table->index = cursor_span(&c, (2 * table->count + 1) * index_width(table));
	if (table->layout == GO_1_2)
		table->file_numbers = span_slice(bytes, cursor_u32(&c), UINT64_MAX);
	if (c.overrun)
		return false;
	c = cursor_at(table, table->functions, index_value(table, 1));
	return cursor_uint(&c, index_width(table)) == index_value(table, 0) && !c.overrun;
}

// Some linkers leave a movable program's pointers to the loader, and zeros in their place.
static struct pdata_error *read_relocated(struct elf_file *file, struct elf_section *section,
					  struct span *ret)
{
	TRY(elf_section_read(file, section, ret));
	vector_for_each(each, &file->sections) {
		struct elf_relocations entries;
		if (each->type != SHT_RELA || !each->is_placed)
			continue;
		TRY(elf_relocations_open(file, each, &entries));
		for (struct elf_relocation entry; elf_next_relocation(&entries, &entry);) {
			uint64_t at = entry.place - section->address;
			if (!entry.symbol && range_fits(at, file->word_size, ret->size))
				store_uint(section->bytes.data + at, file->word_size, entry.addend,
					   file->order);
		}
	}
	return NULL;
}

static bool holds_data(const struct elf_section *section)
{
	return section->is_placed && section->type == SHT_PROGBITS;
}

// The search loads these sections, and goes through the relocations for each. That takes too much
// only in a crafted file, where they are many or share their bytes.
static bool is_searchable(const struct elf_file *file)
{
	uint64_t count = 0, size = 0;
	vector_for_each(section, &file->sections) {
		if (holds_data(section) || (section->is_placed && section->type == SHT_RELA)) {
			count++;
			size = add_saturating(size, section->size);
		}
	}
	// Among sections that are made up from segments, the relocations count twice.
	return count <= LIMIT_GO_SECTIONS && size / 2 <= file->size;
}

// Other linkers than Go's own may merge the table into a larger section.
static struct pdata_error *find_header(struct go_table *table, bool *found)
{
	struct elf_file *file = table->file;
	struct elf_section *own = elf_section_named(file, ".gopclntab")
					  ?: elf_section_named(file, ".data.rel.ro.gopclntab");
	if (!own && !file->has_made_up_sections && !elf_section_named(file, ".go.buildinfo"))
		return NULL;
	if (!is_searchable(file))
		return NULL;
	vector_for_each(section, &file->sections) {
		bool is_code = section->flags & SHF_EXECINSTR && !file->has_made_up_sections;
		if (own ? section != own : !holds_data(section) || is_code)
			continue;
		struct span bytes;
		TRY(read_relocated(file, section, &bytes));
		for (size_t at = -section->address % 4; at < bytes.size; at += 4)
			if ((*found = read_header(table, span_slice(bytes, at, UINT64_MAX),
						  section->address + at)))
				return NULL;
	}
	return NULL;
}

// The runtime's description of the program starts with the addresses of the table and of its names.
static struct pdata_error *read_module_data(struct go_table *table)
{
	enum {
		TEXT_AT = 22,
		DATA_BASE_AT = 38,
		WORDS_ADDED_IN_1_20 = 2
	};
	size_t word = table->word_size;
	vector_for_each(section, &table->file->sections) {
		if (!holds_data(section) || !(section->flags & SHF_WRITE))
			continue;
		struct span bytes;
		TRY(read_relocated(table->file, section, &bytes));
		for (size_t at = -section->address % word; at < bytes.size; at += word) {
			struct cursor c = cursor_at(table, bytes, at);
			if (cursor_uint(&c, word) != table->address ||
			    cursor_uint(&c, word) != table->names_address)
				continue;
			c = cursor_at(table, bytes, at + TEXT_AT * word);
			table->text = cursor_uint(&c, word);
			size_t added = table->layout >= GO_1_20 ? WORDS_ADDED_IN_1_20 : 0;
			c = cursor_at(table, bytes, at + (DATA_BASE_AT + added) * word);
			table->data_base = cursor_uint(&c, word);
			return NULL;
		}
	}
	return NULL;
}

struct pdata_error *go_table_open(struct elf_file *file, struct go_table **ret)
{
	*ret = NULL;
	AUTO(table_guard) struct go_table *table = calloc(1, sizeof(*table));
	if (!table)
		return error_no_memory();
	table->file = file;
	bool found = false;
	TRY(find_header(table, &found));
	if (found && table->layout >= GO_1_18)
		TRY(read_module_data(table));
	if (found && (table->layout < GO_1_18 || table->text))
		*ret = HAND_OVER(table);
	return NULL;
}

static struct function read_function(const struct go_table *table, size_t number)
{
	struct function function = {start_of(table, number), start_of(table, number + 1)};
	uint64_t place = index_value(table, 2 * number + 1);
	struct cursor c = cursor_at(table, table->functions, place);
	cursor_span(&c, index_width(table));
	function.name = text_at(table->names, cursor_u32(&c));
	cursor_span(&c, 8); // Its arguments' size, and where it runs deferred calls.
	function.stack_sizes = cursor_u32(&c);
	function.files = cursor_u32(&c);
	function.lines = cursor_u32(&c);
	if (table->layout == GO_1_2)
		return function;

	uint32_t column_count = cursor_u32(&c);
	function.first_file = cursor_u32(&c);
	cursor_span(&c, table->layout >= GO_1_20 ? 7 : 3); // Its first line, kind and flags.
	uint8_t data_count = cursor_u8(&c);
	const uint8_t *columns = cursor_take(&c, column_count, 4);
	if (!columns || column_count <= INLINED_CALLS_COLUMN || data_count <= INLINED_CALLS_DATA)
		return function;
	function.calls = load_u32(columns + (size_t)4 * INLINED_CALLS_COLUMN, c.order);
	size_t width = index_width(table);
	cursor_span(&c, -(place + cursor_offset(&c)) % width + INLINED_CALLS_DATA * width);
	uint64_t data = cursor_uint(&c, width);
	if (table->layout == GO_1_16)
		function.calls_address = data;
	else if (table->data_base && data != UINT32_MAX && !c.overrun)
		function.calls_address = table->data_base + data;
	return function;
}

// Each step is a change of the value, with its sign in the lowest bit, and a length. The first step
// starts as {0, -1}.
static bool read_step(const struct go_table *table, struct cursor *c, struct step *step)
{
	uint32_t change = cursor_uleb128(c);
	if (!change && step->end)
		return false;
	uint32_t length = cursor_uleb128(c);
	step->value = (int32_t)((uint32_t)step->value + ((change >> 1) ^ -(change & 1)));
	step->end += (uint64_t)length * table->instruction_unit;
	return !c->overrun;
}

// The index gives the padding after a function to it, but its columns stop where its code does.
static uint64_t code_size(const struct go_table *table, const struct function *function)
{
	uint64_t size = function->end - function->start;
	struct cursor c = cursor_at(table, table->columns, function->stack_sizes);
	struct step step = {0, -1};
	for (unsigned steps = 0; function->stack_sizes && steps < LIMIT_STEPS_TO_END; steps++)
		if (!read_step(table, &c, &step))
			return step.end ? MIN(size, step.end) : size;
	return size;
}

struct pdata_error *go_table_add_functions(const struct go_table *table, struct span word,
					   struct symbol_table *ret)
{
	for (size_t i = 0; i < table->count; i++) {
		struct function function = read_function(table, i);
		if (function.end <= function.start || !*function.name ||
		    (word.size &&
		     !memmem(function.name, strlen(function.name), word.data, word.size)))
			continue;
		struct symbol symbol = {function.start, code_size(table, &function), function.name};
		TRY(symbol_table_add(ret, (struct symbol_entry){symbol, BINDING_GLOBAL}));
	}
	return NULL;
}

// *ret is -1 where the column has no value.
static struct pdata_error *look_up(struct go_table *table, uint32_t column, uint64_t offset,
				   int32_t *ret)
{
	*ret = -1;
	if (!column)
		return NULL;
	struct table_slot *slot = table_insert(&table->decoded, column);
	if (!slot)
		return error_no_memory();
	step_vector *steps = slot->pointer;
	if (!steps) {
		if (!(slot->pointer = steps = arena_new(&table->arena, step_vector)))
			return error_no_memory();
		struct cursor c = cursor_at(table, table->columns, column);
		// Only columns that overlap have more steps than bytes.
		for (struct step step = {0, -1};
		     table->decoded_steps < table->columns.size && read_step(table, &c, &step);
		     table->decoded_steps++)
			TRY(vector_append(steps, step));
	}
	size_t rank = vector_rank(steps, end, offset);
	if (rank < steps->count)
		*ret = steps->items[rank].value;
	return NULL;
}

static struct pdata_error *find_position(struct go_table *table, const struct function *function,
					 uint64_t offset, struct source_frame *ret)
{
	int32_t file, line;
	TRY(look_up(table, function->files, offset, &file));
	TRY(look_up(table, function->lines, offset, &line));
	struct cursor c = cursor_at(table, table->file_numbers,
				    4 * ((uint64_t)function->first_file + (uint32_t)file));
	const char *path = text_at(table->files, cursor_u32(&c));
	bool is_known = file >= 0 && line >= 0 && !c.overrun && *path;
	*ret = (struct source_frame){.file = is_known ? path : NULL, .line = is_known ? line : 0};
	return NULL;
}

// Name the call that is inlined at *offset, if any, and move *offset to where it is made.
static struct pdata_error *leave_call(struct go_table *table, const struct function *function,
				      uint64_t *offset, const char **name)
{
	int32_t number = -1;
	if (function->calls_address)
		TRY(look_up(table, function->calls, *offset, &number));
	if (number < 0)
		return NULL;
	// An entry has other fields before these two, and since Go 1.20 one after them.
	uint64_t size = table->layout >= GO_1_20 ? 16 : 20,
		 name_at = table->layout >= GO_1_20 ? 4 : 12;
	struct span entry;
	TRY(elf_read_memory(table->file, function->calls_address + number * size + name_at, 8,
			    &entry));
	struct cursor c = cursor_at(table, entry, 0);
	uint32_t at = cursor_u32(&c), site = cursor_u32(&c);
	// The list is found through the runtime's own structures, which a later Go may rearrange.
	if (!c.overrun && at < table->names.size && (!at || !table->names.data[at - 1]) &&
	    site < function->end - function->start && site != *offset) {
		*name = text_at(table->names, at);
		*offset = site;
	}
	return NULL;
}

struct pdata_error *go_table_find_frames(struct go_table *table, uint64_t address,
					 const struct source_frame **ret, size_t *count)
{
	*count = 0;
	size_t low = 0, high = table->count + 1;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (start_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low > table->count)
		return NULL;
	struct function function = read_function(table, low - 1);
	struct source_frame frames[LIMIT_GO_INLINE_DEPTH];
	size_t depth = 0;
	for (uint64_t offset = address - function.start; !depth || frames[depth - 1].function;
	     depth++) {
		TRY(find_position(table, &function, offset, &frames[depth]));
		if (!frames[depth].file)
			return NULL;
		if (depth + 1 < ARRAY_SIZE(frames))
			TRY(leave_call(table, &function, &offset, &frames[depth].function));
	}
	*ret = arena_copy(&table->arena, span_of(frames, depth * sizeof(*frames)));
	*count = *ret ? depth : 0;
	return *ret ? NULL : error_no_memory();
}
