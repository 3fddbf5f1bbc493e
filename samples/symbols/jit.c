// A process's generated code, from its perf-PID.map and its jitdump.
#include "readers/file.h"
#include "readers/symbols/jit_map.h"
#include "samples/symbols/jit_log.h"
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
	if (state->has_jit_map && state->set->options.follows_jit) {
		error = jit_log_add_symbols(state, map->symbols.items, map->symbols.count);
		jit_map_deinit(map);
		return error;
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
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		const char *place =
			places[i] ? state_allocated(state, arena_printf(&state->arena, "%s%s",
									places[i], suffix))
				  : NULL;
		struct pdata_error *error = place ? add(state, place) : NULL;
		if (place && !error)
			break;
		state_succeeds(state, error_forgive_absence(error));
	}
}

struct pdata_error *jit_add_files(struct object_state *state)
{
	if (state->parent)
		return jit_log_add_to_version(state);
	if (state->set->options.file_only)
		return NULL;
	const struct object *dump = state->last_dump ? NULL : find_mapped_dump(state);
	if (dump)
		add_first(state, dump->path, "", add_dump_file);
	if (!state->has_jit_map)
		add_first(state, state->object.path, "", add_map_file);
	if (!state->has_jit_map)
		add_first(state, state->object.path, ".gz", add_map_file);
	return NULL;
}
