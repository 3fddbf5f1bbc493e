// The cache lines that CPUs took from each other, and who touched each of them where.
#pragma once

#include "samples/memory/access_counts.h"
#include "samples/query/result.h"

struct sharing_options {
	uint64_t classes;  // The mask of access classes by which lines and users are ranked.
	bool double_lines; // Take each pair of lines as one, as CPUs that fetch both do.
	// What tells a line's users apart, besides their offset.
	bool by_code, by_dso, by_pid, by_tid;
};

// The accesses to one offset of a line that are alike in what the options tell apart.
struct line_user {
	uint32_t offset;
	const struct named_row *first; // Its code and its thread stand for all.
	uint64_t ip;
	const char *variable; // With its offset; or NULL.
	struct access_counts counts;
	uint64_t rank; // Its accesses of the classes that the options name.
	// The latencies of the loads that found the line in a local or a remote cache, and of the
	// rest.
	struct statistic local, remote, other;
	index_vector threads, cpus, nodes; // Sorted.
};

struct shared_line {
	const char *owner; // As the field data_owner.
	uint64_t address;  // As its first user saw it.
	struct access_counts counts;
	uint64_t rank;			// Its accesses of the classes that the options name.
	VECTOR(struct line_user) users; // By offset, and then the heaviest first.
};

// Zeroed, it is empty.
struct sharing {
	struct result result;
	uint64_t line_size;
	struct access_counts all, on_lines;
	VECTOR(struct shared_line) lines; // Those with any HITM or peer load, the heaviest first.
};

MUST_USE struct pdata_error *sharing_find(struct sharing *sharing, struct replay *replay,
					  const struct sharing_options *options,
					  struct caveats *caveats);
void sharing_deinit(struct sharing *sharing);
