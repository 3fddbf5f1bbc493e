// The lines of a report: one event's samples, grouped by the sort keys.
#pragma once

#include "samples/query/result.h"

enum sort_key {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_DSO,
	KEY_SYMBOL,
	KEY_SRCLINE,
	KEY_SRCFILE,
	KEY_COUNT,
};

struct sort_keys {
	enum sort_key items[KEY_COUNT]; // In the order of their columns.
	size_t count;
};

MUST_USE struct pdata_error *sort_keys_parse(struct sort_keys *keys, const char *text);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);

struct grouping {
	struct sort_keys keys;
	bool children;		    // Also count each sample for its callers.
	const char *dsos, *symbols; // Only these get entries; NULL for all.
	bool only_known;
};

struct weight {
	uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, const struct named_row *row)
{
	sum->samples += row->samples;
	sum->period = add_saturating(sum->period, row->period);
}

// Its keys have the values that they have in one thread, on one CPU, at one frame.
struct entry {
	uint32_t thread, frame;
	int32_t cpu;
	struct weight self, total; // The total includes callees, if they are counted.
	uint32_t last_row;	   // Plus 1; a recursive function counts once in a stack.
};

// Zeroed, it is empty.
struct entries {
	const struct result *profile;
	const struct grouping *grouping;
	const struct named_event *event;
	VECTOR(struct entry) list;
	index_vector ranking; // Indexes of the list, heaviest first.

	// Rows and frames that the keys do not tell apart share a class.
	index_vector row_classes, frame_classes;
	struct table by_classes;
};

MUST_USE struct pdata_error *entries_init(struct entries *entries, const struct result *profile,
					  const struct grouping *grouping);
void entries_deinit(struct entries *entries);

// Replace the list and the ranking by those of one event.
MUST_USE struct pdata_error *entries_build(struct entries *entries,
					   const struct named_event *event);

// The entry that a frame of a row counts for, or NULL.
struct entry *entries_find(const struct entries *entries, size_t row, uint32_t frame);
