// A process's generated code, from its perf-PID.map and its jitdump.
#include "readers/dwarf/call_frames.h"
#include "readers/file.h"
#include "readers/symbols/jit_map.h"
#include "readers/symbols/jitdump.h"
#include "readers/symbols/saved_text.h"
#include "samples/symbols/search.h"

static const struct symbol *map_symbol(void *map, uint64_t address)
{
	return jit_map_find(map, address);
}

static void map_narrow(void *map, struct stretch *stretch)
{
	stretch_cut_all(stretch, &((const struct jit_map *)map)->symbols);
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
		.narrow = map_narrow,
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
	return state_keep_row(source->owner, &row);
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
		return error_new(ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path,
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

const struct jitdump *jit_load_dump(struct object_state *state)
{
	LOCK(&state->lock);
	while (!state->jitdump && state_load_stage(state))
		continue;
	return state->jitdump;
}

static struct pdata_error *add_parents_dump(struct object_state *state)
{
	const struct object_identity *identity = &state->object.identity;
	const struct jitdump *dump = jit_load_dump(state->parent);
	const struct jit_code *code =
		dump ? jitdump_find_load(dump, identity->start, identity->from) : NULL;
	if (!code)
		return NULL;
	struct dump_source *source = arena_new(&state->arena, struct dump_source);
	if (!source)
		return error_no_memory();
	*source = (struct dump_source){.owner = state, .dump = dump, .version = code};
	return object_add_source(&state->object, &dump_answers, source);
}

static const struct object *find_mapped_dump(struct object_state *state)
{
	LOCK(&state->set->lock);
	const struct table_slot *slot =
		table_find(&state->set->jitdumps, state->object.identity.pid);
	return slot ? slot->pointer : NULL;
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
