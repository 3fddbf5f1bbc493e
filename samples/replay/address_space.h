// The maps of a process or of the kernel, at every moment of their history.
//
// Maps are only ever appended, and a later one hides what it overlaps. So the first n maps are the
// space as it was at some moment, and a forked child need only point at its parent's first n.
#pragma once

#include "samples/symbols/object.h"

enum {
	// Processes that each mapped something and forked the next, with no exec between them.
	LIMIT_GENERATIONS = 256,
};

struct map {
	struct region region;
	uint64_t from;
};

// A space as it was when it had `count` maps. Zeroed, it maps nothing.
struct snapshot {
	struct address_space *space;
	size_t count;
};

struct address_space {
	VECTOR(struct map) maps;
	// A Fenwick tree over blocks of maps: each node holds what a run of blocks leaves visible,
	// sorted. Any snapshot is a few nodes and part of a block.
	VECTOR(region_vector) nodes;
	struct snapshot inherited; // Shows wherever no map of its own does.
	size_t generation;	   // How many spaces lie under it.
	struct object *program;	   // The first file that was mapped.
	size_t references;
};

// With one reference; NULL when memory runs out.
struct address_space *address_space_create(struct snapshot inherited);
void address_space_release(struct address_space *space);
DEFINE_GUARD(address_space_guard, struct address_space, address_space_release)

// A map that claims to be older than the last is taken to be as old.
MUST_USE struct pdata_error *address_space_add(struct address_space *space, struct region region,
					       uint64_t moment);

// A new space with only what is visible in this one now.
MUST_USE struct pdata_error *address_space_compact(const struct address_space *space,
						   struct address_space **ret);

// The moments from `from` to just before `until`.
struct interval {
	uint64_t from, until;
};

// In a vector sorted by `from`, how many items there are by a moment. Narrows *lasts to the
// moments that have the same answer.
#define timeline_rank(vector, moment, lasts) \
	({ \
		size_t rank_ = vector_rank((vector), from, (moment)); \
		if (rank_) \
			(lasts)->from = MAX((lasts)->from, (vector)->items[rank_ - 1].from); \
		if (rank_ < (vector)->count) \
			(lasts)->until = MIN((lasts)->until, (vector)->items[rank_].from); \
		rank_; \
	})

// The space may be NULL. Narrows *lasts likewise.
struct snapshot address_space_at(struct address_space *space, uint64_t moment,
				 struct interval *lasts);

// The visible part of the map at an address. Its object is NULL if there is none.
struct region snapshot_find(struct snapshot snapshot, uint64_t address);
