// On its way from a worker, a row is each column in turn: a stack, or a cell followed by its text
// if that is fleeting. Everything is padded to 4 bytes.
#include "samples/tables/sample_rows.h"

#include "format/base/team.h"
#include "format/text/words.h"
#include "samples/replay/preload.h"
#include "samples/tables/stack_column.h"

#define USUAL_COLUMNS "event,time?,comm,pid,tid,cpu,dso,symbol,samples,period"
#define BATCH_BYTES MIB(16)

enum {
	BATCH_ROWS = 1 << 17,
};

enum origin {
	FROM_FIELD,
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

static inline void write_cell(struct buffer *out, struct cell cell)
{
	size_t size = cell.marks & CELL_FLEETING ? cell.size : 0;
	uint8_t *room = buffer_extend(out, sizeof(cell) + ALIGN_UP(size, sizeof(uint32_t)));
	if (!room)
		return;
	memcpy(room, &cell, sizeof(cell));
	if (size)
		memcpy(room + sizeof(cell), cell.text, size);
}

static struct cell read_cell(const uint8_t **at)
{
	struct cell cell;
	memcpy(&cell, *at, sizeof(cell));
	*at += sizeof(cell);
	if (cell.marks & CELL_FLEETING) {
		cell.text = (const char *)*at;
		*at += ALIGN_UP(cell.size, sizeof(uint32_t));
	}
	return cell;
}

static struct pdata_error *write_row(void *context, unsigned index,
				     const struct replayed_sample *sample, struct buffer *out)
{
	const struct sample_rows *rows = context;
	struct worker *worker = &rows->workers.items[index];
	uint64_t count = sample->count ?: 1;
	struct span payload = sample->fields->raw;
	vector_for_each(column, &rows->columns) {
		if (column->origin == FROM_FIELD)
			write_cell(out, field_set_read(rows->fields, index, column->field, sample));
		else if (column->origin == FROM_STACK)
			TRY(stack_column_write(column->stack, index, sample, &worker->unnamed,
					       out));
		else if (column->origin == FROM_COUNT)
			write_cell(out, cell_number(CELL_UNSIGNED, count));
		else if (sample->event->attr.sample_type & SAMPLE_RAW)
			write_cell(out, cell_fleeting(payload));
		else
			write_cell(out, (struct cell){CELL_ABSENT});
	}
	worker->samples += count;
	return buffer_check(out);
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

static struct pdata_error *gather_rows(void *context, struct span bytes)
{
	struct sample_rows *rows = context;
	struct builder *builder = &rows->inquiry->builder;
	for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size; builder->rows++) {
		struct column_builder *to = builder->columns.items;
		for (size_t i = 0; i < rows->columns.count; i++) {
			if (rows->columns.items[i].stack)
				TRY(stack_column_put(rows->columns.items[i].stack, &at, &to[i],
						     builder->rows));
			else
				column_put(&to[i], builder->rows, read_cell(&at));
		}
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
