// What a decoder writes a path with, as it walks through the code. Each worker has one.
//
// Failure is sticky, so that adding a stride takes next to nothing. A decoder need only give up
// once `has_stopped` is set.
#pragma once

#include "samples/traces/code.h"

enum {
	MARK_STRIDES_MOST = 64,
};

struct walker {
	struct code_finder code;
	struct path *path;
	size_t most_strides;
	struct setting now;
	bool has_stopped;

	// Of the last mark. It is closed, or must be, if there is no room between these two.
	const struct stride **next, **end;
	uint32_t instructions;
	bool is_open;
	const struct stride *waste[MARK_STRIDES_MOST]; // Takes the strides once it has stopped.
};

// Empties the path.
MUST_USE struct pdata_error *walker_start(struct walker *walker, struct path *path,
					  uint64_t chunk_size);
MUST_USE struct pdata_error *walker_finish(struct walker *walker);

// What follows happens in this setting, whose `program` need not be set.
void walker_settle(struct walker *walker, struct setting setting, struct instruction_set set);

void walker_open_mark(struct walker *walker);

static inline void walker_add(struct walker *walker, const struct stride *stride)
{
	if (unlikely(walker->next == walker->end))
		walker_open_mark(walker);
	*walker->next++ = stride;
	walker->instructions += stride->count;
}

// Add a stride that is not one of a block's own, and give the one that was added.
struct stride *walker_add_like(struct walker *walker, const struct stride *like);
// Add the instructions of a block that lie before an address. False if none ends there.
bool walker_add_until(struct walker *walker, const struct block *block, uint64_t end, uint16_t kind,
		      uint64_t to);
void walker_add_gap(struct walker *walker, enum gap_cause cause, uint64_t ip);
void walker_add_operation(struct walker *walker, const struct operation *operation);
