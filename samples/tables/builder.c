#include "samples/tables/builder.h"

#include <sys/mman.h>

#include "format/text/text.h"

#define HUGE_PAGE MIB(2)
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static void column_deinit(struct column_builder *column)
{
	buffer_deinit(&column->values);
	buffer_deinit(&column->items);
	buffer_deinit(&column->validity);
	vector_deinit(&column->dictionary);
	interner_deinit(&column->names);
	table_deinit(&column->by_pointer);
	buffer_deinit(&column->mended);
}

void builder_deinit(struct builder *builder)
{
	vector_for_each(column, &builder->columns)
		column_deinit(column);
	vector_deinit(&builder->columns);
	buffer_deinit(&builder->names);
}

static void put_offset(struct buffer *offsets, size_t offset)
{
	buffer_put(offsets, &(int32_t){(int32_t)offset}, sizeof(int32_t));
}

static void column_init(struct column_builder *column, enum arrow_type type)
{
	*column = (struct column_builder){type};
	if (type == ARROW_BYTES || type == ARROW_STACK)
		put_offset(&column->values, 0);
}

static void put_utf8(struct buffer *out, struct span text)
{
	while (text.size) {
		size_t length = 0;
		while (length < text.size && text.data[length] < 0x80)
			length++;
		length = length ?: utf8_decode(text, &(uint32_t){0});
		if (length)
			buffer_put(out, text.data, length);
		else
			buffer_put_string(out, REPLACEMENT_CHARACTER);
		text = span_slice(text, length ?: 1, text.size);
	}
}

struct span mended_text(struct buffer *scratch, struct span text)
{
	scratch->size = 0;
	put_utf8(scratch, text);
	return text.size ? buffer_span(scratch) : text;
}

struct pdata_error *builder_add_column(struct builder *builder, struct span name,
				       enum arrow_type type)
{
	size_t start = builder->names.size;
	put_utf8(&builder->names, name);
	buffer_put_byte(&builder->names, '\0');
	TRY(buffer_check(&builder->names));
	const char *names = (const char *)builder->names.data;
	for (size_t at = 0; at < start; at += strlen(names + at) + 1)
		if (strcmp(names + at, names + start) == 0)
			return error_remedy(
				error_new(ERROR_USAGE, "two columns are named '%s'", names + at),
				"Leave one out, or rename it with NAME= in front.");
	TRY(vector_resize(&builder->columns, builder->columns.count + 1));
	column_init(vector_last(&builder->columns), type);
	return NULL;
}

struct pdata_error *builder_add_columns(struct builder *builder,
					const struct column_heading *headings)
{
	for (; headings->name; headings++)
		TRY(builder_add_column(builder, span_of_string(headings->name), headings->type));
	return NULL;
}

enum arrow_type arrow_type_of(enum cell_type type, const struct query_field *field)
{
	if (type == CELL_TIME && field && field->flags & FIELD_DATE)
		return ARROW_DATE;
	// Times are signed so that their differences can be.
	if (cell_type_is_signed(type) || type == CELL_TIME || type == CELL_DURATION)
		return ARROW_SIGNED;
	if (type == CELL_BOOL || type == CELL_REAL)
		return type == CELL_BOOL ? ARROW_BOOL : ARROW_REAL;
	return cell_type_is_integer(type) ? ARROW_UNSIGNED : ARROW_NAME;
}

// Lengthen a bitmap to hold so many bits.
static bool cover_bits(struct buffer *bitmap, size_t count, uint8_t fill)
{
	size_t size = (count + 7) / 8;
	if (bitmap->size < size)
		buffer_fill(bitmap, fill, size - bitmap->size);
	return bitmap->size >= size;
}

void column_mark_null(struct column_builder *column, size_t row)
{
	if (cover_bits(&column->validity, row + 1, UINT8_MAX))
		column->validity.data[row / 8] &= ~(1U << row % 8);
	column->null_count++;
}

int32_t column_add_name(struct column_builder *column, struct span text)
{
	AUTO(error_guard) struct pdata_error *error = vector_append(&column->dictionary, text);
	column->failed |= error != NULL;
	column->name_bytes += text.size;
	return error ? -1 : (int32_t)column->dictionary.count - 1;
}

int32_t column_name_index(struct column_builder *column, struct span text)
{
	uint32_t index = 0;
	if (interner_find(&column->names, text, &index))
		return (int32_t)index;
	AUTO(error_guard)
	struct pdata_error *error =
		interner_add(&column->names, mended_text(&column->mended, text), &index);
	column->failed |= error || column->mended.failed;
	if (column->failed)
		return -1;
	return index < column->dictionary.count
		       ? (int32_t)index
		       : column_add_name(column, column->names.keys.items[index]);
}

static int32_t index_of_cell(struct column_builder *column, struct cell cell)
{
	if (cell.marks & CELL_FLEETING) {
		if (!column->last_name ||
		    !span_equal(column->names.keys.items[column->last_name - 1], cell_span(cell)))
			column->last_name = column_name_index(column, cell_span(cell)) + 1;
		return column->last_name - 1;
	}
	const struct table_slot *slot = table_find(&column->by_pointer, (uintptr_t)cell.text);
	if (likely(slot && slot->value >> 32 == cell.size))
		return (int32_t)slot->value;
	int32_t index = column_name_index(column, cell_span(cell));
	AUTO(error_guard)
	struct pdata_error *error = table_set(&column->by_pointer, (uintptr_t)cell.text,
					      (uint64_t)cell.size << 32 | (uint32_t)index);
	column->failed |= error != NULL;
	return index;
}

void column_put(struct column_builder *column, size_t row, struct cell cell)
{
	bool is_null = cell.type < CELL_BOOL;
	if (is_null) {
		column_mark_null(column, row);
		cell = (struct cell){CELL_ABSENT};
	}
	switch (column->type) {
	case ARROW_NAME:
		buffer_put(&column->values, &(int32_t){is_null ? 0 : index_of_cell(column, cell)},
			   sizeof(int32_t));
		break;
	case ARROW_BYTES:
		buffer_put_span(&column->items, cell_span(cell));
		put_offset(&column->values, column->items.size);
		break;
	case ARROW_BOOL:
		if (cover_bits(&column->values, row + 1, 0))
			column->values.data[row / 8] |= !!cell.number << row % 8;
		break;
	default:
		buffer_put(&column->values, &cell.number, sizeof(cell.number));
	}
}

static inline bool is_same_text(const struct cell *a, const struct cell *b)
{
	return a->type == CELL_TEXT && b->type == CELL_TEXT && a->text == b->text &&
	       a->size == b->size;
}

void column_put_cells(struct column_builder *column, size_t row, const struct cell *cells,
		      size_t count)
{
	size_t width = column->type == ARROW_NAME ? sizeof(int32_t) : sizeof(uint64_t);
	bool is_number = column->type == ARROW_SIGNED || column->type == ARROW_UNSIGNED;
	if (!buffer_reserve(&column->values, count * width))
		return;
	for (size_t i = 0; i < count;) {
		column_put(column, row + i, cells[i]);
		// Take a run of numbers, or of repeats of a name, without asking more of each.
		size_t first = ++i;
		uint8_t *to = column->values.data + column->values.size;
		if (is_number)
			for (; i < count && cells[i].type >= CELL_BOOL; i++)
				memcpy(to + (i - first) * sizeof(uint64_t), &cells[i].number,
				       sizeof(uint64_t));
		else if (column->type == ARROW_NAME)
			for (; i < count && is_same_text(&cells[i], &cells[first - 1]); i++)
				memcpy(to + (i - first) * sizeof(int32_t), to - sizeof(int32_t),
				       sizeof(int32_t));
		column->values.size += (i - first) * width;
	}
}

void builder_put_row(struct builder *builder, const struct cell *cells)
{
	vector_for_each(column, &builder->columns)
		column_put(column, builder->rows, *cells++);
	builder->rows++;
}

size_t builder_size(const struct builder *builder)
{
	size_t size = 0;
	vector_for_each(column, &builder->columns)
		size += column->values.size + column->items.size + column->name_bytes;
	return size;
}

static struct pdata_error *take_buffer(struct buffer *to, struct buffer *from)
{
	*to = *from;
	*from = (struct buffer){0};
	return buffer_check(to);
}

// It is never empty, since some consumers look up the index that a null has.
static struct pdata_error *add_dictionary(struct arrow_array *names, const struct span *texts,
					  size_t count)
{
	struct arrow_array *dictionary;
	TRY(arrow_array_create(ARROW_TEXT, MAX(count, 1), names, &dictionary));
	put_offset(&dictionary->values, 0);
	for (size_t i = 0; i < dictionary->length; i++) {
		if (i < count)
			buffer_put_span(&dictionary->bytes, texts[i]);
		put_offset(&dictionary->values, dictionary->bytes.size);
	}
	return buffer_check(&dictionary->values) ?: buffer_check(&dictionary->bytes);
}

static struct pdata_error *finish_column(struct column_builder *column, struct arrow_array *batch)
{
	struct arrow_array *array;
	if (column->failed)
		return error_no_memory();
	TRY(arrow_array_create(column->type, batch->length, batch, &array));
	if (column->null_count)
		cover_bits(&column->validity, array->length, UINT8_MAX);
	array->null_count = column->null_count;
	TRY(take_buffer(&array->validity, &column->validity));
	TRY(take_buffer(&array->values, &column->values));
	if (column->type == ARROW_STACK) {
		TRY(arrow_array_create(ARROW_NAME, column->items.size / sizeof(int32_t), array,
				       &array));
		TRY(take_buffer(&array->values, &column->items));
	}
	return array->type == ARROW_NAME
		       ? add_dictionary(array, column->dictionary.items, column->dictionary.count)
		       : take_buffer(&array->bytes, &column->items);
}

// A batch is much like the one before. Growing it would copy it, and small pages are slow to
// fault in.
static void expect(struct buffer *buffer, size_t size)
{
	if (!size || !buffer_reserve(buffer, size + size / 8) || size < HUGE_PAGE)
		return;
	size_t skipped = -(uintptr_t)buffer->data % HUGE_PAGE;
	madvise(buffer->data + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

struct pdata_error *builder_finish(struct builder *builder, struct arrow_array **ret)
{
	if (builder_size(builder) > INT32_MAX) // Arrow's offsets have 32 bits.
		return error_remedy(error_new(ERROR_LIMIT, "the table is past the limit of 2 GiB"),
				    "Ask for samples, which come in batches.");
	AUTO(arrow_array_guard) struct arrow_array *batch = NULL;
	TRY(arrow_array_create(ARROW_BATCH, builder->rows, NULL, &batch));
	vector_for_each(column, &builder->columns) {
		size_t values = column->values.size, items = column->items.size;
		TRY(finish_column(column, batch));
		column_deinit(column);
		column_init(column, column->type);
		expect(&column->values, values);
		expect(&column->items, items);
	}
	builder->rows = 0;
	*ret = HAND_OVER(batch);
	return NULL;
}
