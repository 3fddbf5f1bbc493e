// Each worker counts its samples by itself, and counts_merge() adds them up.
#include "samples/query/profile.h"

#include "samples/query/counts.h"
#include "samples/query/field_set.h"
#include "samples/query/last_stack.h"
#include "samples/replay/leaves.h"
#include "samples/replay/preload.h"

enum {
	MOST_WAITING = 32,
	RECENT_CONTEXT_BITS = 13,
	RECENT_ROWS = 1 << 13,
};

static const struct frame nowhere = {.mode = MODE_USER};

struct recent_row {
	uint64_t callers_id;
	uint32_t leaf, index;
};

struct worker {
	_Alignas(CACHE_LINES) struct counts counts;

	// Each is a context with its cells: that of the sample in hand, and of the one before.
	struct row_context *context, *last_context;
	uint32_t last_context_index;
	uint32_t
		recent_contexts[1 << RECENT_CONTEXT_BITS]; // Their indexes plus 1, by a cheap hash.
	uint32_t last_thread, last_thread_index; // The replay's index plus 1, and the counts' own.

	// For the samples of one event: see field_set_getter(). The keys' come before the measured.
	const struct event *getters_event;
	VECTOR(sample_getter *) getters;
	struct field_reader *reader;

	uint64_t before_first,
		last; // Of the times; one less than the first, so that 0 is the latest.

	struct last_stack last_stack;		    // Its values are locations.
	struct recent_row recent_rows[RECENT_ROWS]; // Of samples with stacks, by a cheap hash.
	index_vector last_rows; // By location: the row that its last lone sample was in, plus 1.
	VECTOR(uint8_t) wanted; // By object: 0 if it has not been asked, or else 1 plus the answer.

	// Samples without frames are counted several at a time, so that their cache misses overlap.
	struct frame waiting_leaves[MOST_WAITING];
	struct counted_row waiting[MOST_WAITING];
	size_t waiting_count;
};

struct profiler {
	struct replay *replay;
	struct profile_options options;
	struct range times;
	struct worker *workers;
	unsigned worker_count;
};

static int64_t measured_value(struct cell cell)
{
	return likely(cell.number <= INT64_MAX) || cell_type_is_signed(cell.type)
		       ? (int64_t)cell.number
		       : INT64_MAX;
}

static struct pdata_error *choose_getters(const struct profiler *profiler, struct worker *worker,
					  const struct event *event)
{
	const struct profile_options *options = &profiler->options;
	worker->getters_event = event;
	worker->getters.count = 0;
	if (options->fields)
		worker->reader = field_set_reader(options->fields, worker - profiler->workers);
	for (size_t i = 0; i < options->key_count; i++)
		TRY(vector_append(
			&worker->getters,
			field_set_getter(options->fields, options->keys[i].field, event)));
	for (size_t i = 0; i < options->measured_count; i++)
		TRY(vector_append(
			&worker->getters,
			field_set_getter(options->fields, options->measured[i].field, event)));
	return NULL;
}

static inline struct cell read_field(const struct profiler *profiler, struct worker *worker,
				     sample_getter *getter, uint32_t field,
				     const struct replayed_sample *sample)
{
	if (!getter)
		return field_set_read(profiler->options.fields, worker - profiler->workers, field,
				      sample);
	worker->reader->scratch.size = 0;
	return getter(worker->reader, sample);
}

static struct pdata_error *read_keys(const struct profiler *profiler, struct worker *worker,
				     const struct replayed_sample *sample)
{
	const struct profile_options *options = &profiler->options;
	struct cell *cells = (struct cell *)(worker->context + 1);
	const struct cell *last = (const struct cell *)(worker->last_context + 1);
	for (size_t i = 0; i < options->key_count; i++) {
		const struct profile_key *key = &options->keys[i];
		struct cell cell =
			read_field(profiler, worker, worker->getters.items[i], key->field, sample);
		if (cell.marks & CELL_FLEETING && last[i].type == CELL_TEXT &&
		    span_equal(cell_span(cell), cell_span(last[i])))
			cell = last[i];
		else if (cell.marks & CELL_FLEETING)
			TRY(cell_keep(&cell, &worker->counts.strings));
		else if (key->quantum)
			cell.number -= cell.number % key->quantum;
		cells[i] = cell;
	}
	return NULL;
}

// Where threads take turns, nearly every sample changes the context, and this is faster than the
// interner. A context is whole words, two at least.
static inline struct pdata_error *find_context(struct worker *worker, const void *context,
					       size_t size)
{
	struct interner *contexts = &worker->counts.contexts;
	uint64_t hash = 0, difference = 1;
	for (size_t at = 0; at < size; at += sizeof(hash))
		hash = (hash + load_u64((const char *)context + at, ORDER_HOST)) *
		       UINT64_C(0x9e3779b97f4a7c15);
	uint32_t *recent = &worker->recent_contexts[hash_u64(hash) >> (64 - RECENT_CONTEXT_BITS)];
	if (likely(*recent)) {
		const char *known = interner_key(contexts, *recent - 1);
		difference = 0;
		for (size_t at = 0; at < size; at += sizeof(hash))
			difference |= load_u64(known + at, ORDER_HOST) ^
				      load_u64((const char *)context + at, ORDER_HOST);
	}
	if (unlikely(difference)) {
		TRY(interner_add(contexts, span_of(context, size), recent));
		++*recent;
	}
	worker->last_context_index = *recent - 1;
	return NULL;
}

// The worker's context has its cells already.
static inline struct pdata_error *enter_context(struct worker *worker, uint32_t event,
						const struct thread *thread, uint32_t slice)
{
	if (thread->index + 1 != worker->last_thread) {
		TRY(counts_add_thread(&worker->counts, thread, &worker->last_thread_index));
		worker->last_thread = thread->index + 1;
	}
	struct row_context *context = worker->context, *last = worker->last_context;
	size_t size = counts_context_size(&worker->counts);
	if (likely(last->event == event && last->thread == worker->last_thread_index &&
		   last->slice == slice) &&
	    (size == sizeof(*last) || memcmp(context + 1, last + 1, size - sizeof(*last)) == 0))
		return NULL;
	*context = (struct row_context){event, worker->last_thread_index, slice};
	worker->context = last;
	worker->last_context = context;
	return find_context(worker, context, size);
}

// Count rows that have no call chain, and lack only their code. A location is mostly sampled in one
// context, so its last row spares the search.
static struct pdata_error *count_alone(struct worker *worker, const struct frame *frames,
				       struct counted_row *rows, size_t count)
{
	struct counts *counts = &worker->counts;
	uint32_t locations[MOST_LEAVES];
	TRY(locations_add_frames(&counts->locations, frames, count, locations));
	if (worker->last_rows.count < counts->locations.list.count)
		TRY(vector_resize(&worker->last_rows, counts->locations.list.count));
	uint32_t *last_rows = worker->last_rows.items;
	for (size_t i = 0; i < count; i++)
		if (last_rows[locations[i]])
			__builtin_prefetch(&counts->rows.items[last_rows[locations[i]] - 1]);
	for (size_t i = 0; i < count; i++) {
		size_t index = last_rows[locations[i]];
		struct counted_row *last = index ? &counts->rows.items[index - 1] : NULL;
		if (likely(last && last->context == rows[i].context)) {
			counted_row_add(last, &rows[i]);
			continue;
		}
		rows[i].code = locations[i];
		TRY(counts_add_row(counts, &rows[i], &index));
		last_rows[locations[i]] = index + 1;
	}
	return NULL;
}

static struct pdata_error *count_waiting(struct worker *worker)
{
	size_t count = worker->waiting_count;
	worker->waiting_count = 0;
	return count_alone(worker, worker->waiting_leaves, worker->waiting, count);
}

static uint32_t slice_of(const struct profiler *profiler, uint64_t time)
{
	uint32_t slices = profiler->options.slices;
	const struct range *times = &profiler->times;
	if (!slices || time <= times->first)
		return 0;
	double part = (double)(time - times->first) / ((double)(times->last - times->first) + 1);
	return part < 1 ? (uint32_t)(part * slices) : slices - 1;
}

static inline struct pdata_error *is_wanted(const struct profile_options *options,
					    struct worker *worker, struct object *object, bool *ret)
{
	*ret = !options->wants;
	if (*ret || !object)
		return NULL;
	if (unlikely(object->index >= worker->wanted.count))
		TRY(vector_resize(&worker->wanted, object->index + 1));
	uint8_t *answer = &worker->wanted.items[object->index];
	if (unlikely(!*answer)) {
		TRY(options->wants(options->context, object, ret));
		*answer = 1 + *ret;
	}
	*ret = *answer - 1;
	return NULL;
}

// The sample's row is the next of those waiting. It and its leaf are filled in member by member,
// since copying a struct that was just built stalls the processor.
static struct pdata_error *count_leaf(const struct profile_options *options, struct worker *worker,
				      const struct frame *leaf)
{
	bool wanted;
	TRY(is_wanted(options, worker, leaf->object, &wanted));
	struct frame *waiting = &worker->waiting_leaves[worker->waiting_count];
	waiting->object = wanted ? leaf->object : NULL;
	waiting->offset = wanted ? leaf->offset : 0;
	waiting->mode = leaf->mode;
	worker->waiting_count++;
	return worker->waiting_count == MOST_WAITING ? count_waiting(worker) : NULL;
}

static struct pdata_error *measure(const struct profiler *profiler, struct worker *worker,
				   size_t row, const struct replayed_sample *sample)
{
	const struct profile_options *options = &profiler->options;
	struct statistic *statistic;
	TRY(counts_statistics(&worker->counts, row, &statistic));
	sample_getter *const *getter = worker->getters.items + options->key_count;
	const struct profile_measure *each = options->measured,
				     *end = each + options->measured_count;
	for (; each < end; each++, getter++, statistic++) {
		struct cell cell = read_field(profiler, worker, *getter, each->field, sample);
		if (!cell_type_is_integer(cell.type))
			continue;
		int64_t value = measured_value(cell);
		statistic_add_value(statistic, value, sample->fields->time);
		if (each->with_distribution)
			TRY(distribution_add(&statistic->distribution, value));
	}
	return NULL;
}

static bool starts_chain(const struct frame *leaf, const struct frame *first)
{
	return leaf->object == first->object && leaf->offset == first->offset &&
	       leaf->mode == first->mode && !first->is_return;
}

static struct pdata_error *add_code(struct worker *worker, const struct frame *leaf,
				    const struct frame *frames, size_t depth, uint32_t *ret)
{
	struct counts *counts = &worker->counts;
	if (!depth)
		return locations_add(&counts->locations, frame_location(leaf), ret);
	TRY(vector_reserve(&counts->chain, 1 + depth));
	uint32_t *chain = counts->chain.items;
	// The leaf is numbered before the chain, as it is when workers' counts are merged.
	bool is_first = starts_chain(leaf, frames);
	if (!is_first)
		TRY(locations_add(&counts->locations, frame_location(leaf), chain));
	size_t shared;
	TRY(last_stack_replace(&worker->last_stack, frames, depth, &shared));
	TRY(locations_add_frames(&counts->locations, frames, depth - shared, chain + 1));
	for (size_t i = 0; i < depth - shared; i++)
		*last_stack_value(&worker->last_stack, i) = chain[1 + i];
	for (size_t i = depth - shared; i < depth; i++)
		chain[1 + i] = *last_stack_value(&worker->last_stack, i);
	chain[0] = is_first ? chain[1] : chain[0];
	return counts_add_chain(counts, 1 + depth, ret);
}

// Count a row that lacks only its code.
static struct pdata_error *count_stack(struct worker *worker, const struct frame *leaf,
				       const struct replayed_sample *sample, size_t depth,
				       struct counted_row *row, size_t *ret)
{
	struct counts *counts = &worker->counts;
	struct recent_row key = {sample->callers_id}, *recent = NULL;
	if (depth && key.callers_id && starts_chain(leaf, sample->frames)) {
		TRY(locations_add_frame(&counts->locations, leaf, &key.leaf));
		recent = &worker->recent_rows[hash_u64(key.callers_id << 32 | key.leaf) %
					      RECENT_ROWS];
	}
	bool is_recent = recent && recent->callers_id == key.callers_id && recent->leaf == key.leaf;
	struct counted_row *last = is_recent ? &counts->rows.items[recent->index] : NULL;
	if (last && last->context == row->context) {
		counted_row_add(last, row);
		*ret = recent->index;
		return NULL;
	}
	if (last)
		row->code = last->code;
	else
		TRY(add_code(worker, leaf, sample->frames, depth, &row->code));
	TRY(counts_add_row(counts, row, ret));
	if (recent)
		*recent = (struct recent_row){key.callers_id, key.leaf, *ret};
	return NULL;
}

static struct pdata_error *count_sample(void *context, unsigned index,
					const struct replayed_sample *sample, struct buffer *out)
{
	const struct profiler *profiler = context;
	const struct profile_options *options = &profiler->options;
	struct worker *worker = &profiler->workers[index];
	size_t depth = options->stacks ? sample->depth : 0, row_index;
	bool can_wait = !depth && !options->measured_count;
	if (!can_wait && worker->waiting_count)
		TRY(count_waiting(worker));
	if (unlikely(sample->event != worker->getters_event))
		TRY(choose_getters(profiler, worker, sample->event));
	if (options->key_count)
		TRY(read_keys(profiler, worker, sample));
	uint64_t time = sample->fields->time == UINT64_MAX ? 0 : sample->fields->time;
	worker->before_first = MIN(worker->before_first, time - 1);
	worker->last = MAX(worker->last, time);
	TRY(enter_context(worker, sample->event->index, sample->thread, slice_of(profiler, time)));

	struct counted_row *row = &worker->waiting[worker->waiting_count];
	row->samples = sample->count ?: 1;
	row->period = sample->period;
	row->context = worker->last_context_index;
	row->first_seen = sample->sequence;
	const struct frame *leaf = options->merge_code ? &nowhere : &sample->leaf;
	if (can_wait)
		return count_leaf(options, worker, leaf);
	if (options->merge_code && !depth && row->context < worker->counts.rows.count) {
		// Each context then has one row, and they came in the same order.
		counted_row_add(&worker->counts.rows.items[row->context], row);
		return measure(profiler, worker, row->context, sample);
	}
	TRY(count_stack(worker, leaf, sample, depth, row, &row_index));
	return options->measured_count ? measure(profiler, worker, row_index, sample) : NULL;
}

// The samples in objects that are not wanted become one row, in no object.
static struct pdata_error *keep_wanted(const struct profile_options *options, struct worker *worker,
				       struct leaves *leaves, struct counted_row *rows)
{
	struct counted_row unwanted = {0, 0, worker->last_context_index, 0,
				       leaves->sequence + leaves->count - 1};
	size_t count = 0;
	for (size_t i = 0; i < leaves->count; i++) {
		bool wanted;
		TRY(is_wanted(options, worker, leaves->frames[i].object, &wanted));
		unwanted.samples += !wanted;
		unwanted.period += wanted ? 0 : leaves->periods[i];
		if (!wanted)
			continue;
		rows[count] = (struct counted_row){1, leaves->periods[i], unwanted.context, 0,
						   leaves->sequence + count};
		leaves->frames[count++] = leaves->frames[i];
	}
	if (unwanted.samples) {
		rows[count] = unwanted;
		leaves->frames[count++] = nowhere;
	}
	leaves->count = count;
	return NULL;
}

static struct pdata_error *count_leaves(void *context, unsigned index, struct leaves *leaves)
{
	const struct profiler *profiler = context;
	const struct profile_options *options = &profiler->options;
	struct worker *worker = &profiler->workers[index];
	worker->before_first = MIN(worker->before_first, leaves->times.first - 1);
	worker->last = MAX(worker->last, leaves->times.last);
	TRY(enter_context(worker, leaves->event->index, leaves->thread, 0));
	if (worker->waiting_count)
		TRY(count_waiting(worker));
	struct counted_row rows[MOST_LEAVES];
	if (options->wants)
		TRY(keep_wanted(options, worker, leaves, rows));
	for (size_t i = 0; i < leaves->count && !options->wants; i++)
		rows[i] = (struct counted_row){1, leaves->periods[i], worker->last_context_index, 0,
					       leaves->sequence + i};
	return count_alone(worker, leaves->frames, rows, leaves->count);
}

struct pdata_error *profiler_create(struct replay *replay, const struct profile_options *options,
				    struct profiler **ret)
{
	AUTO(profiler_guard) struct profiler *profiler = calloc(1, sizeof(*profiler));
	if (!profiler)
		return error_no_memory();
	*profiler = (struct profiler){replay, *options};
	replay_time_range(replay, &profiler->times.first, &profiler->times.last);
	profiler->workers =
		aligned_alloc(CACHE_LINES, replay_workers(replay) * sizeof(struct worker));
	while (profiler->workers && profiler->worker_count < replay_workers(replay)) {
		struct worker *worker = &profiler->workers[profiler->worker_count++];
		*worker = (struct worker){.before_first = UINT64_MAX};
		counts_init(&worker->counts, &profiler->options);
		worker->counts.locations.demangles = true;
		size_t size = counts_context_size(&worker->counts) + CACHE_LINES;
		worker->context = calloc(1, size);
		worker->last_context = calloc(1, size);
		if (!worker->context || !worker->last_context)
			return error_no_memory();
		worker->last_context->event = UINT32_MAX;
	}
	if (!profiler->workers)
		return error_no_memory();
	*ret = HAND_OVER(profiler);
	return NULL;
}

void profiler_destroy(struct profiler *profiler)
{
	for (unsigned i = 0; i < profiler->worker_count; i++) {
		counts_deinit(&profiler->workers[i].counts);
		vector_deinit(&profiler->workers[i].last_stack.frames);
		vector_deinit(&profiler->workers[i].last_rows);
		vector_deinit(&profiler->workers[i].wanted);
		vector_deinit(&profiler->workers[i].getters);
		free(profiler->workers[i].context);
		free(profiler->workers[i].last_context);
	}
	free(profiler->workers);
	free(profiler);
}

struct visitor profiler_visitor(struct profiler *profiler)
{
	struct visitor visitor = {.stacks = profiler->options.stacks,
				  .heads_only = true,
				  .merges_branches = !profiler->options.slices &&
						     !profiler->options.measured_count,
				  .context = profiler,
				  .sample = count_sample};
	if (profiler->options.fields)
		field_set_prepare(profiler->options.fields, &visitor);
	return visitor;
}

static struct pdata_error *count_again(struct worker *worker, const struct profile *earlier,
				       const struct profile_row *from, struct counted_row *row)
{
	struct counts *counts = &worker->counts;
	struct cell *cells = (struct cell *)(worker->context + 1);
	for (size_t i = 0; i < counts->options->key_count; i++) {
		cells[i] = from->values[i];
		TRY(cell_keep(&cells[i], &counts->strings));
	}
	TRY(enter_context(worker, from->event, from->thread, from->slice));
	row->context = worker->last_context_index;

	const struct stack *stack = &earlier->stacks.items[from->stack];
	TRY(vector_reserve(&counts->chain, 1 + stack->depth));
	for (uint32_t i = 0; i < stack->depth; i++)
		TRY(locations_add(&counts->locations, earlier->locations.items[stack->locations[i]],
				  &counts->chain.items[1 + i]));
	row->code = counts->chain.items[0] = counts->chain.items[1];
	if (stack->depth > 1)
		TRY(counts_add_chain(counts, 1 + stack->depth, &row->code));
	return counts_add_row(counts, row, &(size_t){0});
}

struct pdata_error *profiler_add_decayed(struct profiler *profiler, const struct profile *earlier,
					 double kept, uint64_t round)
{
	// Carrying each fraction over to the next row keeps the total true.
	double carried = (double)(hash_u64(hash_u64(round + 1)) >> 11) / BIT(53);
	vector_for_each(from, &earlier->rows) {
		carried += kept * (double)from->samples;
		struct counted_row row = {.samples = (uint64_t)carried};
		carried -= (double)row.samples;
		row.period = row.samples == from->samples
				     ? from->period
				     : from->period / from->samples * row.samples;
		if (row.samples)
			TRY(count_again(profiler->workers, earlier, from, &row));
	}
	return NULL;
}

struct pdata_error *profiler_finish(struct profiler *profiler, struct profile *ret)
{
	struct counts *all[MOST_WORKERS];
	*ret = (struct profile){.replay = profiler->replay,
				.has_merged_functions = profiler->options.merge_functions};
	uint64_t before_first = UINT64_MAX;
	size_t count = 0;
	for (unsigned i = 0; i < profiler->worker_count; i++) {
		TRY(count_waiting(&profiler->workers[i]));
		if (!i || profiler->workers[i].counts.rows.count)
			all[count++] = &profiler->workers[i].counts;
		before_first = MIN(before_first, profiler->workers[i].before_first);
		ret->times.last = MAX(ret->times.last, profiler->workers[i].last);
	}
	ret->times.first = before_first + 1;
	if (profiler->options.fields)
		TRY(field_set_check(profiler->options.fields));
	return counts_merge(all, count, ret);
}

static struct pdata_error *ask_if_wanted(const void *context, const struct replayed_sample *sample)
{
	const struct profile_options *options = context;
	bool wanted;
	return options->wants(options->context, sample->leaf.object, &wanted);
}

struct pdata_error *profile_build(struct profile *profile, struct replay *replay,
				  const struct profile_options *options)
{
	*profile = (struct profile){.replay = replay};
	AUTO(profiler_guard) struct profiler *profiler = NULL;
	struct pdata_error *error = profiler_create(replay, options, &profiler);
	if (!profiler)
		return error;
	if (!options->merge_code)
		TRY(options->wants ? replay_preload(replay, ask_if_wanted, options)
				   : replay_preload_names(replay, options->stacks));
	struct visitor visitor = profiler_visitor(profiler);
	bool needs_only_leaves = !visitor.stacks && !options->slices && !options->merge_code &&
				 !options->key_count && !options->measured_count;
	TRY(needs_only_leaves ? replay_run_leaves(replay, &visitor, count_leaves)
			      : replay_run(replay, &visitor));
	return profiler_finish(profiler, profile);
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->locations);
	vector_deinit(&profile->stacks);
	vector_deinit(&profile->rows);
	statistics_deinit(&profile->statistics);
	for (size_t i = 0; i < ARRAY_SIZE(profile->arenas); i++)
		arena_deinit(&profile->arenas[i]);
}
