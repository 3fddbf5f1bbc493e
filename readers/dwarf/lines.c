#include "readers/dwarf/lines.h"

#if HAVE_DW

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>

#include "format/base/table.h"
#include "readers/dwarf/sections.h"
#include "readers/dwarf/split_unit.h"
#include "readers/symbols/sort.h"

enum {
	LIMIT_DWARF_NESTING = 256,
	LIMIT_OVERLAPPING_RANGES = 16,
	ATTRIBUTE_DISCRIMINATOR = 0x2136, // DW_AT_GNU_discriminator, which dwarf.h may lack.
};

#define NO_CALLER SIZE_MAX

// Addresses that belong to a unit, a function or an inlined call.
struct range {
	uint64_t start, end;
	size_t owner;
};

typedef VECTOR(struct range) range_vector;

struct declaration {
	const char *name;
	uint32_t line;
};

struct inlined_call {
	Dwarf_Die die;
	size_t caller;
	bool is_described;
	struct declaration callee;
	struct source_frame site;
};

struct function {
	Dwarf_Die die;
	bool is_indexed;
	struct declaration declaration;
	size_t first_range, end_range; // In call_ranges, callers before their callees.
};

enum reach {
	REACH_NONE,
	REACH_OUTER, // Functions that are not inside another.
	REACH_ALL,
};

struct unit {
	Dwarf_Die die;
	enum reach indexed;
	range_vector function_ranges;
	bool awaits_split;	  // It is a skeleton, and its other half has not been sought.
	struct split_unit *split; // That half, if it was found.
	bool states_no_range;
};

struct dwarf_lines {
	Dwarf *dwarf, *supplement;
	struct elf_file *file;
	struct split_files split_files;
	struct pdata_error *lack; // Why the first split unit is missing, until that is asked.
	bool has_code_at_zero, knows_unstated_ranges;
	VECTOR(struct unit) units;
	VECTOR(struct function) functions;
	VECTOR(struct inlined_call) calls;
	range_vector unit_ranges, call_ranges;
	struct table paths; // From libdw's strings to whole paths.
	struct arena arena;
};

void dwarf_lines_close(struct dwarf_lines *lines)
{
	if (!lines)
		return;
	dwarf_end(lines->dwarf);
	dwarf_end(lines->supplement);
	vector_for_each(unit, &lines->units) {
		vector_deinit(&unit->function_ranges);
		split_unit_close(unit->split);
	}
	split_files_deinit(&lines->split_files);
	error_destroy(lines->lack);
	vector_deinit(&lines->units);
	vector_deinit(&lines->functions);
	vector_deinit(&lines->calls);
	vector_deinit(&lines->unit_ranges);
	vector_deinit(&lines->call_ranges);
	table_deinit(&lines->paths);
	arena_deinit(&lines->arena);
	free(lines);
}

DEFINE_GUARD(lines_guard, struct dwarf_lines, dwarf_lines_close)

// Linkers leave the ranges of discarded code at address 0 or 1.
static struct pdata_error *add_range(const struct dwarf_lines *lines, struct range range,
				     range_vector *ranges)
{
	bool is_real = range.start < range.end && (range.start > 1 || lines->has_code_at_zero);
	return is_real ? vector_append(ranges, range) : NULL;
}

static struct pdata_error *add_ranges(const struct dwarf_lines *lines, const struct unit *unit,
				      Dwarf_Die *die, size_t owner, range_vector *ranges)
{
	if (unit->split) {
		for (struct split_ranges each = split_unit_ranges(unit->split, die);
		     split_ranges_next(&each);)
			TRY(add_range(lines, (struct range){each.start, each.end, owner}, ranges));
		return NULL;
	}
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		TRY(add_range(lines, (struct range){start, end, owner}, ranges));
	return NULL;
}

static const struct range *find_range(const range_vector *ranges, uint64_t address)
{
	size_t rank = vector_rank(ranges, start, address);
	for (size_t tried = 0; rank && tried < LIMIT_OVERLAPPING_RANGES; rank--, tried++)
		if (address < ranges->items[rank - 1].end)
			return &ranges->items[rank - 1];
	return NULL;
}

// Clang writes no .debug_aranges, so each unit is asked for its own ranges.
static struct pdata_error *index_units(struct dwarf_lines *lines)
{
	struct unit unit = {0};
	uint8_t type;
	for (Dwarf_CU *cu = NULL;
	     dwarf_get_units(lines->dwarf, cu, &cu, NULL, &type, &unit.die, NULL) == 0;) {
		if (!unit.die.addr)
			continue;
		unit.awaits_split = type == DW_UT_skeleton;
		unit.states_no_range = type == DW_UT_compile &&
				       !dwarf_hasattr(&unit.die, DW_AT_low_pc) &&
				       !dwarf_hasattr(&unit.die, DW_AT_ranges);
		TRY(vector_append(&lines->units, unit));
		TRY(add_ranges(lines, &unit, &unit.die, lines->units.count - 1,
			       &lines->unit_ranges));
	}
	return vector_sort_by_address(&lines->unit_ranges);
}

// The last row of a unit that states no range, and the address at which its table ends.
static Dwarf_Line *last_row(struct unit *unit, Dwarf_Addr *first, Dwarf_Addr *end)
{
	Dwarf_Lines *rows;
	size_t count;
	if (!unit->states_no_range || dwarf_getsrclines(&unit->die, &rows, &count) || count < 2 ||
	    dwarf_lineaddr(dwarf_onesrcline(rows, 0), first) ||
	    dwarf_lineaddr(dwarf_onesrcline(rows, count - 1), end))
		return NULL;
	// libdw sorts a table's end before a row of the same address.
	Dwarf_Addr before;
	Dwarf_Line *last = dwarf_onesrcline(rows, count - 1),
		   *other = dwarf_onesrcline(rows, count - 2);
	return dwarf_lineaddr(other, &before) == 0 && before == *end ? last : other;
}

// Such a unit covers what its lines do. `perf inject --jit` writes one, for a file's one function,
// and ends the table where the last line starts.
static struct pdata_error *index_unstated_ranges(struct dwarf_lines *lines)
{
	lines->knows_unstated_ranges = true;
	const struct elf_section *text = elf_section_named(lines->file, ".text");
	for (size_t i = 0; i < lines->units.count; i++) {
		Dwarf_Addr first = 0, end = 0, last_start;
		if (dwarf_lineaddr(last_row(&lines->units.items[i], &first, &end), &last_start))
			continue;
		if (last_start == end && text && lines->units.count == 1)
			end = MAX(end, text->address + text->size);
		TRY(add_range(lines, (struct range){first, end, i}, &lines->unit_ranges));
	}
	return vector_sort_by_address(&lines->unit_ranges);
}

// libdw's error codes are private, so only errno tells a lack of memory from a lack of lines.
static void forget_failures(void)
{
	dwarf_errno();
	errno = 0;
}

static struct pdata_error *check_memory(void)
{
	return errno == ENOMEM && dwarf_errno() ? error_no_memory() : NULL;
}

static struct pdata_error *begin(struct elf_file *file, Dwarf **ret)
{
	TRY(dwarf_prepare_sections(file));
	forget_failures();
	*ret = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	TRY(check_memory());
	if (!*ret)
		return error_new(ERROR_FORMAT, "%s: %s", file->path, dwarf_errmsg(-1));
	// The handler may not return, and libdw's own calls exit() while other threads still work.
	dwarf_new_oom_handler(*ret, abort);
	return NULL;
}

struct pdata_error *dwarf_lines_open(struct elf_file *file, struct elf_file *supplement,
				     const char *binary_path, const char *symfs,
				     struct dwarf_lines **ret)
{
	AUTO(lines_guard) struct dwarf_lines *lines = calloc(1, sizeof(*lines));
	if (!lines)
		return error_no_memory();
	lines->file = file;
	lines->split_files = (struct split_files){file->path, binary_path, symfs};
	lines->has_code_at_zero = file->type == ET_REL;
	TRY(begin(file, &lines->dwarf));
	if (supplement)
		TRY(error_forgive(begin(supplement, &lines->supplement)));
	if (lines->supplement)
		dwarf_setalt(lines->dwarf, lines->supplement);
	TRY(index_units(lines));
	TRY(check_memory());
	*ret = HAND_OVER(lines);
	return NULL;
}

#define for_each_child(child, parent) \
	Dwarf_Die child; \
	for (int status_ = dwarf_child((parent), &child); status_ == 0; \
	     status_ = dwarf_siblingof(&child, &child))

static bool may_hold_functions(int tag, enum reach reach)
{
	switch (tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_subprogram:
	case DW_TAG_lexical_block:
		return reach == REACH_ALL;
	default:
		return false;
	}
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited.
static struct pdata_error *index_functions(struct dwarf_lines *lines, struct unit *unit,
					   Dwarf_Die *parent, unsigned depth)
{
	for_each_child(child, parent) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges))) {
			TRY(vector_append(&lines->functions, (struct function){child}));
			TRY(add_ranges(lines, unit, &child, lines->functions.count - 1,
				       &unit->function_ranges));
		}
		if (depth < LIMIT_DWARF_NESTING && may_hold_functions(tag, unit->indexed))
			TRY(index_functions(lines, unit, &child, depth + 1));
	}
	return NULL;
}

// Types make up most of a unit and seldom hold code, so they are searched only after a miss.
static struct pdata_error *find_function(struct dwarf_lines *lines, struct unit *unit,
					 uint64_t address, struct function **ret)
{
	const struct range *range;
	while (!(range = find_range(&unit->function_ranges, address)) &&
	       unit->indexed != REACH_ALL) {
		unit->indexed++;
		unit->function_ranges.count = 0;
		TRY(index_functions(lines, unit,
				    unit->split ? split_unit_root(unit->split) : &unit->die, 0));
		TRY(vector_sort_by_address(&unit->function_ranges));
	}
	*ret = range ? &lines->functions.items[range->owner] : NULL;
	return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited.
static struct pdata_error *index_calls(struct dwarf_lines *lines, const struct unit *unit,
				       Dwarf_Die *parent, size_t caller, unsigned depth)
{
	if (depth == LIMIT_DWARF_NESTING)
		return NULL;
	for_each_child(child, parent) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_inlined_subroutine) {
			size_t call = lines->calls.count;
			TRY(vector_append(&lines->calls, (struct inlined_call){child, caller}));
			TRY(add_ranges(lines, unit, &child, call, &lines->call_ranges));
			TRY(index_calls(lines, unit, &child, call, depth + 1));
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			TRY(index_calls(lines, unit, &child, caller, depth + 1));
		}
	}
	return NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value
											 : 0;
}

static struct declaration read_declaration(Dwarf_Die *die)
{
	static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
	struct declaration declaration = {0};
	for (size_t i = 0; i < ARRAY_SIZE(names) && !declaration.name; i++)
		declaration.name = text_attribute(die, names[i]);
	declaration.line = number_attribute(die, DW_AT_decl_line);
	return declaration;
}

static struct pdata_error *find_innermost_call(struct dwarf_lines *lines, struct unit *unit,
					       uint64_t address, struct declaration *outermost,
					       size_t *ret)
{
	*ret = NO_CALLER;
	struct function *function;
	TRY(find_function(lines, unit, address, &function));
	if (!function)
		return NULL;
	if (!function->is_indexed) {
		function->first_range = lines->call_ranges.count;
		TRY(index_calls(lines, unit, &function->die, NO_CALLER, 0));
		function->end_range = lines->call_ranges.count;
		function->declaration = read_declaration(&function->die);
		function->is_indexed = true;
	}
	*outermost = function->declaration;
	for (size_t i = function->end_range; i > function->first_range && *ret == NO_CALLER; i--) {
		const struct range *range = &lines->call_ranges.items[i - 1];
		if (address >= range->start && address < range->end)
			*ret = range->owner;
	}
	return NULL;
}

static struct pdata_error *whole_path(struct dwarf_lines *lines, struct unit *unit,
				      const char *path, const char **ret)
{
	*ret = path;
	if (!path || path[0] == '/')
		return NULL;
	struct table_slot *slot = table_insert(&lines->paths, (uintptr_t)path);
	if (slot && !slot->pointer) {
		const char *folder = text_attribute(&unit->die, DW_AT_comp_dir);
		bool is_whole = !folder || strncmp(path, folder, strlen(folder)) == 0;
		slot->pointer = is_whole ? (char *)path
					 : arena_printf(&lines->arena, "%s/%s", folder, path);
	}
	*ret = slot ? slot->pointer : NULL;
	return *ret ? NULL : error_no_memory();
}

static struct pdata_error *describe_call(struct dwarf_lines *lines, struct unit *unit,
					 struct inlined_call *call)
{
	call->callee = read_declaration(&call->die);
	call->site.discriminator = number_attribute(&call->die, ATTRIBUTE_DISCRIMINATOR);
	call->site.line = number_attribute(&call->die, DW_AT_call_line);
	call->site.column = number_attribute(&call->die, DW_AT_call_column);
	Dwarf_Files *files;
	const char *path = NULL;
	if (dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		path = dwarf_filesrc(files, number_attribute(&call->die, DW_AT_call_file), NULL,
				     NULL);
	TRY(whole_path(lines, unit, path ? path : "??", &call->site.file));
	call->is_described = true;
	return NULL;
}

static struct pdata_error *find_position(struct dwarf_lines *lines, struct unit *unit,
					 uint64_t address, struct source_frame *ret)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	Dwarf_Addr first, end;
	Dwarf_Line *last = row ? NULL : last_row(unit, &first, &end);
	if (last && address >= end)
		row = last;
	int line, column;
	if (!row || dwarf_lineno(row, &line) || dwarf_linecol(row, &column))
		return NULL;
	ret->line = line;
	ret->column = column;
	dwarf_linediscriminator(row, &ret->discriminator);
	return whole_path(lines, unit, dwarf_linesrc(row, NULL, NULL), &ret->file);
}

// Without it, the skeleton still has the lines.
static struct pdata_error *join_split(struct dwarf_lines *lines, struct unit *unit)
{
	unit->awaits_split = false;
	struct pdata_error *error =
		split_unit_open(&lines->split_files, lines->file, &unit->die, &unit->split);
	if (!error || error->code == ERROR_NO_MEMORY || lines->lack)
		return error_forgive(error);
	lines->lack = error;
	return NULL;
}

struct pdata_error *dwarf_lines_take_lack(struct dwarf_lines *lines)
{
	return HAND_OVER(lines->lack);
}

static struct pdata_error *find_frames(struct dwarf_lines *lines, uint64_t address,
				       const struct source_frame **ret, size_t *count)
{
	const struct range *range = find_range(&lines->unit_ranges, address);
	if (!range && !lines->knows_unstated_ranges) {
		TRY(index_unstated_ranges(lines));
		range = find_range(&lines->unit_ranges, address);
	}
	if (!range)
		return NULL;
	struct unit *unit = &lines->units.items[range->owner];
	if (unit->awaits_split)
		TRY(join_split(lines, unit));
	struct source_frame position = {0};
	TRY(find_position(lines, unit, address, &position));
	if (!position.file)
		return NULL;

	size_t innermost, depth = 0;
	struct declaration outermost = {0};
	TRY(find_innermost_call(lines, unit, address, &outermost, &innermost));
	for (size_t i = innermost; i != NO_CALLER; i = lines->calls.items[i].caller)
		depth++;
	struct source_frame *frames = arena_array(&lines->arena, depth + 1, sizeof(*frames));
	if (!frames)
		return error_no_memory();
	*ret = frames;
	*frames = position;
	for (size_t i = innermost; i != NO_CALLER; i = lines->calls.items[i].caller) {
		struct inlined_call *call = &lines->calls.items[i];
		if (!call->is_described)
			TRY(describe_call(lines, unit, call));
		frames->function = call->callee.name ?: "[unknown]";
		frames->holder = call->callee.name;
		frames->holder_line = call->callee.line;
		*++frames = call->site;
	}
	frames->holder = outermost.name;
	frames->holder_line = outermost.line;
	*count = depth + 1;
	return NULL;
}

struct pdata_error *dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
				     const struct source_frame **ret, size_t *count)
{
	*count = 0;
	forget_failures();
	TRY(find_frames(lines, address, ret, count));
	return check_memory();
}

#else

struct pdata_error *dwarf_lines_open(struct elf_file *file, struct elf_file *supplement,
				     const char *binary_path, const char *symfs,
				     struct dwarf_lines **ret)
{
	return error_remedy(
		error_new(ERROR_UNSUPPORTED, "this build of pdata reads no source lines"),
		"Build it with libdw.");
}

void dwarf_lines_close(struct dwarf_lines *lines)
{
}

struct pdata_error *dwarf_lines_take_lack(struct dwarf_lines *lines)
{
	return NULL;
}

struct pdata_error *dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
				     const struct source_frame **ret, size_t *count)
{
	*count = 0;
	return NULL;
}

#endif
