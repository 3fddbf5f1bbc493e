// Answers from an object's ELF file and its debug files. Each file is sought, and each table read,
// at the first question that needs it.
#include <inttypes.h>

#include "readers/dwarf/call_frames.h"
#include "readers/dwarf/lines.h"
#include "readers/elf/arm_unwind.h"
#include "readers/elf/blanks.h"
#include "readers/elf/go_table.h"
#include "readers/elf/imports.h"
#include "readers/elf/symbols.h"
#include "samples/symbols/search.h"
#include "samples/unwind/machine.h"

enum part {
	PART_FUNCTIONS = ROLE_COUNT,
	PART_MINI_DEBUG_INFO,
	PART_VARIABLES,
	PART_IMPORTS,
	PART_BLANKS,
	PART_EH_FRAME,
	PART_DEBUG_FRAME,
	PART_LINES,
	PART_GO_TABLE,
};

struct elf_source {
	struct object_state *owner;
	uint64_t tried; // A bit for each role and part.
	VECTOR(struct elf_file *) files;
	struct elf_file *roles[ROLE_COUNT], *mini_debug_info;
	uint64_t shift; // From the files' addresses to the object's; for the kernel and modules.

	struct symbol_table functions, variables, mentions, blanks;
	struct elf_imports imports;
	struct table unnamed; // Symbols by address.
	struct call_frames eh_frame, debug_frame;
	struct dwarf_lines *lines;
	struct go_table *go;
};

static bool is_first_try(struct elf_source *source, unsigned part)
{
	bool is_first = !(source->tried & BIT(part));
	source->tried |= BIT(part);
	return is_first;
}

// The source owns the file from here on, even after an error.
static struct pdata_error *keep(struct elf_source *source, struct elf_file *file)
{
	struct pdata_error *error = vector_append(&source->files, file);
	if (error)
		elf_close(file);
	return error;
}

static struct pdata_error *adopt(struct elf_source *source, struct elf_file *file)
{
	TRY(keep(source, file));
	const struct object_identity *identity = &source->owner->object.identity;
	if (identity->kind == OBJECT_KERNEL)
		TRY(kernel_place_vmlinux(source->owner, file, &source->shift));
	else if (identity->kind == OBJECT_MODULE)
		source->shift = identity->start;
	if (file->has_code) // Why another file would not do no longer matters.
		source->owner->refusal = (struct shortfall){0};
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (!source->roles[role] && elf_serves(file, role))
			source->roles[role] = file;
	return NULL;
}

static void seek(struct elf_source *source, enum role role)
{
	if (source->roles[role] || !is_first_try(source, role))
		return;
	struct elf_file *file = search_elf(source->owner, role, source->roles[ROLE_CODE]);
	if (file)
		state_succeeds(source->owner, adopt(source, file));
}

// The binary comes first, as it has the whole build id and the link to its debug file.
static struct elf_file *file_for(struct elf_source *source, enum role role)
{
	seek(source, ROLE_CODE);
	seek(source, role);
	return source->roles[role];
}

static struct elf_file *any_file(struct elf_source *source)
{
	struct elf_file *binary = file_for(source, ROLE_CODE);
	return binary ? binary : file_for(source, ROLE_SYMBOLS);
}

// A compressed ELF file inside the binary, with the functions that .dynsym lacks.
static struct pdata_error *load_mini_debug_info(struct elf_source *source, struct elf_file *binary)
{
	struct span packed;
	struct elf_file *file;
	TRY(elf_section_read(binary, elf_section_named(binary, ".gnu_debugdata"), &packed));
	if (!packed.size)
		return NULL;
	TRY(elf_open_image(packed, binary->path, &file));
	TRY(keep(source, file));
	source->mini_debug_info = file;
	return NULL;
}

static struct pdata_error *load_frames(struct elf_file *file, const char *name,
				       struct call_frames *ret)
{
	struct elf_section *section = file ? elf_section_named(file, name) : NULL;
	if (!section || file->type == ET_REL)
		return NULL;
	*ret = (struct call_frames){
		.address = section->address,
		.is_debug_frame = strcmp(name, ".debug_frame") == 0,
		.arch = file->arch,
		.order = file->order,
		.word_size = file->word_size,
	};
	TRY(elf_section_read(file, section, &ret->bytes));
	struct pdata_error *error = call_frames_index(ret);
	if (error)
		ret->entries.count = 0;
	return error;
}

static const struct call_frames *eh_frame(struct elf_source *source)
{
	if (is_first_try(source, PART_EH_FRAME))
		state_succeeds(source->owner, load_frames(file_for(source, ROLE_CODE), ".eh_frame",
							  &source->eh_frame));
	return &source->eh_frame;
}

static const struct call_frames *debug_frame(struct elf_source *source)
{
	if (is_first_try(source, PART_DEBUG_FRAME)) {
		struct elf_file *file = file_for(source, ROLE_CODE);
		if (!file || !elf_section_named(file, ".debug_frame"))
			file = file_for(source, ROLE_LINES);
		state_succeeds(source->owner,
			       load_frames(file, ".debug_frame", &source->debug_frame));
	}
	return &source->debug_frame;
}

// In a stripped file, a symbol without a size must not swallow the nameless functions after it.
static void bound_open_symbols(struct elf_source *source)
{
	vector_for_each(entry, &source->functions.entries) {
		if (!entry->open_ended)
			continue;
		const struct call_frames *frames = eh_frame(source);
		size_t next = vector_rank(&frames->entries, address, entry->symbol.address);
		if (next < frames->entries.count)
			entry->symbol.size =
				MIN(entry->symbol.size,
				    frames->entries.items[next].address - entry->symbol.address);
	}
}

// NULL unless it is a Go program.
static struct go_table *go_table(struct elf_source *source)
{
	struct elf_file *binary = file_for(source, ROLE_CODE);
	if (is_first_try(source, PART_GO_TABLE) && binary &&
	    object_is_mapped_file(&source->owner->object))
		state_succeeds(source->owner, go_table_open(binary, &source->go));
	return source->go;
}

// The files that name the functions; either may be NULL.
static void find_function_files(struct elf_source *source, struct elf_file *ret[2])
{
	struct elf_file *full = file_for(source, ROLE_SYMBOLS), *binary = source->roles[ROLE_CODE];
	if (is_first_try(source, PART_MINI_DEBUG_INFO) && !full && binary)
		state_succeeds(source->owner, load_mini_debug_info(source, binary));
	ret[0] = full ? full : binary;
	ret[1] = full ? NULL : source->mini_debug_info;
}

static struct symbol_table *functions(struct elf_source *source)
{
	struct object_state *owner = source->owner;
	struct symbol_table *table = &source->functions;
	if (!is_first_try(source, PART_FUNCTIONS))
		return table;
	struct elf_file *files[2];
	find_function_files(source, files);
	for (size_t i = 0; i < ARRAY_SIZE(files) && files[i]; i++)
		state_succeeds(owner, elf_add_functions(files[i], source->shift, table));
	if (!source->roles[ROLE_SYMBOLS] && go_table(source))
		state_succeeds(owner, go_table_add_functions(source->go, span_of(NULL, 0), table));
	if (!state_succeeds(owner, symbol_table_finish(table)))
		table->entries.count = 0;
	if (!source->roles[ROLE_SYMBOLS])
		bound_open_symbols(source);
	return table;
}

static struct symbol_table *variables(struct elf_source *source)
{
	struct symbol_table *table = &source->variables;
	if (!is_first_try(source, PART_VARIABLES))
		return table;
	struct elf_file *file = file_for(source, ROLE_SYMBOLS);
	file = file ? file : source->roles[ROLE_CODE];
	if (file)
		state_succeeds(source->owner, elf_add_variables(file, source->shift, table));
	if (!state_succeeds(source->owner, symbol_table_finish(table)))
		table->entries.count = 0;
	return table;
}

static struct elf_imports *imports(struct elf_source *source)
{
	struct elf_file *binary = file_for(source, ROLE_CODE);
	if (is_first_try(source, PART_IMPORTS) && binary && !source->shift &&
	    !state_succeeds(source->owner,
			    elf_read_imports(binary, functions(source), &source->imports)))
		elf_imports_deinit(&source->imports);
	return &source->imports;
}

static const struct symbol *plt_entry(struct elf_source *source, uint64_t address)
{
	struct elf_file *binary = file_for(source, ROLE_CODE);
	if (!binary)
		return NULL;
	if (elf_hides_plt(binary) ? symbol_table_holds(functions(source), address)
				  : !elf_is_plt(binary, address))
		return NULL;
	return symbol_table_find(&imports(source)->stubs, address);
}

static const struct symbol *unnamed_function(struct elf_source *source, uint64_t address)
{
	const struct frame_entry *entry = call_frames_find(eh_frame(source), address);
	if (!entry || source->shift)
		return NULL;
	struct object_state *owner = source->owner;
	struct symbol bounds = {entry->address, entry->size};
	symbol_table_clip(&source->functions, address, &bounds);
	symbol_table_clip(&source->imports.stubs, address, &bounds);
	struct table_slot *slot =
		state_allocated(owner, table_insert(&source->unnamed, bounds.address));
	if (slot && !slot->pointer) {
		bounds.name =
			arena_printf(&owner->arena, UNNAMED_PREFIX "0x%" PRIx64, bounds.address);
		slot->pointer = state_allocated(
			owner, bounds.name
				       ? arena_copy(&owner->arena, span_of(&bounds, sizeof(bounds)))
				       : NULL);
	}
	// Damaged entries can overlap, and so start at one place but end at two.
	const struct symbol *symbol = slot ? slot->pointer : NULL;
	return symbol && range_holds(symbol->address, symbol->size, address) ? symbol : NULL;
}

static const struct symbol *answer_symbol(void *state, uint64_t address)
{
	const struct symbol *symbol = plt_entry(state, address);
	if (!symbol)
		symbol = symbol_table_find(functions(state), address);
	return symbol ? symbol : unnamed_function(state, address);
}

// answer_symbol() has loaded the tables that it needed; the others are still empty.
static void narrow(void *state, struct stretch *stretch)
{
	struct elf_source *source = state;
	const struct elf_file *binary = source->roles[ROLE_CODE];
	if (binary)
		vector_for_each(section, &binary->sections)
			stretch_cut(stretch, section->address, section->size);
	symbol_table_narrow(&source->imports.stubs, stretch);
	symbol_table_narrow(&source->functions, stretch);
	if (!symbol_table_holds(&source->functions, stretch->address))
		stretch_cut_all(stretch, &source->eh_frame.entries);
}

static struct pdata_error *list_stubs(struct elf_source *source, struct symbol_table *table)
{
	vector_for_each(stub, &imports(source)->stubs.entries)
		TRY(vector_append(&table->listed, stub->symbol));
	return NULL;
}

// This spares sorting the functions of an object that turns out not to have the one that is sought.
static struct pdata_error *list_mentions(struct elf_source *source, struct span word)
{
	struct symbol_table *table = &source->mentions;
	struct elf_file *files[2];
	bool is_imported = false;
	symbol_table_deinit(table);
	find_function_files(source, files);
	for (size_t i = 0; i < ARRAY_SIZE(files) && files[i]; i++)
		TRY(elf_add_functions_with(files[i], source->shift, word, table, &is_imported));
	if (!source->roles[ROLE_SYMBOLS] && go_table(source))
		TRY(go_table_add_functions(source->go, word, table));
	TRY(symbol_table_list(table));
	return is_imported ? list_stubs(source, table) : NULL;
}

static struct pdata_error *list_symbols(struct elf_source *source)
{
	struct symbol_table *table = functions(source);
	TRY(symbol_table_list(table));
	TRY(list_stubs(source, table));
	vector_for_each(entry, &eh_frame(source)->entries) {
		if (symbol_table_holds(table, entry->address) || plt_entry(source, entry->address))
			continue;
		const struct symbol *unnamed = unnamed_function(source, entry->address);
		if (unnamed)
			TRY(vector_append(&table->listed, *unnamed));
	}
	return NULL;
}

static size_t answer_symbols(void *state, const struct symbol **ret)
{
	struct elf_source *source = state;
	state_succeeds(source->owner, list_symbols(source));
	*ret = source->functions.listed.items;
	return source->functions.listed.count;
}

static size_t answer_mentions(void *state, struct span word, const struct symbol **ret)
{
	struct elf_source *source = state;
	state_succeeds(source->owner, list_mentions(source, word));
	*ret = source->mentions.listed.items;
	return source->mentions.listed.count;
}

static enum arch answer_arch(void *state)
{
	const struct elf_file *file = any_file(state);
	return file ? file->arch : ARCH_UNKNOWN;
}

static struct span answer_build_id(void *state)
{
	const struct elf_file *file = any_file(state);
	return file ? build_id_span(&file->build_id) : span_of(NULL, 0);
}

static size_t answer_segments(void *state, const struct segment **ret)
{
	const struct elf_file *file = any_file(state);
	*ret = file ? file->segments.items : NULL;
	return file ? file->segments.count : 0;
}

static struct span answer_code(void *state, uint64_t address, uint64_t size)
{
	struct elf_source *source = state;
	struct elf_file *binary = file_for(source, ROLE_CODE);
	struct span code = {0};
	if (binary)
		state_succeeds(source->owner,
			       elf_read_memory(binary, address - source->shift, size, &code));
	return code;
}

static bool answer_masked(void *state, uint64_t address, uint64_t size, const char **target_name)
{
	struct elf_source *source = state;
	struct elf_file *binary = source->roles[ROLE_CODE];
	struct symbol_table *blanks = &source->blanks;
	if (!binary || binary->type != ET_REL || !size)
		return false;
	if (is_first_try(source, PART_BLANKS) &&
	    !state_succeeds(source->owner,
			    elf_read_blanks(binary, source->shift, functions(source), blanks)))
		blanks->entries.count = 0;
	size_t rank =
		vector_rank(&blanks->entries, symbol.address, add_saturating(address, size - 1));
	const struct symbol *last = rank ? &blanks->entries.items[rank - 1].symbol : NULL;
	if (!last || last->address < address)
		return false;
	*target_name = *last->name ? last->name : NULL;
	return true;
}

static struct pdata_error *load_lines(struct elf_source *source)
{
	struct elf_file *file = file_for(source, ROLE_LINES);
	if (!file)
		return NULL;
	struct elf_file *supplement = search_supplement(source->owner, file);
	if (supplement)
		TRY(keep(source, supplement));
	return dwarf_lines_open(file, supplement, source->owner->object.path,
				source->owner->set->options.symfs, &source->lines);
}

static size_t answer_frames(void *state, uint64_t address, const struct source_frame **ret)
{
	struct elf_source *source = state;
	if (is_first_try(source, PART_LINES))
		state_succeeds(source->owner, load_lines(source));
	size_t count = 0;
	struct object_state *owner = source->owner;
	if (source->lines)
		state_succeeds(owner, dwarf_lines_find(source->lines, address - source->shift, ret,
						       &count));
	if (!count && go_table(source))
		state_succeeds(owner, go_table_find_frames(source->go, address, ret, &count));
	AUTO(error_guard)
	struct pdata_error *lack = source->lines ? dwarf_lines_take_lack(source->lines) : NULL;
	if (lack && !owner->missing_inlines.cause)
		owner->missing_inlines = state_keep_shortfall(owner, lack);
	return count;
}

static const char *answer_data_name(void *state, uint64_t address)
{
	struct elf_source *source = state;
	struct arena *arena = &source->owner->arena;
	const struct symbol *slot = symbol_table_find(&imports(source)->slots, address);
	if (slot)
		return state_allocated(source->owner, arena_printf(arena, "%s@got", slot->name));
	const struct symbol *variable = symbol_table_find(variables(source), address);
	if (!variable || variable->address == address)
		return variable ? variable->name : NULL;
	return state_allocated(source->owner, arena_printf(arena, "%s+0x%" PRIx64, variable->name,
							   address - variable->address));
}

// Many linkers describe no frames for the PLT. An entry leaves things as the call did.
static bool plt_row(enum arch arch, struct unwind_row *ret)
{
	const struct unwind_machine *machine = unwind_machine(arch);
	if (!machine)
		return false;
	*ret = (struct unwind_row){
		.return_register = machine->return_register,
		.cfa = {RULE_IS_REGISTER, .base = machine->stack_pointer},
	};
	if (machine->return_register == machine->ip) {
		ret->cfa.offset = arch_word_size(arch);
		ret->rules[ret->rule_count++] =
			(struct unwind_rule){RULE_AT_CFA, machine->ip, .offset = -ret->cfa.offset};
	}
	return true;
}

static bool arm_row(struct elf_source *source, uint64_t address, struct unwind_row *ret)
{
	struct elf_file *binary = file_for(source, ROLE_CODE);
	bool found = false;
	return binary &&
	       state_succeeds(source->owner, arm_unwind_row(binary, address, ret, &found)) && found;
}

static struct span answer_unwind_row(void *state, uint64_t address)
{
	struct elf_source *source = state;
	struct unwind_row row;
	if (!call_frames_row(eh_frame(source), address, &row) &&
	    !(plt_entry(source, address) && plt_row(answer_arch(source), &row)) &&
	    !call_frames_row(debug_frame(source), address, &row) && !arm_row(source, address, &row))
		return span_of(NULL, 0);
	return state_keep_row(source->owner, &row);
}

static bool answer_shortfall(void *state, enum object_need need, struct shortfall *ret)
{
	static const char *const debug_remedy = "Install its debug package, or use --debuginfod.";
	struct elf_source *source = state;
	if (!any_file(source))
		return false;
	bool is_stripped = need == NEED_NAMES && !file_for(source, ROLE_SYMBOLS);
	bool lacks_lines = need == NEED_LINES && !file_for(source, ROLE_LINES) && !go_table(source);
	if (source->owner->refusal.cause && !is_stripped && !lacks_lines)
		return false;
	if (is_stripped)
		*ret = (struct shortfall){"it is stripped, and no debug file was found",
					  debug_remedy};
	else if (lacks_lines)
		*ret = (struct shortfall){
			"it has no debug information, and no debug file was found",
			"Build it with -g, install its debug package, or use --debuginfod."};
	else if (need != NEED_NAMES && need != NEED_LINES && !source->roles[ROLE_CODE])
		*ret = (struct shortfall){
			"only its debug file was found",
			"Put the binary itself under --symfs, or use --debuginfod."};
	else if (need == NEED_UNWIND)
		*ret = (struct shortfall){"its unwind tables do not cover these addresses",
					  "Build it with -fasynchronous-unwind-tables."};
	else
		*ret = (struct shortfall){CAUSE_NOT_IN_TABLES};
	return true;
}

static void destroy(void *state)
{
	struct elf_source *source = state;
	dwarf_lines_close(source->lines);
	go_table_close(source->go);
	symbol_table_deinit(&source->functions);
	symbol_table_deinit(&source->variables);
	symbol_table_deinit(&source->mentions);
	symbol_table_deinit(&source->blanks);
	elf_imports_deinit(&source->imports);
	table_deinit(&source->unnamed);
	call_frames_deinit(&source->eh_frame);
	call_frames_deinit(&source->debug_frame);
	vector_for_each(file, &source->files)
		elf_close(*file);
	vector_deinit(&source->files);
}

struct pdata_error *elf_add_files(struct object_state *state)
{
	static const struct object_source answers = {
		.arch = answer_arch,
		.build_id = answer_build_id,
		.segments = answer_segments,
		.symbol = answer_symbol,
		.narrow = narrow,
		.symbols = answer_symbols,
		.mentions = answer_mentions,
		.code = answer_code,
		.masked = answer_masked,
		.frames = answer_frames,
		.data_name = answer_data_name,
		.unwind_row = answer_unwind_row,
		.shortfall = answer_shortfall,
		.destroy = destroy,
	};
	if (state->elf)
		return NULL;
	struct elf_source *source = arena_new(&state->arena, struct elf_source);
	if (!source)
		return error_no_memory();
	source->owner = state;
	TRY(object_add_source(&state->object, &answers, source));
	state->elf = source;
	return NULL;
}

struct elf_file *object_symbol_file(struct object *object)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	while (state_load_stage(state))
		continue;
	return state->elf ? file_for(state->elf, ROLE_SYMBOLS) ?: any_file(state->elf) : NULL;
}

static struct pdata_error *add_given(struct object_state *state, struct elf_file *given)
{
	AUTO(elf_guard) struct elf_file *file = given;
	LOCK(&state->lock);
	TRY(proof_check_identity(state, file));
	TRY(elf_add_files(state));
	return adopt(state->elf, HAND_OVER(file));
}

struct pdata_error *object_add_elf(struct object *object, int fd, const char *path)
{
	struct elf_file *file;
	TRY(elf_open(fd, path, &file));
	return add_given(state_of(object), file);
}

struct pdata_error *object_add_elf_image(struct object *object, struct span image)
{
	struct elf_file *file;
	TRY(elf_open_image(image, object->path, &file));
	return add_given(state_of(object), file);
}
