// Builds Arrow record batches from cells, a row at a time. Zeroed, it has no columns.
//
// Each batch has dictionaries of its own, so memory does not grow from one batch to the next.
// Like a buffer, a builder keeps a lack of memory to itself until a batch is finished.
#pragma once

#include "format/base/interner.h"
#include "samples/query/field_set.h"
#include "samples/tables/arrow.h"

// What a stack has in the place of a null. DuckDB 1.5 overruns a buffer on nulls in a list of
// names.
#define UNKNOWN_FRAME "[unknown]"

struct column_builder {
	enum arrow_type type;
	struct buffer values;	// For bytes and stacks, where each ends.
	struct buffer items;	// The bytes, or the frames.
	struct buffer validity; // It ends at the last null.
	size_t null_count;

	VECTOR(struct span) dictionary;
	size_t name_bytes;
	struct interner names;	 // The dictionary again, for column_name_index().
	struct table by_pointer; // For the texts that are not fleeting: their sizes and indexes.
	int32_t last_name;	 // Of the last fleeting one, plus 1.
	struct buffer mended;
	bool failed;
};

struct builder {
	VECTOR(struct column_builder) columns;
	struct buffer names; // Each followed by a NUL.
	size_t rows;
};

void builder_deinit(struct builder *builder);

// Before the first row. Two columns of one name are an ERROR_USAGE.
MUST_USE struct pdata_error *builder_add_column(struct builder *builder, struct span name,
						enum arrow_type type);

struct column_heading {
	const char *name;
	enum arrow_type type;
};

// The list ends with {0}.
MUST_USE struct pdata_error *builder_add_columns(struct builder *builder,
						 const struct column_heading *headings);

// `field` may be NULL.
enum arrow_type arrow_type_of(enum cell_type type, const struct query_field *field);

// Give each column a value, and then add 1 to `rows`. What is absent or unknown becomes null. A
// text that is not fleeting must stay as it is until the batch is finished.
void column_put(struct column_builder *column, size_t row, struct cell cell);
// The same for several rows, from `row` on.
void column_put_cells(struct column_builder *column, size_t row, const struct cell *cells,
		      size_t count);
void builder_put_row(struct builder *builder, const struct cell *cells);

// A text as a table has it, made in `scratch`. Bytes that are no UTF-8 become U+FFFD, as in JSON.
struct span mended_text(struct buffer *scratch, struct span text);

// The index of any text in the column's dictionary.
int32_t column_name_index(struct column_builder *column, struct span text);
// In place of that, for a caller that gives each text once in a batch, and as UTF-8. It must stay
// as it is until the batch is finished.
int32_t column_add_name(struct column_builder *column, struct span text);

// In place of column_put(): room for the indexes of some names, or NULL. Any can then be made null.
static inline int32_t *column_add_names(struct column_builder *column, size_t count)
{
	return (int32_t *)buffer_extend(&column->values, count * sizeof(int32_t));
}

void column_mark_null(struct column_builder *column, size_t row);

// A stack's value is its frames. This makes room for them, or gives NULL. Set each to a name's
// index.
static inline int32_t *column_add_stack(struct column_builder *column, size_t depth)
{
	int32_t end = (int32_t)(column->items.size / sizeof(end) + depth);
	buffer_put(&column->values, &end, sizeof(end));
	return (int32_t *)buffer_extend(&column->items, depth * sizeof(end));
}

// How many bytes the batch has so far.
size_t builder_size(const struct builder *builder);

// Take the rows so far as a batch, and start the next.
MUST_USE struct pdata_error *builder_finish(struct builder *builder, struct arrow_array **ret);

// A cell for a column of bytes; null if there is no data.
static inline struct cell cell_bytes(const void *data, size_t size)
{
	return data ? cell_fleeting(span_of(data, size)) : (struct cell){CELL_ABSENT};
}
