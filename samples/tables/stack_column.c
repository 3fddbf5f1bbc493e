// A stack is written as its depth and a number for each frame, all of 32 bits.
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
	struct buffer numbers;
	index_vector unknown;
};

struct worker {
	struct locations locations;
	VECTOR(struct known_frame) places; // By location.
	index_vector inlined;
	struct last_stack last_stack;			// Its values are locations.
	struct known_callers callers[KNOWN_STACKS + 1]; // The last is for those without an id.
	struct buffer scratch;
	uint8_t padding[CACHE_LINES];
};

struct stack_column {
	struct stack_column_options options;
	struct stack_column *namer; // The one whose workers and texts it uses, which may be itself.
	unsigned detail;
	VECTOR(struct worker) workers;

	pthread_mutex_t lock;
	struct interner texts; // By number.

	index_vector indexes; // In the batch's dictionary plus 1, or 0; by number.
};

static void forget_places(struct worker *worker, unsigned detail)
{
	locations_deinit(&worker->locations);
	worker->locations = (struct locations){.merge_functions = !detail};
	worker->places.count = worker->inlined.count = worker->last_stack.frames.count = 0;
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
	// No name has a NUL, so this keeps UNKNOWN_TEXT from all others.
	TRY(interner_add(&column->texts, span_of("", 1), &(uint32_t){0}));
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
	}
	vector_deinit(&column->workers);
	interner_deinit(&column->texts);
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
	LOCK(&column->lock);
	return interner_add(&column->texts, cell_span(cell), ret);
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

static struct pdata_error *locate(struct stack_column *column, struct worker *worker,
				  const struct frame *frame, uint32_t *ret)
{
	TRY(locations_add_frame(&worker->locations, frame, ret));
	while (unlikely(*ret >= worker->places.count))
		TRY(add_place(column, worker, &worker->locations.list.items[worker->places.count]));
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
	for (size_t i = 0; i < depth; i++) {
		uint32_t *location = last_stack_value(&worker->last_stack, i);
		if (i < depth - shared)
			TRY(locate(column, worker, &frames[i], location));
		if (!put_numbers(worker, *location, &ret->numbers))
			TRY(vector_append(&ret->unknown, i));
	}
	return buffer_check(&ret->numbers);
}

static struct pdata_error *write_callers(struct stack_column *column, struct worker *worker,
					 const struct replayed_sample *sample,
					 struct unnamed_counts *unnamed, struct buffer *out)
{
	struct sample_stack stack = sample_stack_of(sample);
	if (stack.depth == 1)
		return NULL;
	uint64_t id = stack.callers == sample->frames ? 0 : sample->callers_id;
	struct known_callers *callers = &worker->callers[id ? id % KNOWN_STACKS : KNOWN_STACKS];
	if (!id || callers->id != id)
		TRY(number_callers(column->namer, worker, stack.callers, stack.depth - 1, callers));
	callers->id = id;
	buffer_put_span(out, buffer_span(&callers->numbers));
	if (!column->options.counts_callers)
		return NULL;
	vector_for_each(index, &callers->unknown)
		unnamed_counts_add(unnamed, stack.callers[*index].object,
				   stack.callers[*index].mode, 0, sample->count ?: 1);
	return NULL;
}

struct pdata_error *stack_column_write(struct stack_column *column, unsigned index,
				       const struct replayed_sample *sample,
				       struct unnamed_counts *unnamed, struct buffer *out)
{
	struct worker *worker = &column->namer->workers.items[index];
	if (unlikely(worker->locations.by_word.count + worker->locations.wide.count > MOST_PLACES))
		forget_places(worker, column->detail);
	size_t start = out->size;
	uint32_t leaf;
	buffer_extend(out, sizeof(uint32_t));
	TRY(locate(column->namer, worker, &sample->leaf, &leaf));
	if (!put_numbers(worker, leaf, out) && column->options.counts_leaves)
		unnamed_counts_add(unnamed, sample->leaf.object, sample->leaf.mode,
				   sample->count ?: 1, 0);
	if (!column->options.leaves_only)
		TRY(write_callers(column, worker, sample, unnamed, out));
	TRY(buffer_check(out));
	*(uint32_t *)(out->data + start) = (out->size - start) / sizeof(uint32_t) - 1;
	return NULL;
}

static struct pdata_error *add_to_dictionary(struct stack_column *column, uint32_t number,
					     struct column_builder *to)
{
	if (number >= column->indexes.count)
		TRY(vector_resize(&column->indexes, number + 1));
	LOCK(&column->namer->lock);
	struct span text =
		number ? column->namer->texts.keys.items[number] : span_of_string(UNKNOWN_FRAME);
	column->indexes.items[number] = column_name_index(to, text) + 1;
	return NULL;
}

// Gives how many of the first numbers are in the dictionary.
static inline size_t translate(const index_vector *indexes, const uint32_t *numbers, size_t count,
			       int32_t *restrict ret)
{
	const index_vector known = *indexes;
	size_t i = 0;
	for (; i < count && numbers[i] < known.count && known.items[numbers[i]]; i++)
		ret[i] = (int32_t)known.items[numbers[i]] - 1;
	return i;
}

struct pdata_error *stack_column_put(struct stack_column *column, const uint8_t **at,
				     struct column_builder *to, size_t row)
{
	const uint32_t *numbers = (const uint32_t *)*at;
	size_t depth = *numbers++;
	*at = (const uint8_t *)(numbers + depth);
	bool is_list = !column->options.leaves_only;
	if (!is_list && *numbers == UNKNOWN_TEXT) {
		column_put(to, row, (struct cell){CELL_UNKNOWN});
		return NULL;
	}
	int32_t *frames = is_list ? column_start_stack(to, depth) : column_start_name(to);
	if (!frames)
		return error_no_memory();
	for (size_t done = 0; (done += translate(&column->indexes, numbers + done, depth - done,
						 frames + done)) < depth;)
		TRY(add_to_dictionary(column, numbers[done], to));
	if (is_list)
		column_end_stack(to);
	return NULL;
}

void stack_column_next_batch(struct stack_column *column)
{
	column->indexes.count = 0;
}
