#include "tools/verify/coverage.h"

#include <inttypes.h>

#include "format/text/text.h"

enum {
	GAPS_SHOWN = 8,
};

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

static const char *path_of(const struct object_coverage *part)
{
	return part->object ? part->object->path : "[unknown]";
}

static int compare_objects(const void *left, const void *right)
{
	const struct object_coverage *a = left, *b = right;
	return COMPARE(b->counts.samples, a->counts.samples) ?: strcmp(path_of(a), path_of(b));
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

static void print_share(struct buffer *out, uint64_t part, uint64_t whole, const char *what)
{
	buffer_printf(out, "  %5.1f%%  %s\n", share_of(part, whole), what);
}

// What an object lacks for some of its samples.
struct gap {
	const char *what;
	uint64_t samples;
	struct shortfall why;
	const struct object_coverage *part;
};

static struct gap gap_of(const struct coverage *coverage, const struct object_coverage *part)
{
	const struct coverage_counts *counts = &part->counts;
	if (!part->object)
		return (struct gap){"names", counts->samples, {"nothing was mapped there"}};
	if (counts->named < counts->samples) {
		return (struct gap){"names", counts->samples - counts->named,
				    object_shortfall(part->object, NEED_NAMES)};
	}
	if (coverage->of_code && counts->annotated < counts->samples) {
		return (struct gap){"code", counts->samples - counts->annotated,
				    object_shortfall(part->object, NEED_CODE)};
	}
	return (struct gap){0};
}

static int compare_gaps(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: COMPARE(a->part, b->part);
}

static void print_gap(const struct coverage *coverage, const struct gap *gap, struct buffer *out)
{
	buffer_printf(out, "  %5.1f%%  no %s for ",
		      share_of(gap->samples, coverage->counts.samples), gap->what);
	text_safe_string(out, path_of(gap->part));
	buffer_put_string(out, ": ");
	text_safe_string(out, gap->why.cause);
	buffer_put_byte(out, '\n');
}

void coverage_print_gaps(const struct coverage *coverage, struct buffer *out)
{
	AUTO(vector_deinit) VECTOR(struct gap) gaps = {0};
	vector_for_each(part, &coverage->objects) {
		struct gap gap = gap_of(coverage, part);
		gap.part = part;
		AUTO(error_guard)
		struct pdata_error *error = gap.samples ? vector_append(&gaps, gap) : NULL;
		out->failed |= error != NULL;
	}
	vector_sort(&gaps, compare_gaps);

	buffer_put_string(out, gaps.count ? "Not covered:\n" : "");
	for (size_t i = 0; i < MIN(gaps.count, GAPS_SHOWN); i++)
		print_gap(coverage, &gaps.items[i], out);
	if (gaps.count > GAPS_SHOWN)
		buffer_printf(out, "  and %zu more objects\n", gaps.count - GAPS_SHOWN);
}

void coverage_print(const struct coverage *coverage, struct buffer *out)
{
	const struct coverage_counts *counts = &coverage->counts;
	if (!counts->samples) {
		buffer_put_string(out, "Coverage: there are no samples\n");
		return;
	}
	buffer_printf(out, "Coverage of the %" PRIu64 " samples, from the file alone:\n",
		      counts->samples);
	print_share(out, counts->named, counts->samples, "are in a named function");
	if (coverage->of_code)
		print_share(out, counts->annotated, counts->samples, "can be annotated");
	print_share(out, counts->with_lines, counts->samples, "have a source line");
	if (coverage->frames > counts->samples)
		print_share(out, coverage->named_frames, coverage->frames,
			    "of the frames on their stacks are named");
}

static void print_counts_json(const struct coverage_counts *counts, struct json *json)
{
	json_unsigned(json, "samples", counts->samples);
	json_unsigned(json, "named", counts->named);
	json_unsigned(json, "annotated", counts->annotated);
	json_unsigned(json, "with_lines", counts->with_lines);
}

void coverage_print_json(const struct coverage *coverage, struct json *json)
{
	json_open_object(json, "coverage");
	print_counts_json(&coverage->counts, json);
	json_unsigned(json, "frames", coverage->frames);
	json_unsigned(json, "named_frames", coverage->named_frames);
	json_open_array(json, "objects");
	vector_for_each(part, &coverage->objects) {
		json_open_object(json, NULL);
		json_string(json, "path", part->object ? part->object->path : NULL);
		print_counts_json(&part->counts, json);
		struct gap gap = gap_of(coverage, part);
		if (gap.samples) {
			json_string(json, "cause", gap.why.cause);
			json_string(json, "remedy", gap.why.remedy);
		}
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}
