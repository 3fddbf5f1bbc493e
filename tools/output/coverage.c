#include "tools/output/coverage.h"

#include <inttypes.h>

#include "format/text/text.h"

enum {
	GAPS_SHOWN = 8,
};

static void print_share(struct buffer *out, uint64_t part, uint64_t whole, const char *what)
{
	buffer_printf(out, "  %5.1f%%  %s\n", share_of(part, whole), what);
}

static int compare_gaps(const void *left, const void *right)
{
	const struct coverage_gap *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: COMPARE(a->part, b->part);
}

static void print_gap(const struct coverage *coverage, const struct coverage_gap *gap,
		      struct buffer *out)
{
	buffer_printf(out, "  %5.1f%%  no %s for ",
		      share_of(gap->samples, coverage->counts.samples), gap->what);
	text_safe_string(out, coverage_path(gap->part));
	buffer_put_string(out, ": ");
	text_safe_string(out, gap->why.cause);
	buffer_put_byte(out, '\n');
}

void coverage_print_gaps(const struct coverage *coverage, struct buffer *out)
{
	AUTO(vector_deinit) VECTOR(struct coverage_gap) gaps = {0};
	vector_for_each(part, &coverage->objects) {
		struct coverage_gap gap = coverage_gap(coverage, part);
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
		struct coverage_gap gap = coverage_gap(coverage, part);
		if (gap.samples) {
			json_string(json, "cause", gap.why.cause);
			json_string(json, "remedy", gap.why.remedy);
		}
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}
