// A stack is written as its depth and a number for each frame, all of 32 bits.
#include "samples/tables/stack_column.h"

#include "format/base/lock.h"
#include "format/base/team.h"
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

struct recent_frame {
	const struct object *object;
	uint64_t offset;
	uint32_t kind; // See kind_of(); 0 if there is no frame yet.
	struct known_frame place;
};

struct worker {
	struct locations locations;
	VECTOR(struct known_frame) places; // By location.
	index_vector inlined;
	// By its distance from the outermost frame: a stack mostly shares those with the one
	// before.
	VECTOR(struct recent_frame) recent;
	struct buffer scratch;
	uint8_t padding[CACHE_LINES];
};

struct stack_column {
	struct stack_column_options options;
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
	worker->places.count = worker->inlined.count = worker->recent.count = 0;
}

struct pdata_error *stack_column_create(const struct stack_column_options *options,
					unsigned workers, struct stack_column **ret)
{
	AUTO(stack_column_guard) struct stack_column *column = calloc(1, sizeof(*column));
	if (!column)
		return error_no_memory();
	unsigned detail = options->field->detail | (options->inlines ? NAMING_INLINES : 0);
	*column = (struct stack_column){*options, detail, .lock = PTHREAD_MUTEX_INITIALIZER};
	TRY(vector_resize(&column->workers, workers));
	vector_for_each(worker, &column->workers)
		forget_places(worker, detail);
	// No name has a NUL, so this keeps UNKNOWN_TEXT from all others.
	TRY(interner_add(&column->texts, span_of("", 1), &(uint32_t){0}));
	*ret = HAND_OVER(column);
	return NULL;
}

void stack_column_destroy(struct stack_column *column)
{
	vector_for_each(worker, &column->workers) {
		locations_deinit(&worker->locations);
		vector_deinit(&worker->places);
		vector_deinit(&worker->inlined);
		vector_deinit(&worker->recent);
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

static inline uint32_t kind_of(const struct frame *frame)
{
	return 1 + (frame->mode << 1 | frame->is_return);
}

static struct pdata_error *find_place(struct stack_column *column, struct worker *worker,
				      const struct frame *frame, struct recent_frame *ret)
{
	uint32_t index;
	TRY(locations_add_frames(&worker->locations, frame, 1, &index));
	while (index >= worker->places.count)
		TRY(add_place(column, worker, &worker->locations.list.items[worker->places.count]));
	ret->object = frame->object;
	ret->offset = frame->offset;
	ret->kind = kind_of(frame);
	ret->place = worker->places.items[index];
	return NULL;
}

struct pdata_error *stack_column_write(struct stack_column *column, unsigned index,
				       const struct replayed_sample *sample,
				       struct unnamed_counts *unnamed, struct buffer *out)
{
	const struct stack_column_options *options = &column->options;
	struct worker *worker = &column->workers.items[index];
	struct sample_stack stack = options->leaves_only
					    ? (struct sample_stack){&sample->leaf, NULL, 1}
					    : sample_stack_of(sample);
	if (unlikely(worker->locations.by_word.count + worker->locations.wide.count > MOST_PLACES))
		forget_places(worker, column->detail);
	if (unlikely(worker->recent.count < stack.depth))
		TRY(vector_resize(&worker->recent, stack.depth));
	size_t start = out->size, depth = 0;
	uint32_t *numbers = (uint32_t *)buffer_extend(out, (1 + stack.depth) * sizeof(*numbers));
	if (!numbers)
		return error_no_memory();
	struct recent_frame *recent = worker->recent.items + stack.depth;
	for (size_t i = 0; i < stack.depth; i++) {
		const struct frame *frame = sample_stack_frame(&stack, i);
		recent--;
		if (recent->offset != frame->offset || recent->object != frame->object ||
		    recent->kind != kind_of(frame))
			TRY(find_place(column, worker, frame, recent));
		if (unlikely(recent->place.inlined)) {
			const uint32_t *calls = &worker->inlined.items[recent->place.inlined - 1];
			if (!buffer_extend(out, *calls * sizeof(*calls)))
				return error_no_memory();
			numbers = (uint32_t *)(out->data + start);
			memcpy(numbers + 1 + depth, calls + 1, *calls * sizeof(*calls));
			depth += *calls;
		}
		numbers[++depth] = recent->place.number;
		if (unlikely(recent->place.number == UNKNOWN_TEXT) &&
		    (i ? options->counts_callers : options->counts_leaves)) {
			uint64_t count = sample->count ?: 1;
			unnamed_counts_add(unnamed, frame->object, frame->mode, i ? 0 : count,
					   i ? count : 0);
		}
	}
	numbers[0] = depth;
	return NULL;
}

static struct pdata_error *add_to_dictionary(struct stack_column *column, uint32_t number,
					     struct column_builder *to)
{
	if (number >= column->indexes.count)
		TRY(vector_resize(&column->indexes, number + 1));
	LOCK(&column->lock);
	struct span text =
		number ? column->texts.keys.items[number] : span_of_string(UNKNOWN_FRAME);
	column->indexes.items[number] = column_name_index(to, text) + 1;
	return NULL;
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
	for (size_t i = 0; i < depth; i++) {
		uint32_t number = numbers[i];
		if (unlikely(number >= column->indexes.count || !column->indexes.items[number]))
			TRY(add_to_dictionary(column, number, to));
		frames[i] = (int32_t)column->indexes.items[number] - 1;
	}
	if (is_list)
		column_end_stack(to);
	return NULL;
}

void stack_column_next_batch(struct stack_column *column)
{
	column->indexes.count = 0;
}
