// A stack is written as its depth and a number for each frame, all of 32 bits.
#include "samples/tables/stack_column.h"

#include "format/base/lock.h"
#include "format/base/team.h"
#include "samples/query/locations.h"

enum {
	UNKNOWN_TEXT = 0,      // The number of UNKNOWN_FRAME.
	MOST_PLACES = 1 << 20, // Past this a worker forgets its places, so that memory stays flat.
};

struct worker {
	// By location_word(). The low half is the number of the symbol's frame. The high half is 0,
	// or 1 plus the place in `inlined` of a count and so many numbers that go before it.
	struct table places;
	index_vector inlined;
	struct buffer scratch;
	uint8_t padding[CACHE_LINES];
};

struct stack_column {
	const struct query_field *field;
	unsigned detail;
	VECTOR(struct worker) workers;

	pthread_mutex_t lock;
	struct interner texts; // By number.

	index_vector indexes; // In the batch's dictionary plus 1, or 0; by number.
};

struct pdata_error *stack_column_create(const struct query_field *field, bool inlines,
					unsigned workers, struct stack_column **ret)
{
	AUTO(stack_column_guard) struct stack_column *column = calloc(1, sizeof(*column));
	if (!column)
		return error_no_memory();
	*column = (struct stack_column){field, field->detail | (inlines ? NAMING_INLINES : 0),
					.lock = PTHREAD_MUTEX_INITIALIZER};
	TRY(vector_resize(&column->workers, workers));
	TRY(interner_add(&column->texts, span_of_string(UNKNOWN_FRAME), &(uint32_t){0}));
	*ret = HAND_OVER(column);
	return NULL;
}

void stack_column_destroy(struct stack_column *column)
{
	vector_for_each(worker, &column->workers) {
		table_deinit(&worker->places);
		vector_deinit(&worker->inlined);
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
	struct cell cell = column->field->of_code(name, &worker->scratch);
	TRY(buffer_check(&worker->scratch));
	*ret = UNKNOWN_TEXT;
	if (cell.type != CELL_TEXT)
		return NULL;
	LOCK(&column->lock);
	return interner_add(&column->texts, cell_span(cell), ret);
}

static struct pdata_error *learn_place(struct stack_column *column, struct worker *worker,
				       const struct frame *frame, uint64_t word, uint64_t *ret)
{
	if (worker->places.count >= MOST_PLACES || worker->inlined.count >= MOST_PLACES) {
		table_deinit(&worker->places);
		worker->inlined.count = 0;
	}
	struct location location = frame_location(frame);
	struct code_lookup lookup = code_look_up(&location, column->detail);
	size_t start = worker->inlined.count;
	uint32_t number = UNKNOWN_TEXT;
	if (lookup.inlined_count)
		TRY(vector_append(&worker->inlined, 0));
	for (size_t level = 0; level <= lookup.inlined_count; level++) {
		struct frame_name name = code_name(&lookup, level);
		TRY(number_frame(column, worker, &name, &number));
		if (name.inlined && name.function) {
			TRY(vector_append(&worker->inlined, number));
			worker->inlined.items[start]++;
		}
	}
	*ret = (lookup.inlined_count ? (uint64_t)(start + 1) << 32 : 0) | number;
	return word ? table_set(&worker->places, word, *ret) : NULL;
}

// All that is in no object has the same fields.
static inline uint64_t word_of(const struct frame *frame)
{
	struct location location = frame_location(frame);
	location.offset = location.object ? location.offset : 0;
	return location_word(location);
}

struct pdata_error *stack_column_write(struct stack_column *column, unsigned index,
				       const struct replayed_sample *sample,
				       struct unnamed_counts *unnamed, struct buffer *out)
{
	struct worker *worker = &column->workers.items[index];
	struct sample_stack stack = sample_stack_of(sample);
	size_t start = out->size, depth = 0;
	uint32_t *numbers = (uint32_t *)buffer_extend(out, (1 + stack.depth) * sizeof(*numbers));
	for (size_t i = 0; numbers && i < stack.depth; i++) {
		const struct frame *frame = sample_stack_frame(&stack, i);
		uint64_t word = word_of(frame), place = 0;
		const struct table_slot *slot = table_find(&worker->places, word);
		if (likely(slot))
			place = slot->value;
		else
			TRY(learn_place(column, worker, frame, word, &place));
		if (unlikely(place >> 32)) {
			const uint32_t *calls = &worker->inlined.items[(place >> 32) - 1];
			if (!buffer_extend(out, *calls * sizeof(*calls)))
				break;
			numbers = (uint32_t *)(out->data + start);
			memcpy(numbers + 1 + depth, calls + 1, *calls * sizeof(*calls));
			depth += *calls;
		}
		numbers[++depth] = place;
		if (unlikely((uint32_t)place == UNKNOWN_TEXT) && i && unnamed)
			unnamed_counts_add(unnamed, frame->object, frame->mode, 0,
					   sample->count ?: 1);
	}
	if (numbers)
		numbers[0] = depth;
	return buffer_check(out);
}

static struct pdata_error *put_new_frame(struct stack_column *column, uint32_t number,
					 struct column_builder *to, int32_t *frame)
{
	if (number >= column->indexes.count)
		TRY(vector_resize(&column->indexes, number + 1));
	LOCK(&column->lock);
	*frame = column_name_index(to, column->texts.keys.items[number]);
	column->indexes.items[number] = *frame + 1;
	return NULL;
}

struct pdata_error *stack_column_put(struct stack_column *column, const uint8_t **at,
				     struct column_builder *to)
{
	const uint32_t *numbers = (const uint32_t *)*at;
	size_t depth = *numbers++;
	*at = (const uint8_t *)(numbers + depth);
	int32_t *frames = column_start_stack(to, depth);
	if (!frames)
		return error_no_memory();
	for (size_t i = 0; i < depth; i++) {
		uint32_t number = numbers[i];
		uint32_t known = number < column->indexes.count ? column->indexes.items[number] : 0;
		if (likely(known))
			frames[i] = (int32_t)known - 1;
		else
			TRY(put_new_frame(column, number, to, &frames[i]));
	}
	column_end_stack(to);
	return NULL;
}

void stack_column_next_batch(struct stack_column *column)
{
	column->indexes.count = 0;
}
