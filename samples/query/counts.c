// The workers' rows are merged in the order in which they were first seen.
#include "samples/query/counts.h"

void counts_init(struct counts *counts, const struct profile_options *options)
{
	*counts = (struct counts){options, .locations.merge_functions = options->merge_functions};
}

void counts_deinit(struct counts *counts)
{
	locations_deinit(&counts->locations);
	interner_deinit(&counts->contexts);
	interner_deinit(&counts->chains);
	interner_deinit(&counts->strings);
	table_deinit(&counts->row_indexes);
	vector_deinit(&counts->rows);
	statistics_deinit(&counts->statistics);
	vector_deinit(&counts->threads);
	table_deinit(&counts->thread_indexes);
	interner_deinit(&counts->thread_names);
	arena_deinit(&counts->thread_arena);
	vector_deinit(&counts->chain);
	*counts = (struct counts){0};
}

struct pdata_error *counts_add_new_thread(struct counts *counts, const struct thread *thread,
					  uint32_t *ret)
{
	*ret = counts->threads.count;
	if (counts->options->merge_threads)
		*ret = 0;
	else if (counts->options->merge_namesakes)
		TRY(interner_add(&counts->thread_names, span_of_string(thread->comm), ret));
	if (*ret == counts->threads.count) {
		struct thread *copy =
			arena_copy(&counts->thread_arena, span_of(thread, sizeof(*thread)));
		if (copy)
			copy->comm =
				arena_copy(&counts->thread_arena, span_of_string(thread->comm));
		if (!copy || !copy->comm)
			return error_no_memory();
		TRY(vector_append(&counts->threads, copy));
	}
	return table_set(&counts->thread_indexes, thread->index, *ret);
}

// One worker's counts, and the sum's index for each of its things, plus 1; or 0 if it has none yet.
struct source {
	struct counts *counts;
	index_vector contexts, locations, chains;
	size_t next_row;
};

struct merger {
	struct counts sum;
	VECTOR(struct source) sources;
	struct buffer context;
};

static void drop_sources(struct merger *merger)
{
	vector_for_each(source, &merger->sources) {
		counts_deinit(source->counts);
		vector_deinit(&source->contexts);
		vector_deinit(&source->locations);
		vector_deinit(&source->chains);
	}
	vector_deinit(&merger->sources);
}

static void merger_deinit(struct merger *merger)
{
	drop_sources(merger);
	counts_deinit(&merger->sum);
	buffer_deinit(&merger->context);
}

static struct pdata_error *merge_context(struct merger *merger, struct source *source,
					 uint32_t *index)
{
	uint32_t *known = &source->contexts.items[*index];
	if (!*known) {
		struct counts *sum = &merger->sum;
		merger->context.size = 0;
		buffer_put_span(&merger->context, source->counts->contexts.keys.items[*index]);
		TRY(buffer_check(&merger->context));
		struct row_context *context = (struct row_context *)merger->context.data;
		TRY(counts_add_thread(sum, source->counts->threads.items[context->thread],
				      &context->thread));
		for (size_t i = 0; i < sum->options->key_count; i++)
			TRY(cell_keep((struct cell *)(context + 1) + i, &sum->strings));
		TRY(interner_add(&sum->contexts, buffer_span(&merger->context), known));
		++*known;
	}
	*index = *known - 1;
	return NULL;
}

static inline struct pdata_error *merge_location(struct counts *sum, struct source *source,
						 uint32_t index, uint32_t *ret)
{
	uint32_t *known = &source->locations.items[index];
	if (unlikely(!*known)) {
		TRY(locations_add(&sum->locations, source->counts->locations.list.items[index],
				  known));
		++*known;
	}
	*ret = *known - 1;
	return NULL;
}

static struct pdata_error *merge_chain(struct counts *sum, struct source *source, uint32_t index,
				       uint32_t *ret)
{
	uint32_t *known = &source->chains.items[index]; // A code with a chain is never 0.
	if (!*known) {
		const uint32_t *locations = interner_key(&source->counts->chains, index);
		size_t length = source->counts->chains.keys.items[index].size / sizeof(*locations);
		TRY(vector_reserve(&sum->chain, length));
		for (size_t i = 0; i < length; i++)
			TRY(merge_location(sum, source, locations[i], &sum->chain.items[i]));
		TRY(counts_add_chain(sum, length, known));
	}
	*ret = *known;
	return NULL;
}

static struct pdata_error *merge_row(struct merger *merger, struct source *source)
{
	struct counts *sum = &merger->sum;
	size_t from = source->next_row++, to, width = sum->options->measured_count;
	struct counted_row row = source->counts->rows.items[from];
	TRY(merge_context(merger, source, &row.context));
	TRY(row.code & HAS_CHAIN ? merge_chain(sum, source, row.code & ~HAS_CHAIN, &row.code)
				 : merge_location(sum, source, row.code, &row.code));
	TRY(counts_add_row(sum, &row, &to));
	struct statistic *statistics = NULL;
	if (width)
		TRY(counts_statistics(sum, to, &statistics));
	for (size_t i = 0; i < width; i++)
		TRY(statistic_merge(&statistics[i],
				    &source->counts->statistics.items[from * width + i]));
	return NULL;
}

// The source whose next row was seen first; NULL when none has any left.
static struct source *earliest_source(const struct merger *merger)
{
	struct source *earliest = NULL;
	uint64_t first_seen = 0;
	vector_for_each(source, &merger->sources) {
		if (source->next_row == source->counts->rows.count)
			continue;
		uint64_t seen = source->counts->rows.items[source->next_row].first_seen;
		if (!earliest || seen < first_seen) {
			earliest = source;
			first_seen = seen;
		}
	}
	return earliest;
}

static struct pdata_error *add_source(struct merger *merger, struct counts *counts)
{
	table_deinit(&counts->locations.by_word);
	table_deinit(&counts->locations.by_function);
	table_deinit(&counts->row_indexes);
	TRY(vector_append(&merger->sources, (struct source){counts}));
	struct source *source = vector_last(&merger->sources);
	TRY(vector_resize(&source->contexts, counts->contexts.keys.count));
	TRY(vector_resize(&source->locations, counts->locations.list.count));
	return vector_resize(&source->chains, counts->chains.keys.count);
}

// The list has the leaf and then the chain, and is the profile's to change.
static struct stack stack_of_chain(const struct profile *profile, struct span chain)
{
	uint32_t *list = (uint32_t *)chain.data, length = chain.size / sizeof(*list);
	if (length == 1 ||
	    (list[0] != list[1] && !location_stands_for(&profile->locations.items[list[0]],
							&profile->locations.items[list[1]])))
		return (struct stack){list, length};
	list[1] = list[0];
	return (struct stack){list + 1, length - 1};
}

// A location that is a sample's only frame becomes a stack too. `known` has its index, plus 1.
static struct pdata_error *add_lone_stack(struct profile *profile, uint32_t location,
					  uint32_t *known)
{
	if (*known)
		return NULL;
	const uint32_t *leaf =
		arena_copy(&profile->arenas[0], span_of(&location, sizeof(location)));
	if (!leaf)
		return error_no_memory();
	*known = profile->stacks.count + 1;
	return vector_append(&profile->stacks, (struct stack){leaf, 1});
}

static struct pdata_error *take_rows(struct profile *profile, const struct counts *sum)
{
	AUTO(vector_deinit) index_vector lone_stacks = {0};
	TRY(vector_resize(&lone_stacks, profile->locations.count));
	TRY(vector_reserve(&profile->rows, sum->rows.count));
	vector_for_each(from, &sum->rows) {
		uint32_t stack = from->code & ~HAS_CHAIN, leaf = stack;
		if (from->code & HAS_CHAIN) {
			leaf = profile->stacks.items[stack].locations[0];
		} else {
			TRY(add_lone_stack(profile, leaf, &lone_stacks.items[leaf]));
			stack = lone_stacks.items[leaf] - 1;
		}
		const struct row_context *context = interner_key(&sum->contexts, from->context);
		TRY(vector_append(&profile->rows,
				  (struct profile_row){context->event, context->slice, leaf, stack,
						       sum->threads.items[context->thread],
						       (const struct cell *)(context + 1),
						       from->samples, from->period}));
	}
	return NULL;
}

static struct pdata_error *take_sum(struct profile *profile, struct counts *sum)
{
	struct arena *arenas[] = {&sum->chains.arena, &sum->contexts.arena, &sum->strings.arena,
				  &sum->thread_arena};
	for (size_t i = 0; i < ARRAY_SIZE(arenas); i++) {
		profile->arenas[i] = *arenas[i];
		*arenas[i] = (struct arena){0};
	}
	table_deinit(&sum->row_indexes);
	table_deinit(&sum->locations.by_word);
	table_deinit(&sum->locations.by_function);
	vector_move(&profile->locations, &sum->locations.list);
	vector_move(&profile->statistics, &sum->statistics);
	TRY(vector_reserve(&profile->stacks, sum->chains.keys.count));
	vector_for_each(chain, &sum->chains.keys)
		TRY(vector_append(&profile->stacks, stack_of_chain(profile, *chain)));
	return take_rows(profile, sum);
}

struct pdata_error *counts_merge(struct counts *const *workers, size_t count,
				 struct profile *profile)
{
	if (count == 1)
		return take_sum(profile, workers[0]);
	AUTO(merger_deinit) struct merger merger = {0};
	counts_init(&merger.sum, workers[0]->options);
	for (size_t i = 0; i < count; i++)
		TRY(add_source(&merger, workers[i]));
	for (struct source *source; (source = earliest_source(&merger));)
		TRY(merge_row(&merger, source));
	drop_sources(&merger);
	return take_sum(profile, &merger.sum);
}
