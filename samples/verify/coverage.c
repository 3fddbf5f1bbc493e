#include "samples/verify/coverage.h"

void coverage_deinit(struct coverage *coverage)
{
	vector_deinit(&coverage->objects);
}

static void counts_add(struct coverage_counts *sum, struct coverage_counts more)
{
	sum->samples += more.samples;
	sum->named += more.named;
	sum->annotated += more.annotated;
	sum->with_lines += more.with_lines;
}

static bool is_named(const struct symbol *symbol)
{
	return symbol && !symbol_is_unnamed(symbol);
}

static struct coverage_counts counts_at(const struct coverage *coverage,
					const struct location *location, uint64_t samples)
{
	struct coverage_counts counts = {samples};
	uint64_t address;
	if (!location->object || !location_address(location, &address))
		return counts;
	const struct symbol *symbol = object_symbol(location->object, address);
	const struct source_frame *frames;
	if (is_named(symbol))
		counts.named = samples;
	if (coverage->of_code && symbol &&
	    object_code(location->object, symbol->address, symbol->size).size)
		counts.annotated = samples;
	if (object_frames(location->object, address, &frames))
		counts.with_lines = samples;
	return counts;
}

static struct pdata_error *count_leaf(struct coverage *coverage, struct table *by_object,
				      const struct location *location, uint64_t samples)
{
	uintptr_t key = (uintptr_t)location->object;
	if (!table_find(by_object, key)) {
		TRY(table_set(by_object, key, coverage->objects.count));
		TRY(vector_append(&coverage->objects, (struct object_coverage){location->object}));
	}
	struct coverage_counts counts = counts_at(coverage, location, samples);
	counts_add(&coverage->objects.items[table_find(by_object, key)->value].counts, counts);
	counts_add(&coverage->counts, counts);
	return NULL;
}

const char *coverage_path(const struct object_coverage *part)
{
	return part->object ? part->object->path : "[unknown]";
}

static int compare_objects(const void *left, const void *right)
{
	const struct object_coverage *a = left, *b = right;
	return COMPARE(b->counts.samples, a->counts.samples)
		       ?: strcmp(coverage_path(a), coverage_path(b));
}

struct pdata_error *coverage_measure(struct coverage *coverage, const struct profile *profile,
				     bool of_code)
{
	coverage->of_code = of_code;
	AUTO_FREE struct {
		uint64_t samples, frames;
	} *uses = calloc(profile->locations.count + 1, sizeof(*uses));
	if (!uses)
		return error_no_memory();
	vector_for_each(row, &profile->rows) {
		const struct stack *stack = &profile->stacks.items[row->stack];
		uses[row->leaf].samples += row->samples;
		for (uint32_t i = 0; i < stack->depth; i++)
			uses[stack->locations[i]].frames += row->samples;
	}

	AUTO(table_deinit) struct table by_object = {0};
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = &profile->locations.items[i];
		if (uses[i].samples)
			TRY(count_leaf(coverage, &by_object, location, uses[i].samples));
		coverage->frames += uses[i].frames;
		if (is_named(location_symbol(location)))
			coverage->named_frames += uses[i].frames;
	}
	vector_sort(&coverage->objects, compare_objects);
	return objects_check(replay_objects(profile->replay));
}

double share_of(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;
	return part && part < whole ? MAX(MIN(percent, 99.9), 0.1) : percent;
}

struct coverage_gap coverage_gap(const struct coverage *coverage,
				 const struct object_coverage *part)
{
	const struct coverage_counts *counts = &part->counts;
	if (!part->object)
		return (struct coverage_gap){
			"names", counts->samples, {"nothing was mapped there"}};
	if (counts->named < counts->samples) {
		return (struct coverage_gap){"names", counts->samples - counts->named,
					     object_shortfall(part->object, NEED_NAMES)};
	}
	if (coverage->of_code && counts->annotated < counts->samples) {
		return (struct coverage_gap){"code", counts->samples - counts->annotated,
					     object_shortfall(part->object, NEED_CODE)};
	}
	return (struct coverage_gap){0};
}
