#include "samples/tables/sample_rows.h"

#include "format/base/team.h"
#include "format/text/words.h"
#include "samples/replay/preload.h"
#include "samples/tables/stack_column.h"

#define USUAL_COLUMNS "event,time?,comm,pid,tid,cpu,dso,symbol,samples,period"
#define BATCH_BYTES MIB(16)

enum {
	BATCH_ROWS = 1 << 17,
	ROWS_AT_ONCE = 64,
	READ_AHEAD = KIB(2),
};

// A row on its way from a worker. The texts of its fleeting cells follow it, each padded to 8
// bytes; such a cell has the offset of its text from the row in place of a pointer.
struct row {
	uint64_t size;
	struct cell cells[];
};

enum origin {
	FROM_FIELD,
	FROM_THREAD,
	FROM_STACK,
	FROM_COUNT, // How many samples it stands for.
	FROM_PAYLOAD,
};

struct column {
	enum origin origin;
	uint32_t field;
	struct stack_column *stack;
};

struct worker {
	uint64_t samples;
	struct unnamed_counts unnamed;
	uint8_t padding[CACHE_LINES];
};

struct sample_rows {
	struct inquiry *inquiry;
	struct field_set *fields;
	VECTOR(struct column) columns;
	VECTOR(struct worker) workers;
	bool names_leaves, names_callers;
	struct visitor visitor;

	struct pdata_error *(*take)(void *context, struct arrow_array *batch);
	void *context;
};

void sample_rows_destroy(struct sample_rows *rows)
{
	vector_for_each(column, &rows->columns)
		stack_column_guard(&column->stack);
	vector_deinit(&rows->columns);
	vector_for_each(worker, &rows->workers)
		unnamed_counts_deinit(&worker->unnamed);
	vector_deinit(&rows->workers);
	field_set_guard(&rows->fields);
	free(rows);
}

static bool is_symbol(const struct query_field *field)
{
	return field->of_code == code_symbol && !field->frame;
}

// The first columns of functions count what has no name, for the caveats.
static struct pdata_error *add_frames(struct sample_rows *rows, const struct query_field *field,
				      bool leaves_only, struct column *column)
{
	struct stack_column_options options = {
		.field = field,
		.inlines = !leaves_only && inquiry_wants_inlines(rows->inquiry),
		.leaves_only = leaves_only,
		.counts_leaves = is_symbol(field) && !rows->names_leaves,
		.counts_callers = is_symbol(field) && !leaves_only && !rows->names_callers,
	};
	rows->names_leaves |= options.counts_leaves;
	rows->names_callers |= options.counts_callers;
	column->origin = FROM_STACK;
	TRY(stack_column_create(&options, rows->workers.count, &column->stack));
	for (const struct column *earlier = rows->columns.items; earlier < column; earlier++)
		if (earlier->stack)
			stack_column_join(column->stack, earlier->stack);
	return NULL;
}

// "stack" is short for "stack(symbol)".
static struct pdata_error *bind_stack(struct sample_rows *rows, struct span word,
				      struct column *column)
{
	size_t start = strlen("stack(");
	struct span name = word.size > start ? span_slice(word, start, word.size - start - 1)
					     : span_of_string("symbol");
	const struct query_field *field = field_find(name, NULL);
	if (!field || !field->of_code || field->type != CELL_TEXT ||
	    field->flags & FIELD_INNERMOST || (field->frame && !(field->flags & FIELD_HEAD)))
		return error_remedy(
			error_new(ERROR_USAGE, "'%.*s' is no field of a frame", SPAN_ARGS(name)),
			"Write stack(symbol), stack(dso) or stack(srcline), for example.");
	rows->visitor.stacks = true;
	return add_frames(rows, field, false, column);
}

static struct pdata_error *bind_column(struct sample_rows *rows, struct span word, bool is_optional,
				       struct column *column, enum arrow_type *type)
{
	if (span_is(word, "stack") ||
	    (span_starts_with(word, span_of_string("stack(")) && word.data[word.size - 1] == ')')) {
		*type = ARROW_STACK;
		return bind_stack(rows, word, column);
	}
	if (span_is(word, "samples") || span_is(word, "raw")) {
		column->origin = span_is(word, "raw") ? FROM_PAYLOAD : FROM_COUNT;
		*type = column->origin == FROM_PAYLOAD ? ARROW_BYTES : ARROW_UNSIGNED;
		rows->visitor.heads_only &= column->origin == FROM_COUNT;
		return NULL;
	}
	TRY(is_optional ? field_set_add_optional(rows->fields, word, &column->field)
			: field_set_add(rows->fields, word, &column->field));
	const struct bound_field *bound = field_set_get(rows->fields, column->field);
	*type = arrow_type_of(bound->type, bound->field);
	column->origin = bound->field->of_thread ? FROM_THREAD : FROM_FIELD;
	// These are what is asked for most, and a stack's way of naming is the faster.
	return is_symbol(bound->field) ? add_frames(rows, bound->field, true, column) : NULL;
}

// A column is written [NAME=]FIELD[?].
static struct pdata_error *add_column(struct sample_rows *rows, struct span word)
{
	bool is_optional = word.size && word.data[word.size - 1] == '?';
	word.size -= is_optional;
	const uint8_t *equals = memchr(word.data, '=', word.size);
	struct span name = equals ? span_of(word.data, equals - word.data) : word;
	if (equals)
		word = span_slice(word, name.size + 1, word.size);
	if (!name.size || !word.size)
		return error_new(ERROR_USAGE, "a list of fields has an empty item");
	enum arrow_type type = ARROW_NAME;
	TRY(vector_resize(&rows->columns, rows->columns.count + 1));
	TRY(bind_column(rows, word, is_optional, vector_last(&rows->columns), &type));
	return builder_add_column(&rows->inquiry->builder, name, type);
}

// A recording's threads last as long as its replay, so their names need not be copied.
static inline struct cell lasting(struct cell cell)
{
	cell.marks &= ~CELL_FLEETING;
	return cell;
}

static inline struct pdata_error *read_column(const struct sample_rows *rows,
					      const struct column *column, unsigned index,
					      const struct replayed_sample *sample,
					      struct cell *ret)
{
	if (column->origin == FROM_FIELD)
		*ret = field_set_read(rows->fields, index, column->field, sample);
	else if (column->origin == FROM_THREAD)
		*ret = lasting(field_set_read(rows->fields, index, column->field, sample));
	else if (column->origin == FROM_STACK)
		return stack_column_read(column->stack, index, sample,
					 &rows->workers.items[index].unnamed, ret);
	else if (column->origin == FROM_COUNT)
		*ret = cell_number(CELL_UNSIGNED, sample->count ?: 1);
	else if (sample->event->attr.sample_type & SAMPLE_RAW)
		*ret = cell_fleeting(sample->fields->raw);
	else
		*ret = (struct cell){CELL_ABSENT};
	return NULL;
}

static struct pdata_error *write_row(void *context, unsigned index,
				     const struct replayed_sample *sample, struct buffer *out)
{
	const struct sample_rows *rows = context;
	size_t start = out->size, count = rows->columns.count;
	struct row *row =
		(struct row *)buffer_extend(out, sizeof(*row) + count * sizeof(*row->cells));
	if (!row)
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		TRY(read_column(rows, &rows->columns.items[i], index, sample, &row->cells[i]));
		if (!(row->cells[i].marks & CELL_FLEETING))
			continue;
		struct span text = cell_span(row->cells[i]);
		row->cells[i].number = out->size - start;
		uint8_t *room = buffer_extend(out, ALIGN_UP(text.size, sizeof(uint64_t)));
		if (!room)
			return error_no_memory();
		memcpy(room, text.data, text.size);
		row = (struct row *)(out->data + start);
	}
	row->size = out->size - start;
	rows->workers.items[index].samples += sample->count ?: 1;
	return NULL;
}

static struct pdata_error *finish_batch(struct sample_rows *rows)
{
	struct arrow_array *batch;
	TRY(builder_finish(&rows->inquiry->builder, &batch));
	vector_for_each(column, &rows->columns)
		if (column->stack)
			stack_column_next_batch(column->stack);
	return rows->take(rows->context, batch);
}

// Column by column, so that each has a tight loop of its own.
static struct pdata_error *put_rows(struct sample_rows *rows, const struct row *const *some,
				    size_t count)
{
	struct builder *builder = &rows->inquiry->builder;
	for (size_t column = 0; column < rows->columns.count; column++) {
		struct cell cells[ROWS_AT_ONCE];
		for (size_t i = 0; i < count; i++) {
			cells[i] = some[i]->cells[column];
			if (cells[i].marks & CELL_FLEETING)
				cells[i].text = (const char *)some[i] + cells[i].number;
		}
		struct stack_column *stack = rows->columns.items[column].stack;
		struct column_builder *to = &builder->columns.items[column];
		if (stack)
			TRY(stack_column_put(stack, to, builder->rows, cells, count));
		else
			column_put_cells(to, builder->rows, cells, count);
	}
	builder->rows += count;
	return NULL;
}

static struct pdata_error *gather_rows(void *context, struct span bytes)
{
	struct sample_rows *rows = context;
	const struct builder *builder = &rows->inquiry->builder;
	for (size_t at = 0; at < bytes.size;) {
		const struct row *some[ROWS_AT_ONCE];
		size_t count = 0;
		for (; count < ROWS_AT_ONCE && at < bytes.size; at += some[count++]->size) {
			some[count] = (const struct row *)(bytes.data + at);
			// Another core wrote them, and each tells where the next one starts.
			__builtin_prefetch(bytes.data + MIN(at + READ_AHEAD, bytes.size));
			__builtin_prefetch(bytes.data + MIN(at + READ_AHEAD + 64, bytes.size));
		}
		TRY(put_rows(rows, some, count));
	}
	return builder->rows < BATCH_ROWS && builder_size(builder) < BATCH_BYTES
		       ? inquiry_check(rows->inquiry)
		       : finish_batch(rows);
}

struct pdata_error *sample_rows_create(struct inquiry *inquiry, struct sample_rows **ret)
{
	TRY(inquiry_open_replay(inquiry));
	AUTO(sample_rows_guard) struct sample_rows *rows = calloc(1, sizeof(*rows));
	if (!rows)
		return error_no_memory();
	rows->inquiry = inquiry;
	rows->visitor = (struct visitor){.in_order = true,
					 .heads_only = true,
					 .writes_little = true,
					 .context = rows,
					 .sample = write_row,
					 .emit = gather_rows};
	TRY(vector_resize(&rows->workers, replay_workers(inquiry->replay)));
	TRY(field_set_create(inquiry->replay, &rows->fields));
	for_each_word(word, inquiry->query->columns ?: USUAL_COLUMNS)
		TRY(add_column(rows, word));
	if (!rows->columns.count)
		return error_new(ERROR_USAGE, "no column is named");
	field_set_prepare(rows->fields, &rows->visitor);
	*ret = HAND_OVER(rows);
	return NULL;
}

struct pdata_error *sample_rows_run(struct sample_rows *rows,
				    struct pdata_error *(*take)(void *context,
								struct arrow_array *batch),
				    void *context)
{
	struct inquiry *inquiry = rows->inquiry;
	rows->take = take;
	rows->context = context;
	if (rows->names_leaves)
		TRY(replay_preload_names(inquiry->replay, rows->visitor.stacks));
	TRY(replay_run(inquiry->replay, &rows->visitor));
	TRY(field_set_check(rows->fields));
	if (inquiry->builder.rows)
		TRY(finish_batch(rows));
	uint64_t samples = 0;
	vector_for_each(worker, &rows->workers) {
		samples += worker->samples;
		TRY(caveats_add_unnamed(&inquiry->caveats, &worker->unnamed));
	}
	return caveats_add_replay(&inquiry->caveats, inquiry->replay, samples);
}
