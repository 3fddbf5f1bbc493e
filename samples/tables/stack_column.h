// A column of stacks, in which each frame is one field of its code.
//
// Workers turn frames into numbers, each of which stands for one text for as long as the column
// lasts. One thread then turns those into the indexes of a batch's dictionary.
#pragma once

#include "samples/query/caveats.h"
#include "samples/tables/builder.h"

struct stack_column;

// `field` has `of_code`. With `inlines`, an inlined call is a frame of its own.
MUST_USE struct pdata_error *stack_column_create(const struct query_field *field, bool inlines,
						 unsigned workers, struct stack_column **ret);
void stack_column_destroy(struct stack_column *column);
DEFINE_GUARD(stack_column_guard, struct stack_column, stack_column_destroy)

// Append a sample's stack. Unless `unnamed` is NULL, count in it the callers that lack the field.
MUST_USE struct pdata_error *stack_column_write(struct stack_column *column, unsigned worker,
						const struct replayed_sample *sample,
						struct unnamed_counts *unnamed, struct buffer *out);

// Add the stack that was written at *at to a batch, and step past it.
MUST_USE struct pdata_error *stack_column_put(struct stack_column *column, const uint8_t **at,
					      struct column_builder *to);
void stack_column_next_batch(struct stack_column *column);
