// Finding the version of generated code that held an address at a time.
//
// Code that had its addresses to itself belongs to the process's one object. Code that shared them
// with other code, at other times, is a version: an object of its own, found by time.

#include "readers/symbols/jitdump.h"
#include "readers/symbols/sort.h"
#include "samples/embed/embedded.h"
#include "samples/replay/address_space.h"
#include "samples/symbols/state.h"

enum {
	CLOCK_ID_MONOTONIC = 1,
};

struct jit_versions {
	jit_version_vector all;		 // By time.
	struct object *_Atomic *objects; // Of each, once it has been asked for.
	struct address_space *space;	 // A map for each, whose bias is its index.
};

void jit_versions_destroy(struct jit_versions *versions)
{
	if (!versions)
		return;
	vector_deinit(&versions->all);
	address_space_release(versions->space);
}

static bool shares_clock(const struct recording *recording, const struct jitdump *dump)
{
	vector_for_each(event, &recording->events)
		if ((*event)->attr.flags & ATTR_USE_CLOCKID &&
		    (*event)->attr.clockid == CLOCK_ID_MONOTONIC)
			return !dump->counts_cycles;
	return false;
}

static struct pdata_error *list_dump_versions(struct object_state *state, jit_version_vector *ret)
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
		TRY(vector_append(ret,
				  (struct jit_version){code->from, code->until,
						       code->symbol.address, code->symbol.size}));
	}
	return NULL;
}

static struct pdata_error *list_versions(struct object_state *state, struct jit_versions *ret)
{
	TRY(embedded_list_versions(state->set->embedded, state->object.identity.pid, &ret->all));
	if (!ret->all.count)
		TRY(list_dump_versions(state, &ret->all));
	if (!ret->all.count)
		return NULL;
	TRY(vector_sort_by_address(&ret->all)); // Which here is the time.

	ret->objects = arena_array(&state->arena, ret->all.count, sizeof(*ret->objects));
	AUTO(address_space_guard)
	struct address_space *space = address_space_create((struct snapshot){0});
	if (!ret->objects || !space)
		return error_no_memory();
	for (size_t i = 0; i < ret->all.count; i++) {
		const struct jit_version *version = &ret->all.items[i];
		struct region region = {version->start,
					add_saturating(version->start, version->size), i,
					&state->object};
		if (version->from < version->until)
			TRY(address_space_add(space, region, version->from));
	}
	ret->space = HAND_OVER(space);
	return NULL;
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

static struct object *make_version(struct object_state *state, size_t index)
{
	LOCK(&state->lock);
	const struct jit_version *version = &state->versions->all.items[index];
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
	state->versions->objects[index] = object;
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
	if (!versions->space)
		return object;
	struct snapshot then = address_space_at(versions->space, time, &(struct interval){0});
	struct region newest = snapshot_find(then, offset);
	if (!newest.object || time >= versions->all.items[newest.bias].until)
		return object;
	struct object *version = versions->objects[newest.bias];
	return version ?: make_version(state, newest.bias);
}
