// Gives each distinct run of bytes a dense id, counted from 0 in order of first appearance.
// Keys are strings, stacks, or structs without padding. Zeroed, an interner is empty.
#pragma once

#include "format/base/arena.h"
#include "format/base/vector.h"

struct interner {
	VECTOR(struct span) keys; // By id. Each is aligned to 8, ends in a NUL and never moves.
	struct interner_slot *slots;
	size_t capacity;
	uint64_t secret; // Part of the hash; see secret.h.
	struct arena arena;
};

void interner_deinit(struct interner *interner);

// The key was new if *id is the count of keys before the call.
MUST_USE struct pdata_error *interner_add(struct interner *interner, struct span key, uint32_t *id);
bool interner_find(const struct interner *interner, struct span key, uint32_t *id);

// The one copy of this text, as a C string; NULL when memory runs out.
const char *interner_string(struct interner *interner, struct span text);

static inline const void *interner_key(const struct interner *interner, uint32_t id)
{
	return interner->keys.items[id].data;
}
