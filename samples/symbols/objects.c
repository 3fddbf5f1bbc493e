// The set of objects: one for each distinct identity.
#include <inttypes.h>

#include "readers/symbols/perf_config.h"
#include "samples/embed/embedded.h"
#include "samples/symbols/state.h"

struct pdata_error *objects_create(const struct recording *recording,
				   const struct object_options *options, struct objects **ret)
{
	struct objects *objects = calloc(1, sizeof(*objects));
	if (!objects)
		return error_no_memory();
	objects->recording = recording;
	objects->options = *options;
	objects->arch = recording_arch(recording);
	pthread_mutex_init(&objects->lock, NULL);
	struct pdata_error *error = embedded_create(recording, &objects->embedded);
	if (!error)
		error = simpleperf_list_files(recording, &objects->simpleperf_files);
	if (!error && !options->file_only)
		error = perf_config_find_cache(&objects->configured_cache);
	if (error)
		objects_destroy(objects);
	else
		*ret = objects;
	return error;
}

static void state_destroy(struct object_state *state)
{
	vector_for_each(link, &state->chain)
		if (link->source->destroy)
			link->source->destroy(link->state);
	vector_deinit(&state->chain);
	table_deinit(&state->display_names);
	interner_deinit(&state->unwind_rows);
	table_deinit(&state->code);
	vector_deinit(&state->own_files);
	arena_deinit(&state->arena);
	pthread_mutex_destroy(&state->lock);
	free(state);
}

DEFINE_GUARD(state_guard, struct object_state, state_destroy)

void objects_destroy(struct objects *objects)
{
	if (!objects)
		return;
	vector_for_each(state, &objects->states)
		state_destroy(*state);
	if (objects->embedded)
		embedded_destroy(objects->embedded);
	vector_deinit(&objects->all);
	vector_deinit(&objects->states);
	vector_deinit(&objects->generators);
	interner_deinit(&objects->unique_ids);
	vector_deinit(&objects->unique_id_names);
	vector_deinit(&objects->by_key);
	vector_deinit(&objects->simpleperf_files);
	interner_deinit(&objects->keys);
	interner_deinit(&objects->places);
	vector_deinit(&objects->last_at_place);
	table_deinit(&objects->jitdumps);
	recorded_ids_deinit(&objects->recorded_ids);
	arena_deinit(&objects->omitted.arena);
	buffer_deinit(&objects->key);
	pthread_mutex_destroy(&objects->lock);
	free(objects->configured_cache);
	free(objects);
}

struct pdata_error *objects_check(const struct objects *objects)
{
	return objects->out_of_memory ? error_no_memory() : NULL;
}

size_t objects_count(const struct objects *objects)
{
	LOCK((pthread_mutex_t *)&objects->lock);
	return objects->all.count;
}

struct object *objects_get(const struct objects *objects, size_t index)
{
	LOCK((pthread_mutex_t *)&objects->lock);
	return objects->all.items[index];
}

struct pdata_error *objects_enlist(struct objects *objects, struct object *object)
{
	LOCK(&objects->lock);
	object->index = objects->all.count;
	return vector_append(&objects->all, object);
}

// Only the members that tell two objects of this kind apart.
static struct object_identity essence(const struct objects *objects,
				      const struct object_identity *given)
{
	struct object_identity kept = {.kind = given->kind, .until = UINT64_MAX};
	if (given->kind != OBJECT_JIT) {
		kept.path = given->path;
		kept.build_id = given->build_id;
	}
	switch (given->kind) {
	case OBJECT_FILE:
		kept.major = given->major;
		kept.minor = given->minor;
		kept.inode = given->inode;
		kept.inode_generation = given->inode_generation;
		return kept;
	case OBJECT_VDSO:
		if (given->start && given->start <= UINT32_MAX &&
		    arch_word_size(objects->arch) == 8 && span_is(given->path, "[vdso]"))
			kept.path = span_of_string("[vdso32]");
		return kept;
	case OBJECT_ANONYMOUS:
		return kept;
	case OBJECT_JIT:
		kept.pid = given->pid;
		if (!given->until) // A map of the process, and not a version.
			return kept;
		break;
	default:
		kept.pgoff = given->pgoff;
	}
	kept.start = given->start;
	kept.size = given->size;
	kept.from = given->from;
	kept.until = given->until ? given->until : UINT64_MAX;
	return kept;
}

// The index in by_key for this identity. Its item is NULL until there is such an object.
static struct pdata_error *find_slot(struct objects *objects,
				     const struct object_identity *identity, size_t *ret)
{
	const uint64_t numbers[] = {identity->kind,  identity->major, identity->minor,
				    identity->inode, identity->pid,   identity->inode_generation,
				    identity->start, identity->size,  identity->pgoff,
				    identity->from,  identity->until, identity->path.size};
	objects->key.size = 0;
	buffer_put(&objects->key, numbers, sizeof(numbers));
	buffer_put_span(&objects->key, identity->path);
	buffer_put_span(&objects->key, identity->build_id);
	TRY(buffer_check(&objects->key));
	uint32_t id;
	TRY(interner_add(&objects->keys, buffer_span(&objects->key), &id));
	*ret = id;
	return id < objects->by_key.count ? NULL : vector_resize(&objects->by_key, id + 1);
}

static const char *bracketed_module_name(struct arena *arena, struct span path)
{
	char *name = arena_printf(arena, "[%.*s]", SPAN_ARGS(module_name(path)));
	for (char *dash = name; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static void set_names(struct object *object, struct arena *arena)
{
	struct span path = object->identity.path;
	object->path = object->name = (const char *)path.data;
	switch (object->identity.kind) {
	case OBJECT_JIT:
		object->path =
			arena_printf(arena, "/tmp/perf-%" PRId32 ".map", object->identity.pid);
		object->name = arena_printf(arena, "[JIT] tid %" PRId32, object->identity.pid);
		break;
	case OBJECT_KERNEL:
		// The name of the symbol that the map starts at follows the bracket.
		if (strchr(object->path, ']'))
			path.size = strcspn(object->path, "]") + 1;
		object->path = object->name = arena_copy(arena, path);
		break;
	case OBJECT_MODULE:
		object->name = bracketed_module_name(arena, path);
		break;
	case OBJECT_FILE:
		object->name = (const char *)path_base(path).data;
		break;
	default:
		break;
	}
}

static void init_recursive(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

static struct pdata_error *take_place(struct objects *objects, struct object_state *state)
{
	const struct object_identity *identity = &state->object.identity;
	const uint32_t device[] = {identity->kind, identity->major, identity->minor};
	AUTO(buffer_deinit) struct buffer key = {0};
	buffer_put(&key, device, sizeof(device));
	buffer_put_span(&key, identity->path);
	TRY(buffer_check(&key));
	TRY(interner_add(&objects->places, buffer_span(&key), &state->place));
	TRY(vector_resize(&objects->last_at_place, objects->places.keys.count));
	objects->last_at_place.items[state->place] = state->object.index;
	return NULL;
}

// A process maps its jitdump only so that a recording will have the path.
static struct pdata_error *note_jitdump(struct objects *objects, struct object *object, int32_t pid)
{
	const char *suffix = strrchr(object->name, '.');
	if (object->identity.kind != OBJECT_FILE || strncmp(object->name, "jit-", 4) != 0 ||
	    !suffix || strcmp(suffix, ".dump") != 0)
		return NULL;
	struct table_slot *slot = table_insert(&objects->jitdumps, pid);
	if (!slot)
		return error_no_memory();
	slot->pointer = slot->pointer ?: object;
	return NULL;
}

// Copies of a program rightly share an id. But some recorders give every module the first one's,
// and perf may compute that of injected code from its bytes alone.
static bool should_have_own_id(const struct object *object)
{
	return object->identity.build_id.size &&
	       (object->identity.kind == OBJECT_MODULE || object_is_injected(object));
}

static struct pdata_error *note_unique_id(struct objects *objects, const struct object *object)
{
	if (!should_have_own_id(object))
		return NULL;
	uint32_t index;
	TRY(vector_reserve(&objects->unique_id_names, objects->unique_id_names.count + 1));
	TRY(interner_add(&objects->unique_ids, object->identity.build_id, &index));
	if (index == objects->unique_id_names.count)
		return vector_append(&objects->unique_id_names, object->name);
	const char **name = &objects->unique_id_names.items[index];
	if (*name && strcmp(*name, object->name) != 0)
		*name = NULL;
	return NULL;
}

bool state_shares_id(struct object_state *state)
{
	LOCK(&state->set->lock);
	uint32_t index;
	return should_have_own_id(&state->object) &&
	       interner_find(&state->set->unique_ids, state->object.identity.build_id, &index) &&
	       !state->set->unique_id_names.items[index];
}

static struct pdata_error *add_object(struct objects *objects, struct object_identity identity,
				      int32_t pid, struct object_state **ret)
{
	AUTO(state_guard) struct object_state *state = calloc(1, sizeof(*state));
	if (!state)
		return error_no_memory();
	init_recursive(&state->lock);
	state->set = objects;
	state->first_pid = pid;
	state->id_is_by_path = !identity.build_id.size;
	if (state->id_is_by_path)
		TRY(recorded_id_find(objects, &identity, &identity.build_id));
	identity.path.data = arena_copy(&state->arena, identity.path);
	identity.build_id.data = arena_copy(&state->arena, identity.build_id);
	if (!identity.path.data || !identity.build_id.data)
		return error_no_memory();
	state->object = (struct object){
		.identity = identity,
		.index = objects->all.count,
		.has_versions = identity.kind == OBJECT_JIT && !identity.size,
	};
	set_names(&state->object, &state->arena);
	if (!state->object.path || !state->object.name)
		return error_no_memory();
	TRY(take_place(objects, state));
	TRY(vector_reserve(&objects->states, objects->states.count + 1));
	TRY(vector_append(&objects->all, &state->object));
	objects->states.items[objects->states.count++] = state;
	if (identity.kind == OBJECT_KERNEL && !objects->kernel)
		objects->kernel = state;
	*ret = HAND_OVER(state);
	if ((*ret)->object.has_versions)
		TRY(vector_append(&objects->generators, *ret));
	TRY(note_unique_id(objects, &(*ret)->object));
	return note_jitdump(objects, &(*ret)->object, pid);
}

// A map that a recorder read from /proc has no inode generation, while the kernel's record of the
// same file has one. The slot without a generation lets the two meet.
static struct pdata_error *fill_slot(struct objects *objects, struct object_identity identity,
				     int32_t pid, size_t slot)
{
	struct object_identity loose = identity;
	loose.inode_generation = 0;
	size_t loose_slot;
	TRY(find_slot(objects, &loose, &loose_slot));
	struct object_state **slots = objects->by_key.items;
	if (slots[loose_slot] && !slots[loose_slot]->object.identity.inode_generation) {
		slots[slot] = slots[loose_slot];
		return NULL;
	}
	TRY(add_object(objects, identity, pid, &slots[slot]));
	if (!slots[loose_slot])
		slots[loose_slot] = slots[slot];
	return NULL;
}

struct pdata_error *objects_intern(struct objects *objects, const struct object_identity *identity,
				   int32_t pid, struct object **ret)
{
	LOCK(&objects->lock);
	struct object_identity kept = essence(objects, identity);
	size_t slot;
	TRY(find_slot(objects, &kept, &slot));
	if (!objects->by_key.items[slot])
		TRY(fill_slot(objects, kept, pid, slot));
	*ret = &objects->by_key.items[slot]->object;
	return NULL;
}
