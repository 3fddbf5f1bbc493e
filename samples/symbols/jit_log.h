// A log of a process's generated code, as a source of answers: a jitdump, what a jitdump or a map
// has gained since it was last read, or the list of versions that a recording embeds.
#pragma once

#include "readers/symbols/jitdump.h"
#include "samples/symbols/state.h"

// Its owner's chain keeps it.
struct jit_log {
	struct object_state *owner;
	struct jit_log *earlier; // Of the same file.
	struct jitdump dump;	 // Only the history, if it is not a jitdump.
	bool is_embedded;
	struct object *_Atomic *versions; // Of each piece of code, once it has been asked for.

	struct logged_code lasting;
	struct table details; // By the piece of code.
	VECTOR(struct symbol) listed;
};

// Add an empty log to an object's chain. The caller fills and finishes its history.
MUST_USE struct pdata_error *jit_log_create(struct object_state *state, struct jit_log **ret);
MUST_USE struct pdata_error *jit_log_add_symbols(struct object_state *state,
						 const struct symbol *symbols, size_t count);

// A process's jitdump, for which it loads stages as needed; or NULL.
struct jit_log *jit_log_load_dump(struct object_state *state);
// Let an embedded version answer from its process's jitdump too.
MUST_USE struct pdata_error *jit_log_add_to_version(struct object_state *version);
