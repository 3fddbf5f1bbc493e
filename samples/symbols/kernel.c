// The kernel and its modules: finding their symbols, and placing them where KASLR put the code.
#include <dirent.h>
#include <errno.h>

#include "readers/elf/symbols.h"
#include "readers/file.h"
#include "readers/symbols/kallsyms.h"
#include "samples/symbols/search.h"

#define TOP_2_GIB UINT64_C(0xffffffff80000000)
#define OTHER_KERNEL "Copy /proc/kallsyms from the recording host, or run `pdata archive` there."

enum {
	PAGE = 4096,
	LARGEST_KERNEL = 1 << 28, // A longer map just runs on to the modules, or to the very end.
};

// Where a list of symbols has the kernel's boundaries; 0 for one that it lacks.
struct landmarks {
	uint64_t text, stext, etext, edata;
	bool is_code_only; // Someone may have filtered _edata out.
};

struct kallsyms_source {
	struct object_state *owner;
	struct kallsyms kallsyms;
	struct kernel_symbols module;
	struct kernel_symbols *symbols; // The one of those two that answers.
	uint64_t shift;
};

// perf ends the kernel's map at _etext, or since 6.7 at _edata, so its length tells kernels apart.
// An end on a page boundary may be a module's start, and only shows a kernel to be too long.
static bool extent_differs(const struct object_identity *map, uint64_t start,
			   const struct landmarks *marks)
{
	if (map->start != map->pgoff || !map->size || map->size >= LARGEST_KERNEL ||
	    marks->etext <= start)
		return false;
	uint64_t code = marks->etext - start;
	if (map->size == code || map->size == marks->edata - start)
		return false;
	bool may_end_at_edata = marks->is_code_only && map->size > code + code / 4;
	return map->size < code || ((map->start + map->size) % PAGE && !may_end_at_edata);
}

// KASLR moves a kernel by whole pages, and never into or out of the top 2 GiB.
static bool could_move(uint64_t from, uint64_t to)
{
	return !from || !to ||
	       ((to - from) % PAGE == 0 && (from >= TOP_2_GIB) == (to >= TOP_2_GIB));
}

// How far the recorded kernel lies from these landmarks. `is_proven` says that they are that
// kernel's, though perhaps from another boot.
static struct pdata_error *place(struct object_state *state, const char *path,
				 const struct landmarks *marks, bool is_proven, uint64_t *shift)
{
	const struct object_identity *map = &state->object.identity;
	const char *landmark = (const char *)map->path.data + strlen(state->object.path);
	uint64_t recorded = map->pgoff ? map->pgoff : map->start;
	uint64_t listed = strcmp(landmark, "_stext") == 0 ? marks->stext : marks->text;
	if (!landmark[0] && (recorded == marks->stext || !listed))
		listed = marks->stext;
	*shift = recorded && listed ? recorded - listed : 0;
	if (!is_proven && (!could_move(listed, recorded) || extent_differs(map, listed, marks)))
		return error_remedy(
			error_new(ERROR_NOT_FOUND,
				  "%s is another kernel's: its code is not laid out as recorded",
				  path),
			OTHER_KERNEL);
	// Builds that pad their code to a huge page often have the same length.
	bool fits_exactly =
		listed && map->size % PAGE &&
		(map->size == marks->etext - listed || map->size == marks->edata - listed);
	if (!recorded || !listed || !(is_proven || fits_exactly))
		state->unverified =
			state_allocated(state, arena_copy(&state->arena, span_of_string(path)));
	return NULL;
}

// Without the kernel's address, symbols are right only if they come from the same boot.
static struct pdata_error *check_placeable(const struct object_state *state)
{
	if (state->object.identity.pgoff || state->object.identity.start)
		return NULL;
	return error_remedy(
		error_new(ERROR_NOT_FOUND, "the recording does not say where the kernel was"),
		"Give --kallsyms a copy from the same boot, or record with kernel.kptr_restrict=0.");
}

struct pdata_error *kernel_place_vmlinux(struct object_state *state, struct elf_file *file,
					 uint64_t *shift)
{
	const char *named = state->set->options.vmlinux;
	if (!named || strcmp(named, file->path) != 0)
		TRY(check_placeable(state));
	struct elf_symbols symbols;
	TRY(elf_symbols_open(file, elf_section_of_type(file, SHT_SYMTAB), &symbols));
	struct landmarks marks = {0};
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbols_get(&symbols, i);
		uint64_t *mark = strcmp(symbol.name, "_text") == 0    ? &marks.text
				 : strcmp(symbol.name, "_stext") == 0 ? &marks.stext
				 : strcmp(symbol.name, "_etext") == 0 ? &marks.etext
				 : strcmp(symbol.name, "_edata") == 0 ? &marks.edata
								      : NULL;
		if (mark)
			*mark = symbol.address;
	}
	// A vmlinux taken out of a boot image has no symbols, but its first segment starts at
	// _text.
	if (!symbols.count && file->segments.count) {
		const struct elf_section *text = elf_section_named(file, ".text");
		marks.text = file->segments.items[0].address;
		marks.stext = text ? text->address : 0;
	}
	return place(state, file->path, &marks, state->object.identity.build_id.size, shift);
}

static const struct symbol *answer_symbol(void *state, uint64_t address)
{
	struct kallsyms_source *source = state;
	return symbol_table_find(&source->symbols->functions, address);
}

static void narrow(void *state, struct stretch *stretch)
{
	const struct kallsyms_source *source = state;
	symbol_table_narrow(&source->symbols->functions, stretch);
}

static size_t answer_symbols(void *state, const struct symbol **ret)
{
	struct kallsyms_source *source = state;
	struct symbol_table *table = &source->symbols->functions;
	state_succeeds(source->owner, symbol_table_list(table));
	*ret = table->listed.items;
	return table->listed.count;
}

static const char *answer_data_name(void *state, uint64_t address)
{
	struct kallsyms_source *source = state;
	const struct symbol *symbol = symbol_table_find(&source->symbols->variables, address);
	return symbol ? symbol->name : NULL;
}

static bool answer_shortfall(void *state, enum object_need need, struct shortfall *ret)
{
	const struct kallsyms_source *source = state;
	*ret = (struct shortfall){"its kallsyms ends in the middle of a line, which is not used",
				  "Copy the whole of /proc/kallsyms again."};
	return need == NEED_NAMES && source->symbols->is_cut;
}

static void source_destroy(void *state)
{
	struct kallsyms_source *source = state;
	kallsyms_deinit(&source->kallsyms);
	kernel_symbols_deinit(&source->module);
	free(source);
}

DEFINE_GUARD(source_guard, struct kallsyms_source, source_destroy)

static struct pdata_error *add_source(struct object_state *state, struct kallsyms_source *source)
{
	static const struct object_source answers = {
		.symbol = answer_symbol,
		.narrow = narrow,
		.symbols = answer_symbols,
		.data_name = answer_data_name,
		.shortfall = answer_shortfall,
		.destroy = source_destroy,
	};
	source->owner = state;
	TRY(object_add_source(&state->object, &answers, source));
	state->kallsyms = source;
	return NULL;
}

// Each boot loads modules somewhere else, so their lines count only if they fit the recorded map.
static struct pdata_error *add_module_lines(struct object_state *state, const struct kallsyms *from,
					    struct kallsyms_source *given)
{
	AUTO(source_guard) struct kallsyms_source *source = given;
	const struct object_identity *map = &state->object.identity;
	if (!source)
		return error_no_memory();
	source->symbols = &source->module;
	TRY(kallsyms_module(from, module_name(map->path), &source->module));
	const struct symbol_table *table = &source->module.functions;
	size_t before =
		map->start ? vector_rank(&table->entries, symbol.address, map->start - 1) : 0;
	if (before == table->entries.count ||
	    table->entries.items[before].symbol.address - map->start >= MIN(map->size, PAGE))
		return NULL;
	return add_source(state, HAND_OVER(source));
}

// Takes the text.
static struct pdata_error *add_kallsyms(struct object_state *state, struct buffer *text,
					const char *path, bool is_proven)
{
	AUTO(source_guard) struct kallsyms_source *source = calloc(1, sizeof(*source));
	if (!source)
		return error_no_memory();
	struct kallsyms *kallsyms = &source->kallsyms;
	kallsyms->text = *text;
	*text = (struct buffer){0};
	TRY(error_prefix(kallsyms_parse(kallsyms), "%s", path));
	if (state->object.identity.kind == OBJECT_MODULE)
		return add_module_lines(state, kallsyms, HAND_OVER(source));

	struct landmarks marks = {.is_code_only = !kallsyms->core.variables.entries.count};
	kallsyms_find(kallsyms, "_text", &marks.text);
	kallsyms_find(kallsyms, "_stext", &marks.stext);
	if (!is_proven) {
		kallsyms_find(kallsyms, "_etext", &marks.etext);
		kallsyms_find(kallsyms, "_edata", &marks.edata);
	}
	TRY(place(state, path, &marks, is_proven, &source->shift));
	source->symbols = &kallsyms->core;
	TRY(symbol_table_move(&kallsyms->core.functions, source->shift));
	TRY(symbol_table_move(&kallsyms->core.variables, source->shift));
	return add_source(state, HAND_OVER(source));
}

struct pdata_error *object_add_kallsyms(struct object *object, struct span text)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	AUTO(buffer_deinit) struct buffer copy = {0};
	buffer_put_span(&copy, text);
	TRY(buffer_check(&copy));
	const char *unverified = state->unverified;
	TRY(add_kallsyms(state, &copy, "kallsyms", true));
	state->unverified = unverified; // The caller vouches for the boot too.
	return NULL;
}

static struct pdata_error *add_kallsyms_file(struct object_state *state, const char *path,
					     bool is_named)
{
	if (!path)
		return error_no_memory();
	if (state->kallsyms)
		return NULL;
	AUTO(buffer_deinit) struct buffer text = {0};
	TRY(search_read_file(path, is_named, &text));
	return add_kallsyms(state, &text, path, !is_named);
}

// `perf buildid-cache --kcore` makes a folder for each time that it is run.
static struct pdata_error *add_kallsyms_beside_kcore(struct object_state *state,
						     struct arena *arena, const char *folder)
{
	DIR *entries = opendir(folder);
	if (!entries)
		return errno == ENOMEM ? error_no_memory() : NULL;
	for (struct dirent *entry; !state->kallsyms && (entry = readdir(entries));) {
		const char *path = arena_printf(arena, "%s/%s/kallsyms", folder, entry->d_name);
		state_succeeds(state, error_forgive(add_kallsyms_file(state, path, false)));
	}
	closedir(entries);
	return NULL;
}

static struct pdata_error *add_kallsyms_of_cache(struct object_state *state, struct arena *arena,
						 const char *cache, const char *id)
{
	const char *entries[] = {
		arena_printf(arena, "%s/.build-id/%.2s/%s", cache, id, id + 2),
		arena_printf(arena, "%s/[kernel.kallsyms]/%s", cache, id),
	};
	const char *kcores = arena_printf(arena, "%s/[kernel.kcore]/%s", cache, id);
	if (!entries[0] || !entries[1] || !kcores)
		return error_no_memory();
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		const char *path = arena_printf(arena, "%s/kallsyms", entries[i]);
		state_succeeds(state, error_forgive_absence(add_kallsyms_file(state, path, false)));
		// In old versions the entry is itself the list, unless it is a vmlinux.
		TRY(error_forgive(add_kallsyms_file(state, entries[i], false)));
	}
	return add_kallsyms_beside_kcore(state, arena, kcores);
}

static struct pdata_error *add_cached_kallsyms(struct object_state *state)
{
	AUTO(arena_deinit) struct arena arena = {0};
	AUTO(vector_deinit) path_list folders = {0};
	TRY(search_cache_folders(state->set, &arena, &folders));
	TRY(check_placeable(state));
	struct build_id_text spellings[3];
	size_t count = search_id_spellings(state->object.identity.build_id, spellings);
	vector_for_each(folder, &folders)
		for (size_t i = 0; i < count; i++)
			TRY(add_kallsyms_of_cache(state, &arena, *folder, spellings[i].hex));
	return NULL;
}

struct kcore_source {
	struct object_state *owner;
	struct elf_file *file;
};

static struct span kcore_code(void *state, uint64_t address, uint64_t size)
{
	struct kcore_source *source = state;
	struct span code;
	state_succeeds(source->owner, elf_read_memory(source->file, address, size, &code));
	return code;
}

static void kcore_destroy(void *state)
{
	elf_close(((struct kcore_source *)state)->file);
}

static const char *in_kcore_folder(struct object_state *state, const char *name)
{
	return arena_printf(&state->arena, "%s/kcore_dir/%s", state->set->options.folder, name);
}

// `perf record --kcore` saves the code as it ran, patches included, at its run-time addresses.
static struct pdata_error *add_kcore(struct object_state *state)
{
	static const struct object_source answers = {.code = kcore_code, .destroy = kcore_destroy};
	if (!state->set->options.folder)
		return NULL;
	const char *path = in_kcore_folder(state, "kcore");
	struct kcore_source *source = arena_new(&state->arena, struct kcore_source);
	if (!path || !source)
		return error_no_memory();
	source->owner = state;
	int fd;
	TRY(file_open_regular(path, &fd, NULL));
	TRY(elf_open(fd, path, &source->file));
	return object_add_source(&state->object, &answers, source);
}

struct pdata_error *kernel_add_files(struct object_state *state)
{
	const struct object_options *options = &state->set->options;
	if (options->kallsyms)
		state_succeeds(state, add_kallsyms_file(state, options->kallsyms, true));
	state_succeeds(state, error_forgive_absence(add_kcore(state)));
	if (options->vmlinux)
		TRY(elf_add_files(state));
	if (options->folder)
		state_succeeds(state, error_forgive_absence(add_kallsyms_file(
					      state, in_kcore_folder(state, "kallsyms"), false)));
	if (!state->kallsyms)
		state_succeeds(state, add_cached_kallsyms(state));
	return elf_add_files(state);
}

static struct object_state *find_kernel(struct objects *objects)
{
	LOCK(&objects->lock);
	return objects->kernel;
}

static struct pdata_error *add_kernels_lines(struct object_state *state,
					     struct object_state *kernel)
{
	LOCK(&kernel->lock);
	while (!kernel->kallsyms && state_load_stage(kernel))
		continue;
	if (!kernel->kallsyms || kernel->kallsyms->shift)
		return NULL;
	return add_module_lines(state, &kernel->kallsyms->kallsyms,
				calloc(1, sizeof(struct kallsyms_source)));
}

struct pdata_error *module_add_files(struct object_state *state)
{
	struct object_state *kernel = find_kernel(state->set);
	const char *named = state->set->options.kallsyms;
	if (kernel && !state->kallsyms)
		TRY(add_kernels_lines(state, kernel));
	else if (named)
		state_succeeds(state, add_kallsyms_file(state, named, true));
	state_succeeds(state, error_forgive_absence(add_kcore(state)));
	return elf_add_files(state);
}
