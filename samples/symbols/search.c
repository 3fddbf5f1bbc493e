#include "samples/symbols/search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include "format/base/cursor.h"
#include "readers/file.h"
#include "readers/symbols/saved_text.h"
#include "samples/symbols/debuginfod.h"

#define SYSTEM_DEBUG "/usr/lib/debug"

// Why a path is tried, which decides what counts as proof there.
enum lead {
	LEAD_ID_ALONE,	// The path is made of the build id, which must match.
	LEAD_BUILD_ID,	// It has the object's name too, but only a matching build id will do.
	LEAD_DEBUGLINK, // Or else the checksum in the binary.
	LEAD_RECORDED,	// The path in the recording.
	LEAD_NAMED,	// The user pointed at it.
};

struct search {
	struct object_state *state;
	enum role role;
	struct elf_file *binary;
	struct span id;
	bool is_supplement;
	struct span link_name;
	uint32_t link_checksum;
	struct arena arena;
	struct elf_file *found;
};

bool elf_serves(const struct elf_file *file, enum role role)
{
	if (role == ROLE_CODE)
		return file->has_code;
	if (role == ROLE_SYMBOLS)
		return elf_section_of_type(file, SHT_SYMTAB);
	return elf_section_named(file, ".debug_line") || elf_section_named(file, ".zdebug_line");
}

struct pdata_error *error_forgive_absence(struct pdata_error *error)
{
	bool is_absent = error && (error->errnum == ENOENT || error->errnum == ENOTDIR);
	return is_absent ? error_forgive(error) : error;
}

static struct pdata_error *check_debug_file(struct search *search, struct elf_file *file,
					    enum lead lead, bool *matches)
{
	*matches = build_id_matches(search->id, build_id_span(&file->build_id));
	if (search->id.size || lead != LEAD_DEBUGLINK)
		return NULL;
	uint32_t checksum;
	TRY(elf_checksum(file, &checksum));
	*matches = checksum == search->link_checksum;
	return NULL;
}

static struct pdata_error *consider(struct search *search, struct elf_file *opened, enum lead lead)
{
	AUTO(elf_guard) struct elf_file *file = opened;
	bool matches = search->is_supplement || elf_serves(file, search->role);
	if (!matches)
		return NULL;
	if (search->binary || lead < LEAD_RECORDED) {
		TRY(check_debug_file(search, file, lead, &matches));
	} else {
		TRY(proof_check_identity(search->state, file));
		if (!search->id.size)
			TRY(proof_check_without_id(search->state, file, lead == LEAD_NAMED));
	}
	// A wrong guess goes untold, but the user should hear of an id that is wrong.
	if (matches && ((search->binary && !state_shares_id(search->state)) ||
			state_succeeds(search->state, proof_check_owner(search->state, file,
									lead == LEAD_ID_ALONE))))
		search->found = HAND_OVER(file);
	return NULL;
}

static struct pdata_error *open_and_consider(struct search *search, const char *path,
					     enum lead lead)
{
	int fd;
	struct elf_file *file;
	TRY(file_open_regular(path, &fd, NULL));
	struct pdata_error *error = elf_open(fd, path, &file);
	if (!error)
		return consider(search, file, lead);
	if (error->code != ERROR_UNSUPPORTED || error->remedy)
		return error;
	if (search->state->object.identity.kind == OBJECT_KERNEL)
		return error_remedy(error,
				    "--vmlinux (-k) takes the kernel's uncompressed ELF file. "
				    "Give a list of symbols to --kallsyms.");
	if (search->id.size && !strcasestr(path, ".dll"))
		return error_remedy(error, "Put the recorded build under --symfs.");
	return error_remedy(error,
			    "Only a perf-PID.map can name its code: have the process write "
			    "one (DOTNET_PerfMapEnabled=1), and copy that beside the recording.");
}

// Most paths are guesses, so a failure counts only where the recording or the user leads.
PRINTF_LIKE(3, 4)
static void try_path(struct search *search, enum lead lead, const char *format, ...)
{
	if (search->found || (lead <= LEAD_BUILD_ID && !search->id.size))
		return;
	AUTO(buffer_deinit) struct buffer path = {0};
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&path, format, arguments);
	va_end(arguments);
	const char *text = buffer_string(&path);
	struct pdata_error *error =
		path.failed ? error_no_memory() : open_and_consider(search, text, lead);
	if (error && error->errnum == EACCES && !error->remedy)
		error = error_remedy(error, "Run pdata as a user who may read it.");
	bool is_guess = lead < LEAD_RECORDED && error && error->errnum != EMFILE;
	state_succeeds(search->state,
		       is_guess ? error_forgive(error) : error_forgive_absence(error));
}

size_t search_id_spellings(struct span id, struct build_id_text ret[static 3])
{
	static const uint8_t zeros[BUILD_ID_RECORDED_SIZE];
	if (id.size < 2)
		return 0;
	size_t count = 0;
	ret[count++] = build_id_text(id);
	if (id.size != sizeof(zeros)) {
		struct build_id recorded = build_id_as_recorded(id);
		ret[count++] = build_id_text(build_id_span(&recorded));
	}
	for (size_t size = 16; size && id.size == sizeof(zeros); size -= 8)
		if (memcmp(id.data + size, zeros, id.size - size) == 0)
			ret[count++] = build_id_text(span_of(id.data, size));
	return count;
}

// perf's cache has a folder for each id, or in old versions a file; debug packages add ".debug".
static const char *const id_endings[] = {"/elf", "/vdso", "/debug", "", ".debug"};

static void try_id_folder(struct search *search, const char *root, const char *folder)
{
	struct build_id_text spellings[3];
	size_t count = search_id_spellings(search->id, spellings);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(id_endings); j++)
			try_path(search, LEAD_ID_ALONE, "%s%s/.build-id/%.2s/%s%s", root, folder,
				 spellings[i].hex, spellings[i].hex + 2, id_endings[j]);
}

// The entries of a cache lie under their objects' paths. .build-id only has links to them, which a
// copy may have lost.
static void try_cache(struct search *search, const char *cache)
{
	if (search->found || access(cache, X_OK) < 0)
		return;
	struct build_id_text spellings[3];
	size_t count = search_id_spellings(search->id, spellings);
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(id_endings) - 1; j++)
			try_path(search, LEAD_BUILD_ID, "%s/%s/%s%s", cache,
				 search->state->object.path, spellings[i].hex, id_endings[j]);
	try_id_folder(search, cache, "");
}

static void try_kernel_paths(struct search *search, const char *root)
{
	static const char *const places[][2] = {
		{SYSTEM_DEBUG "/boot/vmlinux-", ""},
		{SYSTEM_DEBUG "/boot/vmlinux-", ".debug"},
		{SYSTEM_DEBUG "/lib/modules/", "/vmlinux"},
		{"/boot/vmlinux-", ""},
		{"/lib/modules/", "/build/vmlinux"},
	};
	struct span release = feature_text(search->state->set->recording, FEATURE_OSRELEASE);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		try_path(search, LEAD_BUILD_ID, "%s%s%.*s%s", root, places[i][0],
			 SPAN_ARGS(release), places[i][1]);
}

static void try_module_paths(struct search *search, const char *root, enum lead lead)
{
	static const char *const endings[] = {".ko", ".ko.xz", ".ko.zst", ".ko.gz"};
	struct span path = search->state->object.identity.path, name = module_name(path);
	struct span stem = span_of(path.data, name.data + name.size - path.data);
	try_path(search, LEAD_BUILD_ID, "%s" SYSTEM_DEBUG "%.*s.ko", root, SPAN_ARGS(stem));
	try_path(search, LEAD_BUILD_ID, "%s" SYSTEM_DEBUG "%.*s.ko.debug", root, SPAN_ARGS(stem));
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		try_path(search, lead, "%s%.*s%s", root, SPAN_ARGS(stem), endings[i]);
}

static void try_file_paths(struct search *search, const char *root, enum lead lead)
{
	const char *path = search->state->object.path;
	struct span name = search->link_name;
	int folder = (int)(search->state->object.name - path);
	if (name.size) {
		try_path(search, LEAD_DEBUGLINK, "%s%.*s%.*s", root, folder, path, SPAN_ARGS(name));
		try_path(search, LEAD_DEBUGLINK, "%s%.*s.debug/%.*s", root, folder, path,
			 SPAN_ARGS(name));
		try_path(search, LEAD_DEBUGLINK, "%s" SYSTEM_DEBUG "%.*s%.*s", root, folder, path,
			 SPAN_ARGS(name));
	}
	try_path(search, LEAD_BUILD_ID, "%s" SYSTEM_DEBUG "%s.debug", root, path);
	try_path(search, LEAD_BUILD_ID, "%s" SYSTEM_DEBUG "%s", root, path);
	try_path(search, lead, "%s%s", root, path);
	// A folder of bare files, as people copy them from a device.
	if (lead == LEAD_NAMED)
		try_path(search, LEAD_BUILD_ID, "%s/%s", root, search->state->object.name);
}

// The places where a system whose root is here keeps the object.
static void try_root(struct search *search, const char *root, enum lead lead)
{
	const struct object *object = &search->state->object;
	try_id_folder(search, root, SYSTEM_DEBUG);
	if (search->is_supplement)
		return;
	if (object->identity.kind == OBJECT_KERNEL)
		try_kernel_paths(search, root);
	else if (object->identity.kind == OBJECT_MODULE && object->path[0] == '/')
		try_module_paths(search, root, lead);
	else if (object->identity.kind == OBJECT_FILE && object->path[0] == '/')
		try_file_paths(search, root, lead);
}

// The kernel maps the whole of its vdso's file, which ends with the section headers.
static void try_own_vdso(struct search *search)
{
#if UINTPTR_MAX == UINT64_MAX
	const Elf64_Ehdr *header;
#else
	const Elf32_Ehdr *header;
#endif
	header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
	if (search->found || !header)
		return;
	struct span image =
		span_of(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	struct elf_file *file;
	if (state_succeeds(search->state, elf_open_image(image, "[vdso]", &file)))
		state_succeeds(search->state, consider(search, file, LEAD_BUILD_ID));
}

static void try_debuginfod(struct search *search)
{
	struct build_id_text spellings[3];
	size_t count = search_id_spellings(search->id, spellings);
	for (size_t i = 0; i < count && !search->found; i++) {
		AUTO_FREE char *path = NULL;
		enum debuginfod_kind kind =
			search->role == ROLE_CODE ? DEBUGINFOD_EXECUTABLE : DEBUGINFOD_DEBUG_FILE;
		if (state_succeeds(search->state,
				   debuginfod_fetch(kind, spellings[i].hex, NULL, &path)) &&
		    path)
			try_path(search, LEAD_ID_ALONE, "%s", path);
	}
}

static struct pdata_error *add_folder(path_list *folders, struct arena *arena, const char *root,
				      const char *name)
{
	if (!root)
		return NULL;
	const char *folder = arena_printf(arena, "%s%s", root, name);
	return folder ? vector_append(folders, folder) : error_no_memory();
}

struct pdata_error *search_cache_folders(const struct objects *objects, struct arena *arena,
					 path_list *ret)
{
	const struct object_options *options = &objects->options;
	TRY(add_folder(ret, arena, options->symfs, ""));
	TRY(add_folder(ret, arena, options->symfs, "/.debug"));
	TRY(add_folder(ret, arena, options->buildid_dir, ""));
	TRY(add_folder(ret, arena, options->buildid_dir, "/.debug"));
	TRY(add_folder(ret, arena, getenv("PERF_BUILDID_DIR"), ""));
	TRY(add_folder(ret, arena, objects->configured_cache, ""));
	return add_folder(ret, arena, getenv("HOME"), "/.debug");
}

static void try_everywhere(struct search *search)
{
	const struct object_options *options = &search->state->set->options;
	enum object_kind kind = search->state->object.identity.kind;
	if (options->vmlinux && kind == OBJECT_KERNEL && !search->is_supplement)
		state_succeeds(search->state,
			       open_and_consider(search, options->vmlinux, LEAD_NAMED));
	if (options->symfs)
		try_root(search, options->symfs, LEAD_NAMED);
	AUTO(vector_deinit) path_list folders = {0};
	state_succeeds(search->state,
		       search_cache_folders(search->state->set, &search->arena, &folders));
	vector_for_each(folder, &folders)
		try_cache(search, *folder);
	try_root(search, "", LEAD_RECORDED);
	if (kind == OBJECT_VDSO && search->id.size)
		try_own_vdso(search);
	if (options->debuginfod)
		try_debuginfod(search);
}

// Both kinds of link are a path and a NUL, followed by what proves the file.
static struct cursor read_link(struct search *search, struct elf_file *file, const char *section)
{
	struct span bytes = {0};
	state_succeeds(search->state,
		       elf_section_read(file, elf_section_named(file, section), &bytes));
	struct cursor c = cursor_over(bytes, file->order);
	search->link_name = cursor_string(&c);
	return c;
}

struct elf_file *search_elf(struct object_state *state, enum role role, struct elf_file *binary)
{
	struct search search = {state, role, binary, state->object.identity.build_id};
	if (state->set->options.file_only)
		return NULL;
	if (binary) {
		search.id = build_id_span(&binary->build_id);
		struct cursor c = read_link(&search, binary, ".gnu_debuglink");
		cursor_span(&c, -cursor_offset(&c) % 4);
		search.link_checksum = cursor_u32(&c);
	} else if (!state_succeeds(state, proof_check_not_replaced(state))) {
		return NULL;
	}
	try_everywhere(&search);
	arena_deinit(&search.arena);
	return search.found;
}

struct elf_file *search_supplement(struct object_state *state, struct elf_file *debug)
{
	struct search search = {state, ROLE_LINES, debug, .is_supplement = true};
	struct cursor c = read_link(&search, debug, ".gnu_debugaltlink");
	search.id = cursor_rest(&c);
	if (!search.id.size || state->set->options.file_only)
		return NULL;
	const char *link = (const char *)search.link_name.data, *symfs = state->set->options.symfs;
	int folder = link[0] == '/' ? 0 : (int)path_folder(span_of_string(debug->path)).size;
	if (symfs)
		try_path(&search, LEAD_BUILD_ID, "%s/%s", symfs, link);
	try_path(&search, LEAD_BUILD_ID, "%.*s%s", folder, debug->path, link);
	try_everywhere(&search);
	arena_deinit(&search.arena);
	return search.found;
}

const char *search_beside_recording(struct object_state *state, const char *name)
{
	struct span folder = path_folder(span_of_string(state->set->recording->name));
	return state_allocated(state,
			       arena_printf(&state->arena, "%.*s%s", SPAN_ARGS(folder), name));
}

struct pdata_error *search_read_file(const char *path, bool is_named, struct buffer *out)
{
	AUTO_CLOSE int fd = -1;
	if (!is_named)
		TRY(file_open_regular(path, &fd, NULL));
	else if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return error_remedy(error_system(errno, "cannot open %s", path), "Check the path.");
	return file_read_all(fd, path, LIMIT_SYMBOL_FILE_SIZE, out);
}
