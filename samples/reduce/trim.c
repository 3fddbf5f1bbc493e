#include "samples/reduce/trim.h"

#include "format/sections/redaction.h"
#include "samples/annotate/annotation.h"
#include "samples/annotate/reference.h"
#include "samples/embed/embed.h"
#include "samples/reduce/trim_bpf.h"

struct ranked_function {
	struct object *object;
	const struct symbol *symbol;
	double self, children; // Its shares of each event's period, added up.
	uint64_t code_size;    // 0 unless it was sampled and the draft has its code.
	uint32_t rank;	       // In the order of first appearance, which settles ties.
	bool is_hot;
};

struct trimmer {
	struct draft *from;
	struct profile profile;
	VECTOR(struct ranked_function) functions; // The hottest first.
	struct table indexes;			  // By symbol, plus 1.
	double least_hot_share;			  // 0 while no function is cold.
};

void trimmer_destroy(struct trimmer *trimmer)
{
	if (!trimmer)
		return;
	profile_deinit(&trimmer->profile);
	vector_deinit(&trimmer->functions);
	table_deinit(&trimmer->indexes);
	free(trimmer);
}

// The index of each location's function, plus 1; or 0.
static struct pdata_error *list_functions(struct trimmer *trimmer, index_vector *ret)
{
	vector_for_each(location, &trimmer->profile.locations) {
		const struct symbol *symbol = location_symbol(location);
		struct table_slot *slot = table_insert(&trimmer->indexes, (uintptr_t)symbol);
		if (!slot)
			return error_no_memory();
		if (symbol && !slot->value) {
			TRY(vector_append(
				&trimmer->functions,
				(struct ranked_function){location->object, symbol,
							 .rank = trimmer->functions.count}));
			slot->value = trimmer->functions.count;
		}
		TRY(vector_append(ret, slot->value));
	}
	return NULL;
}

static struct pdata_error *weigh_functions(struct trimmer *trimmer)
{
	const struct profile *profile = &trimmer->profile;
	AUTO(vector_deinit) index_vector functions = {0};
	AUTO(vector_deinit) VECTOR(double) periods = {0};
	TRY(list_functions(trimmer, &functions));
	if (!functions.items || !trimmer->functions.items)
		return NULL;
	TRY(vector_resize(&periods, trimmer->from->recording->events.count));
	vector_for_each(row, &profile->rows)
		periods.items[row->event] += (double)row->period;
	vector_for_each(row, &profile->rows) {
		double share = (double)MAX(row->period, 1) / MAX(periods.items[row->event], 1);
		const struct stack *stack = &profile->stacks.items[row->stack];
		for (uint32_t i = 0; i < stack->depth; i++) {
			uint32_t index = functions.items[stack->locations[i]];
			if (!index)
				continue;
			trimmer->functions.items[index - 1].children += share;
			trimmer->functions.items[index - 1].self += i ? 0 : share;
		}
	}
	return NULL;
}

static int compare_functions(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;
	return COMPARE(b->self, a->self) ?: COMPARE(a->rank, b->rank);
}

struct pdata_error *trimmer_create(struct draft *from, struct trimmer **ret)
{
	AUTO(trimmer_guard) struct trimmer *trimmer = calloc(1, sizeof(*trimmer));
	if (!trimmer)
		return error_no_memory();
	trimmer->from = from;
	TRY(profile_build(&trimmer->profile, from->replay,
			  &(struct profile_options){.stacks = true, .merge_threads = true}));
	TRY(weigh_functions(trimmer));
	vector_sort(&trimmer->functions, compare_functions);
	vector_for_each(function, &trimmer->functions) {
		TRY(table_set(&trimmer->indexes, (uintptr_t)function->symbol,
			      function - trimmer->functions.items + 1));
		if (function->self > 0 && function->symbol->size <= LIMIT_FUNCTION_SIZE)
			function->code_size =
				function_code(from->replay, function->object, function->symbol)
					.bytes.size;
	}
	*ret = HAND_OVER(trimmer);
	return NULL;
}

uint64_t trimmer_code_size(const struct trimmer *trimmer, double share)
{
	uint64_t size = 0;
	vector_for_each(function, &trimmer->functions)
		size += function->self >= share ? function->code_size : 0;
	return size;
}

static void choose_hot(struct trimmer *trimmer, uint64_t room, struct reduction_section *reduction)
{
	uint32_t sampled = 0, hot = 0;
	double least_share = 0;
	bool has_named = false;
	vector_for_each(function, &trimmer->functions) {
		// Up to the hottest that has a name, which is the one that a reader looks for.
		bool is_named = !symbol_is_unnamed(function->symbol);
		bool is_hottest = !hot || (is_named && !has_named);
		function->is_hot =
			function->code_size && (function->code_size <= room || is_hottest);
		sampled += function->code_size != 0;
		if (!function->is_hot)
			continue;
		least_share = ++hot == sampled ? function->self : least_share;
		room -= MIN(room, function->code_size);
		has_named |= is_named;
	}
	trimmer->least_hot_share = hot < sampled ? least_share : 0;
	reduction->lost |= hot < sampled ? REDUCED_CODE : 0;
	reduction->functions = MAX(reduction->functions, sampled);
	reduction->functions_with_code = hot;
}

// Callers keep their lines, and so their inlined calls, if they have as much as a hot function.
static bool is_worth(const void *context, const struct symbol *symbol, enum object_need need)
{
	const struct trimmer *trimmer = context;
	const struct table_slot *slot = table_find(&trimmer->indexes, (uintptr_t)symbol);
	if (!slot || !slot->value)
		return !(trimmer->least_hot_share > 0);
	const struct ranked_function *function = &trimmer->functions.items[slot->value - 1];
	if (need == NEED_LINES)
		return function->is_hot || function->children >= trimmer->least_hot_share;
	// One that was sampled but has no code keeps the reason for that.
	return function->is_hot || (function->self > 0 && !function->code_size) ||
	       !(trimmer->least_hot_share > 0);
}

static struct pdata_error *trim_generated_code(const struct trimmer *trimmer,
					       struct recording *output)
{
	AUTO(table_deinit) struct table starts = {0};
	vector_for_each(function, &trimmer->functions) {
		if (!object_is_kernel_generated(function->object))
			continue;
		struct table_slot *slot = table_insert(&starts, function->object->identity.start);
		if (!slot)
			return error_no_memory();
		slot->value |= is_worth(trimmer, function->symbol, NEED_LINES);
	}
	return trim_bpf(output, &starts);
}

struct pdata_error *trimmer_write(struct trimmer *trimmer, uint64_t code_size,
				  struct rewrite_options options, struct draft *ret)
{
	struct draft *from = trimmer->from;
	struct reduction_section reduction = reduction_of(from->recording);
	choose_hot(trimmer, code_size, &reduction);

	AUTO(embedding_deinit) struct embedding embedding = {0};
	struct embed_options wanted = {
		.with_source = true,
		.with_bpf = redaction_removed(from->recording),
		.is_worth = is_worth,
		.context = trimmer,
	};
	TRY(embedding_gather(&embedding, &trimmer->profile, &wanted));
	AUTO(recording_deinit) struct recording output = {0};
	TRY(recording_copy(&output, from->recording));
	TRY(embedding_store(&embedding, &output));
	TRY(trim_generated_code(trimmer, &output));
	TRY(recording_set_reduction(&output, reduction));
	return draft_write(ret, from->reader, &output, &options);
}
