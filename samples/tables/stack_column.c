#include "samples/tables/stack_column.h"

#include "format/base/lock.h"
#include "format/base/team.h"
#include "samples/query/last_stack.h"
#include "samples/query/locations.h"

enum {
	UNKNOWN_TEXT = 0,
	MOST_PLACES = 1 << 20, // Past this a worker forgets its places, so that memory stays flat.
};

// The numbers of the frames that one location stands for.
struct known_frame {
	uint32_t number;  // Of the symbol's frame.
	uint32_t inlined; // 0, or 1 plus the index in `inlined` of a count and so many numbers.
};

// The numbers of a stack's callers, and which of those frames have no text.
struct known_callers {
	uint64_t id;
	struct buffer numbers; // After room for that of the leaf.
	index_vector unknown;
};

struct worker {
	struct locations locations;
	VECTOR(struct known_frame) places; // By location.
	index_vector inlined;
	struct frame last_leaf;	      // The columns of a sample ask about it in turn.
	uint32_t last_leaf_location;  // Plus 1.
	struct last_stack last_stack; // Its values are locations.
	struct known_callers callers[KNOWN_STACKS + 1]; // The last is for those without an id.
	struct buffer scratch, utf8;
	uint8_t padding[CACHE_LINES];
};

struct stack_column {
	struct stack_column_options options;
	struct stack_column *namer; // The one whose workers and texts it uses, which may be itself.
	unsigned detail;
	VECTOR(struct worker) workers;

	pthread_mutex_t lock;
	struct interner texts; // By number.

	// By number, for the thread that builds batches:
	VECTOR(struct span) settled_texts; // What `texts` has, to be read without the lock.
	VECTOR(int32_t) indexes;	   // In the batch's dictionary, or -1.
};

static void forget_places(struct worker *worker, unsigned detail)
{
	locations_deinit(&worker->locations);
	worker->locations = (struct locations){.merge_functions = !detail};
	worker->places.count = worker->inlined.count = worker->last_stack.frames.count = 0;
	worker->last_leaf_location = 0;
}

struct pdata_error *stack_column_create(const struct stack_column_options *options,
					unsigned workers, struct stack_column **ret)
{
	AUTO(stack_column_guard) struct stack_column *column = calloc(1, sizeof(*column));
	if (!column)
		return error_no_memory();
	unsigned detail = options->field->detail | (options->inlines ? NAMING_INLINES : 0);
	*column =
		(struct stack_column){*options, column, detail, .lock = PTHREAD_MUTEX_INITIALIZER};
	TRY(vector_resize(&column->workers, workers));
	vector_for_each(worker, &column->workers)
		forget_places(worker, detail);
	TRY(interner_add(&column->texts, span_of_string(UNKNOWN_FRAME), &(uint32_t){0}));
	*ret = HAND_OVER(column);
	return NULL;
}

void stack_column_join(struct stack_column *column, struct stack_column *earlier)
{
	if (column->options.field == earlier->options.field && column->detail == earlier->detail)
		column->namer = earlier->namer;
}

void stack_column_destroy(struct stack_column *column)
{
	vector_for_each(worker, &column->workers) {
		locations_deinit(&worker->locations);
		vector_deinit(&worker->places);
		vector_deinit(&worker->inlined);
		vector_deinit(&worker->last_stack.frames);
		for (size_t i = 0; i < ARRAY_SIZE(worker->callers); i++) {
			buffer_deinit(&worker->callers[i].numbers);
			vector_deinit(&worker->callers[i].unknown);
		}
		buffer_deinit(&worker->scratch);
		buffer_deinit(&worker->utf8);
	}
	vector_deinit(&column->workers);
	interner_deinit(&column->texts);
	vector_deinit(&column->settled_texts);
	vector_deinit(&column->indexes);
	free(column);
}

static struct pdata_error *number_frame(struct stack_column *column, struct worker *worker,
					const struct frame_name *name, uint32_t *ret)
{
	worker->scratch.size = 0;
	struct cell cell = column->options.field->of_code(name, &worker->scratch);
	TRY(buffer_check(&worker->scratch));
	*ret = UNKNOWN_TEXT;
	if (cell.type != CELL_TEXT)
		return NULL;
	struct span text = mended_text(&worker->utf8, cell_span(cell));
	TRY(buffer_check(&worker->utf8));
	LOCK(&column->lock);
	return interner_add(&column->texts, text, ret);
}

static struct pdata_error *add_place(struct stack_column *column, struct worker *worker,
				     const struct location *location)
{
	struct code_lookup lookup = code_look_up(location, column->detail);
	struct known_frame place = {0};
	if (lookup.inlined_count) {
		TRY(vector_append(&worker->inlined, 0));
		place.inlined = worker->inlined.count;
	}
	for (size_t level = 0; level <= lookup.inlined_count; level++) {
		struct frame_name name = code_name(&lookup, level);
		TRY(number_frame(column, worker, &name, &place.number));
		if (name.inlined && name.function) {
			TRY(vector_append(&worker->inlined, place.number));
			worker->inlined.items[place.inlined - 1]++;
		}
	}
	return vector_append(&worker->places, place);
}

static inline struct pdata_error *locate(struct stack_column *column, struct worker *worker,
					 const struct frame *frame, uint32_t *ret)
{
	TRY(locations_add_frame(&worker->locations, frame, ret));
	while (unlikely(*ret >= worker->places.count))
		TRY(add_place(column, worker, &worker->locations.list.items[worker->places.count]));
	return NULL;
}

static inline struct pdata_error *locate_leaf(struct stack_column *column, struct worker *worker,
					      const struct frame *leaf, uint32_t *ret)
{
	struct frame *last = &worker->last_leaf;
	*ret = worker->last_leaf_location - 1;
	if (worker->last_leaf_location && last->offset == leaf->offset &&
	    last->object == leaf->object && last->mode == leaf->mode &&
	    last->is_return == leaf->is_return)
		return NULL;
	TRY(locate(column, worker, leaf, ret));
	*last = *leaf;
	worker->last_leaf_location = *ret + 1;
	return NULL;
}

// False if the location's own frame has no text.
static inline bool put_numbers(const struct worker *worker, uint32_t location, struct buffer *out)
{
	const struct known_frame *place = &worker->places.items[location];
	if (unlikely(place->inlined)) {
		const uint32_t *calls = &worker->inlined.items[place->inlined - 1];
		buffer_put(out, calls + 1, *calls * sizeof(*calls));
	}
	buffer_put(out, &place->number, sizeof(place->number));
	return place->number != UNKNOWN_TEXT;
}

static struct pdata_error *number_callers(struct stack_column *column, struct worker *worker,
					  const struct frame *frames, size_t depth,
					  struct known_callers *ret)
{
	size_t shared;
	TRY(last_stack_replace(&worker->last_stack, frames, depth, &shared));
	ret->numbers.size = ret->unknown.count = 0;
	buffer_extend(&ret->numbers, sizeof(uint32_t));
	for (size_t i = 0; i < depth; i++) {
		uint32_t *location = last_stack_value(&worker->last_stack, i);
		if (i < depth - shared)
			TRY(locate(column, worker, &frames[i], location));
		if (!put_numbers(worker, *location, &ret->numbers))
			TRY(vector_append(&ret->unknown, i));
	}
	return buffer_check(&ret->numbers);
}

static struct pdata_error *read_stack(struct stack_column *column, struct worker *worker,
				      const struct replayed_sample *sample, uint32_t leaf,
				      struct unnamed_counts *unnamed, struct cell *ret)
{
	struct sample_stack stack = sample_stack_of(sample);
	uint64_t id = sample->depth && stack.callers != sample->frames ? sample->callers_id : 0;
	struct known_callers *callers = &worker->callers[id ? id % KNOWN_STACKS : KNOWN_STACKS];
	if (!id || callers->id != id)
		TRY(number_callers(column->namer, worker, stack.callers, stack.depth - 1, callers));
	callers->id = id;
	for (size_t i = 0; column->options.counts_callers && i < callers->unknown.count; i++) {
		const struct frame *frame = &stack.callers[callers->unknown.items[i]];
		unnamed_counts_add(unnamed, frame->object, frame->mode, 0, sample->count ?: 1);
	}

	struct buffer *numbers = &callers->numbers;
	if (likely(!worker->places.items[leaf].inlined)) {
		*(uint32_t *)numbers->data = worker->places.items[leaf].number;
		*ret = cell_fleeting(buffer_span(numbers));
		return NULL;
	}
	worker->scratch.size = 0;
	put_numbers(worker, leaf, &worker->scratch);
	buffer_put(&worker->scratch, numbers->data + sizeof(leaf), numbers->size - sizeof(leaf));
	*ret = cell_fleeting(buffer_span(&worker->scratch));
	return buffer_check(&worker->scratch);
}

struct pdata_error *stack_column_read(struct stack_column *column, unsigned index,
				      const struct replayed_sample *sample,
				      struct unnamed_counts *unnamed, struct cell *ret)
{
	struct worker *worker = &column->namer->workers.items[index];
	if (unlikely(worker->locations.by_word.count + worker->locations.wide.count > MOST_PLACES))
		forget_places(worker, column->detail);
	// The leaf's look-up and that of its callers can then wait for memory side by side.
	__builtin_prefetch(&worker->callers[sample->callers_id % KNOWN_STACKS]);
	uint32_t leaf;
	TRY(locate_leaf(column->namer, worker, &sample->leaf, &leaf));
	uint32_t number = worker->places.items[leaf].number;
	if (number == UNKNOWN_TEXT && column->options.counts_leaves)
		unnamed_counts_add(unnamed, sample->leaf.object, sample->leaf.mode,
				   sample->count ?: 1, 0);
	if (!column->options.leaves_only)
		return read_stack(column, worker, sample, leaf, unnamed, ret);
	*ret = cell_number(CELL_UNSIGNED, number);
	return NULL;
}

// Also adds the texts that are not in the dictionary yet.
static struct pdata_error *translate_slowly(struct stack_column *column, struct column_builder *to,
					    const uint32_t *numbers, size_t count, int32_t *ret)
{
	for (size_t i = 0; i < count; i++) {
		int32_t *index = &column->indexes.items[numbers[i]];
		if (*index < 0)
			*index = column_add_name(to, column->settled_texts.items[numbers[i]]);
		ret[i] = *index;
	}
	return to->failed ? error_no_memory() : NULL;
}

// `ret` may be NULL, for a lack of memory.
static inline struct pdata_error *translate(struct stack_column *column, struct column_builder *to,
					    const uint32_t *numbers, size_t count, int32_t *ret)
{
	if (unlikely(!ret))
		return error_no_memory();
	const int32_t *indexes = column->indexes.items;
	int32_t all = 0;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		all |= ret[i] = indexes[numbers[i]];
	return likely(all >= 0) ? NULL : translate_slowly(column, to, numbers, count, ret);
}

static struct pdata_error *cover_numbers(struct stack_column *column)
{
	LOCK(&column->namer->lock);
	const struct interner *texts = &column->namer->texts;
	while (column->settled_texts.count < texts->keys.count) {
		struct span text = texts->keys.items[column->settled_texts.count];
		TRY(vector_append(&column->settled_texts, text));
	}
	while (column->indexes.count < texts->keys.count)
		TRY(vector_append(&column->indexes, -1));
	return NULL;
}

struct pdata_error *stack_column_put(struct stack_column *column, struct column_builder *to,
				     size_t row, const struct cell *cells, size_t count)
{
	TRY(cover_numbers(column));
	if (!column->options.leaves_only) {
		for (const struct cell *cell = cells; cell < cells + count; cell++) {
			size_t depth = cell->size / sizeof(uint32_t);
			TRY(translate(column, to, (const uint32_t *)cell->text, depth,
				      column_add_stack(to, depth)));
		}
		return NULL;
	}
	int32_t *names = column_add_names(to, count);
	if (!names)
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		names[i] = 0;
		if (cells[i].number == UNKNOWN_TEXT)
			column_mark_null(to, row + i);
		else
			TRY(translate(column, to, &(uint32_t){cells[i].number}, 1, &names[i]));
	}
	return NULL;
}

void stack_column_next_batch(struct stack_column *column)
{
	column->indexes.count = 0;
}
