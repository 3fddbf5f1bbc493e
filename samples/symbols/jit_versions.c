// Finding the version of generated code that held an address at a time.
//
// Code that had its addresses to itself belongs to the process's one object. Code that shared them
// with other code, at other times, is a version: an object of its own, found by time.

#include "samples/embed/embedded.h"
#include "samples/symbols/jit_log.h"

enum {
	CLOCK_ID_MONOTONIC = 1,
};

static bool shares_clock(const struct recording *recording, const struct jitdump *dump)
{
	vector_for_each(event, &recording->events)
		if ((*event)->attr.flags & ATTR_USE_CLOCKID &&
		    (*event)->attr.clockid == CLOCK_ID_MONOTONIC)
			return !dump->counts_cycles;
	return false;
}

static struct pdata_error *load_embedded(struct object_state *state, struct jit_log **ret)
{
	AUTO(vector_deinit) jit_version_vector versions = {0};
	TRY(embedded_list_versions(state->set->embedded, state->object.identity.pid, &versions));
	if (!versions.count)
		return NULL;
	TRY(jit_log_create(state, ret));
	(*ret)->is_embedded = true;
	struct code_history *history = &(*ret)->dump.history;
	vector_for_each(each, &versions)
		if (each->from < each->until)
			TRY(vector_append(&history->code,
					  (struct jit_code){{each->start, each->size},
							    each->from,
							    each->until,
							    .is_reused = true}));
	return code_history_finish(history);
}

static struct pdata_error *make_room(struct jit_log *log)
{
	if (!log->versions)
		log->versions = arena_array(&log->dump.arena, log->dump.history.code.count,
					    sizeof(*log->versions));
	return log->versions ? NULL : error_no_memory();
}

static struct pdata_error *load_versions(struct object_state *state)
{
	struct jit_log *log = NULL;
	TRY(load_embedded(state, &log));
	if (!log) {
		log = jit_log_load_dump(state);
		if (!log || !log->dump.history.has_reuse)
			return NULL;
		if (!shares_clock(state->set->recording, &log->dump))
			return error_remedy(
				error_new(
					ERROR_NOT_FOUND,
					"the process reused code addresses, and its jitdump is on another clock"),
				"Record with -k mono.");
	}
	TRY(make_room(log));
	state->versions = log;
	return NULL;
}

static struct pdata_error *make_version(struct jit_log *log, const struct jit_code *code,
					struct object **ret)
{
	struct object_state *state = log->owner;
	struct object_identity identity = state->object.identity;
	identity.start = code->symbol.address;
	identity.size = code->symbol.size;
	identity.from = code->from;
	identity.until = code->until;
	if (log->is_embedded) {
		TRY(objects_intern(state->set, &identity, identity.pid, ret));
		state_of(*ret)->parent = state_of(*ret)->parent ?: state;
		return NULL;
	}
	struct logged_version *version = arena_new(&log->dump.arena, struct logged_version);
	if (!version)
		return error_no_memory();
	*version = (struct logged_version){
		{identity, .path = state->object.path, .name = state->object.name,
		 .is_logged = true},
		{log, code},
	};
	*ret = &version->object;
	return objects_enlist(state->set, *ret);
}

static struct object *version_of(struct jit_log *log, const struct jit_code *code)
{
	struct object *_Atomic *slot = &log->versions[code - log->dump.history.code.items];
	if (*slot)
		return *slot;
	LOCK(&log->owner->lock);
	struct object *version = *slot;
	if (!version && !state_succeeds(log->owner, make_version(log, code, &version)))
		return &log->owner->object;
	*slot = version;
	return version;
}

// The process's object keeps the first name that it learnt for an address. Newer code there is a
// version, so that earlier samples keep their names.
static struct object *newest_at(struct object_state *state, uint64_t address)
{
	LOCK(&state->lock);
	struct jit_log *const files[] = {jit_log_load_dump(state), state->last_map_update};
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		for (struct jit_log *log = files[i]; log; log = log->earlier) {
			const struct jit_code *code =
				code_history_find(&log->dump.history, address, UINT64_MAX - 1);
			if (!code)
				continue;
			bool is_first = object_symbol(&state->object, address) == &code->symbol;
			return is_first || !state_succeeds(state, make_room(log))
				       ? &state->object
				       : version_of(log, code);
		}
	}
	return &state->object;
}

struct object *object_at(struct object *object, uint64_t offset, uint64_t time)
{
	if (!object->has_versions)
		return object;
	struct object_state *state = state_of(object);
	if (state->set->options.follows_jit)
		return newest_at(state, offset);
	if (!state->knows_versions) {
		LOCK(&state->lock);
		if (!state->knows_versions)
			state_succeeds(state, load_versions(state));
		object->has_versions = state->versions != NULL;
		state->knows_versions = true;
	}
	const struct jit_code *code =
		state->versions ? code_history_find(&state->versions->dump.history, offset, time)
				: NULL;
	return code && code->is_reused ? version_of(state->versions, code) : object;
}
