// Which threads belong to a target, and when: those it began with and all that they have started.
#pragma once

#include "format/base/table.h"
#include "format/base/vector.h"
#include "format/recording.h"

// The latest start and exit under one thread id. Records come in no order between CPUs, so the
// exit may be heard of first, or be that of an earlier thread with the same id.
struct family_member {
	int32_t pid, tid;
	uint64_t start, exit;
};

// Zeroed, it is empty.
struct family {
	VECTOR(struct family_member) members;
	struct table numbers; // From a thread id to its position in `members`, counted from 1.
	bool is_closed;	      // New threads do not join.
};

void family_deinit(struct family *family);

// A thread that `waits_for_exec` belongs only from then on.
MUST_USE struct pdata_error *family_add(struct family *family, int32_t pid, int32_t tid,
					bool waits_for_exec);

// Learn from a FORK, EXIT or COMM record of a member. Other records are ignored.
MUST_USE struct pdata_error *family_follow(struct family *family, const struct recording *recording,
					   const struct record *record);

bool family_has(const struct family *family, int32_t tid, uint64_t time);

static inline bool family_member_lives(const struct family_member *member)
{
	return member->exit <= member->start;
}
