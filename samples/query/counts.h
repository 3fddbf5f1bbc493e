// What one worker has counted; and the sum of them all, which has the same form. Private to this
// folder. Zeroed, it is empty.
#pragma once

#include "format/base/team.h"
#include "samples/query/locations.h"

// A row's key is a context and its code. The context is this, followed by a cell for each of the
// profile's keys. Consecutive samples mostly share it.
struct row_context {
	uint32_t event, thread, slice, unused;
};

// A row's code is its leaf's location if it has no call chain. Otherwise it is this bit and the
// index of a list of locations: the leaf, and then the chain.
#define HAS_CHAIN (UINT32_C(1) << 31)

struct counted_row {
	uint64_t samples, period;
	uint32_t context, code;
	uint64_t first_seen;
};

static inline void counted_row_add(struct counted_row *sum, const struct counted_row *row)
{
	sum->samples += row->samples;
	sum->period = add_saturating(sum->period, row->period);
}

struct counts {
	const struct profile_options *options;
	struct locations locations;
	struct interner contexts, chains, strings;
	struct table row_indexes; // By counts_row_key().
	VECTOR(struct counted_row) rows;
	statistic_vector statistics;

	VECTOR(const struct thread *) threads; // Copies, since a live replay forgets its own.
	struct table thread_indexes;	       // By the replay's index.
	struct interner thread_names;
	struct arena thread_arena;

	index_vector chain; // The one being made.
};

void counts_init(struct counts *counts, const struct profile_options *options);
void counts_deinit(struct counts *counts);

MUST_USE struct pdata_error *counts_add_new_thread(struct counts *counts,
						   const struct thread *thread, uint32_t *ret);

MUST_USE static inline struct pdata_error *
counts_add_thread(struct counts *counts, const struct thread *thread, uint32_t *ret)
{
	const struct table_slot *slot = table_find(&counts->thread_indexes, thread->index);
	if (unlikely(!slot))
		return counts_add_new_thread(counts, thread, ret);
	*ret = slot->value;
	return NULL;
}

static inline size_t counts_context_size(const struct counts *counts)
{
	return sizeof(struct row_context) + counts->options->key_count * sizeof(struct cell);
}

// The first `length` locations of `chain` become a row's code.
MUST_USE static inline struct pdata_error *counts_add_chain(struct counts *counts, size_t length,
							    uint32_t *code)
{
	TRY(interner_add(&counts->chains, span_of(counts->chain.items, length * sizeof(uint32_t)),
			 code));
	*code |= HAS_CHAIN;
	return NULL;
}

static inline uint64_t counts_row_key(const struct counted_row *row)
{
	return (row->context + UINT64_C(1)) << 32 | row->code;
}

MUST_USE static inline struct pdata_error *
counts_add_row(struct counts *counts, const struct counted_row *row, size_t *ret)
{
	uint64_t key = counts_row_key(row);
	const struct table_slot *slot = table_find(&counts->row_indexes, key);
	*ret = slot ? slot->value : counts->rows.count;
	if (!slot) {
		TRY(table_set(&counts->row_indexes, key, *ret));
		return vector_append(&counts->rows, *row);
	}
	counted_row_add(&counts->rows.items[*ret], row);
	return NULL;
}

// The statistics of a row, one for each measured field.
MUST_USE static inline struct pdata_error *counts_statistics(struct counts *counts, size_t row,
							     struct statistic **ret)
{
	size_t width = counts->options->measured_count;
	if (unlikely(counts->statistics.count < (row + 1) * width))
		TRY(vector_resize(&counts->statistics, (row + 1) * width));
	*ret = &counts->statistics.items[row * width];
	return NULL;
}

// Make a profile of the workers' counts, as one worker would have made it. This uses them up.
MUST_USE struct pdata_error *counts_merge(struct counts *const *workers, size_t count,
					  struct profile *profile);
