// Finding the version of generated code that held an address at a time.
//
// Code that had its addresses to itself belongs to the process's one object. Code that shared them
// with other code, at other times, is a version: an object of its own, found by time.

#include "readers/symbols/jitdump.h"
#include "readers/symbols/sort.h"
#include "samples/embed/embedded.h"
#include "samples/symbols/state.h"

enum {
	CLOCK_ID_MONOTONIC = 1,
};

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
	const struct jitdump *dump = jit_load_dump(state);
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
