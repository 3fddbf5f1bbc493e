// A column of stacks, in which each frame is one field of its code; or of only their leaves.
//
// Workers turn frames into numbers, each of which stands for one text for as long as the column
// lasts. One thread then turns those into the indexes of a batch's dictionary.
#pragma once

#include "samples/query/caveats.h"
#include "samples/tables/builder.h"

struct stack_column;

struct stack_column_options {
	const struct query_field *field; // It has `of_code`.
	bool inlines;			 // An inlined call is a frame of its own.
	bool leaves_only;		 // Without `inlines`. Its values are names, and not lists.
	bool counts_leaves, counts_callers; // Those that lack the field.
};

MUST_USE struct pdata_error *stack_column_create(const struct stack_column_options *options,
						 unsigned workers, struct stack_column **ret);
// Name frames together with an earlier column that outlasts this one, if their options allow.
void stack_column_join(struct stack_column *column, struct stack_column *earlier);
void stack_column_destroy(struct stack_column *column);
DEFINE_GUARD(stack_column_guard, struct stack_column, stack_column_destroy)

// A sample's stack as a fleeting cell of numbers, or its leaf as a number. Count in `unnamed` what
// the options ask for.
MUST_USE struct pdata_error *stack_column_read(struct stack_column *column, unsigned worker,
					       const struct replayed_sample *sample,
					       struct unnamed_counts *unnamed, struct cell *ret);

// Add such cells to a batch, from `row` on.
MUST_USE struct pdata_error *stack_column_put(struct stack_column *column,
					      struct column_builder *to, size_t row,
					      const struct cell *cells, size_t count);
void stack_column_next_batch(struct stack_column *column);
