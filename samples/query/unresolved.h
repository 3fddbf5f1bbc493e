// Why addresses have no name, and how that is told: by cause, however many objects share one.
#pragma once

#include "samples/replay/replay.h"

// An object with samples that it cannot name, or addresses of one mode that are in no object.
struct unresolved {
	const char *path, *cause, *remedy; // The remedy may be NULL.
	uint64_t samples;		   // Taken in it.
	uint64_t callers;		   // Frames further out on the stacks of samples.
	enum cpu_mode mode;
	bool is_unmapped;
};

typedef VECTOR(struct unresolved) unresolved_vector;

// Why addresses in an object have no name. `object` is NULL for unmapped ones.
struct shortfall unnamed_shortfall(struct object *object);

// Once all is counted, correct the causes that depend on the counts, and sort the gravest first.
void unresolved_settle(unresolved_vector *all, const struct losses *losses);

// Append a message about a settled list, out of so many samples. In brief it is one line with the
// totals and the gravest cause, or nothing at all for a few stray addresses.
void unresolved_describe(const unresolved_vector *all, uint64_t samples, bool in_brief,
			 struct buffer *out);
