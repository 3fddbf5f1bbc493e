// A process's generated code, from its perf-PID.map and its jitdump.
//
// Code that had its addresses to itself belongs to the process's one object. Code that shared them
// with other code, at other times, is a version: an object of its own, found by time.

#include "readers/dwarf/call_frames.h"
#include "readers/file.h"
#include "readers/symbols/jit_map.h"
#include "readers/symbols/jitdump.h"
#include "readers/symbols/saved_text.h"
#include "readers/symbols/sort.h"
#include "samples/embed/embedded.h"
#include "samples/symbols/search.h"

enum {
	CLOCK_ID_MONOTONIC = 1,
};

static const struct symbol *map_symbol(void *map, uint64_t address)
{
	return jit_map_find(map, address);
}

static size_t map_symbols(void *state, const struct symbol **ret)
{
	const struct jit_map *map = state;
	*ret = map->symbols.items;
	return map->symbols.count;
}

static void map_destroy(void *map)
{
	jit_map_deinit(map);
}

// Takes the text.
static struct pdata_error *add_map(struct object_state *state, struct buffer *text,
				   const char *path)
{
	static const struct object_source answers = {
		.symbol = map_symbol,
		.symbols = map_symbols,
		.destroy = map_destroy,
	};
	struct jit_map *map = arena_new(&state->arena, struct jit_map);
	if (!map || text->failed)
		return error_no_memory();
	map->text = *text;
	*text = (struct buffer){0};
	struct pdata_error *error = jit_map_parse(map);
	if (error) {
		jit_map_deinit(map);
		return error_remedy(
			error_prefix(error, "%s", path),
			"Copy the map from the recording host once the process has written it.");
	}
	state->has_jit_map = true;
	return object_add_source(&state->object, &answers, map);
}

struct pdata_error *object_add_jit_map(struct object *object, struct span text)
{
	LOCK(&state_of(object)->lock);
	AUTO(buffer_deinit) struct buffer copy = {0};
	buffer_put_span(&copy, text);
	return add_map(state_of(object), &copy, object->path);
}

struct dump_source {
	struct object_state *owner;
	struct jitdump own; // Empty in a version, which borrows its parent's.
	const struct jitdump *dump;
	const struct jit_code *version;
	VECTOR(struct symbol) listed;
};

static const struct jit_code *find_code(const struct dump_source *source, uint64_t address)
{
	const struct jit_code *code = source->version;
	if (!code) {
		size_t rank = vector_rank(&source->dump->code, symbol.address, address);
		if (!rank || source->dump->code.items[rank - 1].is_reused)
			return NULL;
		code = &source->dump->code.items[rank - 1];
	}
	return range_holds(code->symbol.address, code->symbol.size, address) ? code : NULL;
}

static enum arch dump_arch(void *state)
{
	return ((struct dump_source *)state)->dump->arch;
}

static const struct symbol *dump_symbol(void *state, uint64_t address)
{
	const struct jit_code *code = find_code(state, address);
	return code ? &code->symbol : NULL;
}

static size_t dump_symbols(void *state, const struct symbol **ret)
{
	struct dump_source *source = state;
	if (source->version) {
		*ret = &source->version->symbol;
		return 1;
	}
	source->listed.count = 0;
	vector_for_each(code, &source->dump->code)
		state_succeeds(source->owner, vector_append(&source->listed, code->symbol));
	*ret = source->listed.items;
	return source->listed.count;
}

static struct span dump_code(void *state, uint64_t address, uint64_t size)
{
	const struct jit_code *code = find_code(state, address);
	if (!code || !range_fits(address - code->symbol.address, size, code->bytes.size))
		return span_of(NULL, 0);
	return span_slice(code->bytes, address - code->symbol.address, size);
}

static void *keep_copy(struct object_state *state, struct span bytes)
{
	return state_allocated(state, arena_copy(&state->arena, bytes));
}

static size_t dump_frames(void *state, uint64_t address, const struct source_frame **ret)
{
	struct dump_source *source = state;
	const struct jit_code *code = find_code(source, address);
	struct jit_line line =
		code ? jitdump_line(source->dump, code, address) : (struct jit_line){0};
	if (!line.line || !line.file.size)
		return 0;
	struct source_frame frame = {.file = keep_copy(source->owner, line.file),
				     .line = line.line};
	*ret = frame.file ? keep_copy(source->owner, span_of(&frame, sizeof(frame))) : NULL;
	return *ret != NULL;
}

static struct span dump_unwind_row(void *state, uint64_t address)
{
	struct dump_source *source = state;
	const struct jit_code *code = find_code(source, address);
	if (!code)
		return span_of(NULL, 0);
	AUTO(call_frames_deinit)
	struct call_frames frames = {
		.bytes = code->eh_frame,
		.address = code->symbol.address + ALIGN_UP(code->symbol.size, 8),
		.arch = source->dump->arch,
		.order = source->dump->order,
		.word_size = arch_word_size(source->dump->arch),
	};
	struct unwind_row row;
	if (!state_succeeds(source->owner, call_frames_index(&frames)) ||
	    !call_frames_row(&frames, address, &row))
		return span_of(NULL, 0);
	AUTO(buffer_deinit) struct buffer bytes = {0};
	unwind_row_encode(&row, &bytes);
	if (!state_succeeds(source->owner, buffer_check(&bytes)))
		return span_of(NULL, 0);
	const void *kept = keep_copy(source->owner, buffer_span(&bytes));
	return span_of(kept, kept ? bytes.size : 0);
}

static void dump_destroy(void *state)
{
	struct dump_source *source = state;
	jitdump_deinit(&source->own);
	vector_deinit(&source->listed);
}

static const struct object_source dump_answers = {
	.arch = dump_arch,
	.symbol = dump_symbol,
	.symbols = dump_symbols,
	.code = dump_code,
	.frames = dump_frames,
	.unwind_row = dump_unwind_row,
	.destroy = dump_destroy,
};

static struct pdata_error *read_dump(struct jitdump *dump, int fd, const char *path)
{
	off_t size = lseek(fd, 0, SEEK_END);
	if (size < 0 || (uint64_t)size > LIMIT_SYMBOL_FILE_SIZE)
		return error_new(ERROR_LIMIT, "%s: a jitdump may have at most %zu bytes", path,
				 LIMIT_SYMBOL_FILE_SIZE);
	uint8_t *bytes = buffer_extend(&dump->bytes, size);
	if (!bytes)
		return error_no_memory();
	TRY(file_read_at(fd, path, 0, bytes, size));
	return error_prefix(jitdump_parse(dump), "%s", path);
}

struct pdata_error *object_add_jitdump(struct object *object, int fd, const char *path)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	struct dump_source *source = arena_new(&state->arena, struct dump_source);
	if (!source)
		return error_no_memory();
	*source = (struct dump_source){.owner = state, .dump = &source->own};
	struct pdata_error *error = read_dump(&source->own, fd, path);
	if (error) {
		dump_destroy(source);
		return error;
	}
	TRY(object_add_source(object, &dump_answers, source));
	state->jitdump = source->dump;
	return NULL;
}

static const struct jitdump *load_dump(struct object_state *state)
{
	LOCK(&state->lock);
	while (!state->jitdump && state_load_stage(state))
		continue;
	return state->jitdump;
}

static struct pdata_error *add_parents_dump(struct object_state *state)
{
	const struct object_identity *identity = &state->object.identity;
	const struct jitdump *dump = load_dump(state->parent);
	size_t rank = dump ? vector_rank(&dump->code, symbol.address, identity->start) : 0;
	for (; rank && dump->code.items[rank - 1].symbol.address == identity->start; rank--) {
		const struct jit_code *code = &dump->code.items[rank - 1];
		if (code->from != identity->from)
			continue;
		struct dump_source *source = arena_new(&state->arena, struct dump_source);
		if (!source)
			return error_no_memory();
		*source = (struct dump_source){.owner = state, .dump = dump, .version = code};
		return object_add_source(&state->object, &dump_answers, source);
	}
	return NULL;
}

// A process maps its jitdump only so that a recording will have the path.
static const struct object *find_mapped_dump(struct object_state *state)
{
	LOCK(&state->set->lock);
	vector_for_each(each, &state->set->all) {
		const struct object *object = &(*each)->object;
		const char *suffix = strrchr(object->name, '.');
		if (object->mapped_by == state->object.identity.pid &&
		    object->identity.kind == OBJECT_FILE && strncmp(object->name, "jit-", 4) == 0 &&
		    suffix && strcmp(suffix, ".dump") == 0)
			return object;
	}
	return NULL;
}

static struct pdata_error *add_dump_file(struct object_state *state, const char *path)
{
	AUTO_CLOSE int fd = -1;
	TRY(file_open_regular(path, &fd, NULL));
	return object_add_jitdump(&state->object, fd, path);
}

// Nothing ties a map to a recording but the pid.
static struct pdata_error *add_map_file(struct object_state *state, const char *path)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	TRY(search_read_file(path, false, &text));
	TRY(add_map(state, &text, path));
	state->unverified = path;
	return NULL;
}

// Under --symfs, beside the recording, then where it was written; until one is added.
static void add_first(struct object_state *state, const char *path, const char *suffix,
		      struct pdata_error *(*add)(struct object_state *, const char *))
{
	const char *symfs = state->set->options.symfs;
	const char *name = (const char *)path_base(span_of_string(path)).data;
	const char *places[] = {
		symfs ? state_allocated(state, arena_printf(&state->arena, "%s%s", symfs, path))
		      : NULL,
		search_beside_recording(state, name),
		path,
	};
	size_t links = state->chain.count;
	for (size_t i = 0; i < ARRAY_SIZE(places) && state->chain.count == links; i++) {
		const char *place =
			places[i] ? state_allocated(state, arena_printf(&state->arena, "%s%s",
									places[i], suffix))
				  : NULL;
		if (place)
			state_succeeds(state, error_forgive_absence(add(state, place)));
	}
}

struct pdata_error *jit_add_files(struct object_state *state)
{
	if (state->parent)
		return add_parents_dump(state);
	if (state->set->options.file_only)
		return NULL;
	const struct object *dump = state->jitdump ? NULL : find_mapped_dump(state);
	if (dump)
		add_first(state, dump->path, "", add_dump_file);
	if (!state->has_jit_map)
		add_first(state, state->object.path, "", add_map_file);
	if (!state->has_jit_map)
		add_first(state, state->object.path, ".gz", add_map_file);
	return NULL;
}

struct jit_version {
	uint64_t start, size, from, until;
	uint64_t reach; // The greatest end of this version and those before it.
	struct object *_Atomic object;
};

struct jit_versions {
	size_t count;
	struct jit_version *items; // By start.
};

typedef VECTOR(struct jit_version) version_vector;

static bool shares_clock(const struct recording *recording, const struct jitdump *dump)
{
	vector_for_each(event, &recording->events)
		if ((*event)->attr.flags & ATTR_USE_CLOCKID &&
		    (*event)->attr.clockid == CLOCK_ID_MONOTONIC)
			return !dump->counts_cycles;
	return false;
}

static struct pdata_error *list_dump_versions(struct object_state *state, version_vector *ret)
{
	const struct jitdump *dump = load_dump(state);
	if (!dump)
		return NULL;
	vector_for_each(code, &dump->code) {
		if (!code->is_reused || code->from >= code->until)
			continue;
		if (!shares_clock(state->set->recording, dump))
			return error_remedy(
				error_new(
					ERROR_NOT_FOUND,
					"the process reused code addresses, and its jitdump is on another clock"),
				"Record with -k mono.");
		TRY(vector_append(ret, (struct jit_version){code->symbol.address, code->symbol.size,
							    code->from, code->until}));
	}
	return NULL;
}

static struct pdata_error *list_versions(struct object_state *state, struct jit_versions *ret)
{
	AUTO(vector_deinit) version_vector versions = {0};
	struct object_identity each;
	for (size_t at = 0;
	     embedded_next_version(state->set->recording, state->object.identity.pid, &at, &each);)
		TRY(vector_append(&versions, (struct jit_version){each.start, each.size, each.from,
								  each.until}));
	if (!versions.count)
		TRY(list_dump_versions(state, &versions));
	TRY(vector_sort_by_address(&versions));
	uint64_t reach = 0;
	vector_for_each(version, &versions)
		version->reach = reach = MAX(reach, add_saturating(version->start, version->size));
	ret->items = arena_copy(&state->arena,
				span_of(versions.items, versions.count * sizeof(*versions.items)));
	ret->count = ret->items ? versions.count : 0;
	return ret->items ? NULL : error_no_memory();
}

static struct jit_versions *load_versions(struct object_state *state)
{
	LOCK(&state->lock);
	if (!state->versions) {
		struct jit_versions *versions =
			state_allocated(state, arena_new(&state->arena, struct jit_versions));
		if (versions)
			state_succeeds(state, list_versions(state, versions));
		state->versions = versions;
	}
	return state->versions;
}

static struct object *make_version(struct object_state *state, struct jit_version *version)
{
	LOCK(&state->lock);
	struct object_identity identity = state->object.identity;
	identity.start = version->start;
	identity.size = version->size;
	identity.from = version->from;
	identity.until = version->until;
	struct object *object;
	if (!state_succeeds(state, objects_intern(state->set, &identity, identity.pid, &object)))
		return &state->object;
	if (!state_of(object)->parent)
		state_of(object)->parent = state;
	version->object = object;
	return object;
}

struct object *object_at(struct object *object, uint64_t offset, uint64_t time)
{
	if (!object->has_versions)
		return object;
	struct object_state *state = state_of(object);
	struct jit_versions *versions = state->versions;
	if (!versions && !(versions = load_versions(state)))
		return object;
	for (size_t rank = vector_rank(versions, start, offset);
	     rank && versions->items[rank - 1].reach > offset; rank--) {
		struct jit_version *version = &versions->items[rank - 1];
		if (offset - version->start < version->size && time >= version->from &&
		    time < version->until)
			return version->object ? version->object : make_version(state, version);
	}
	return object;
}
