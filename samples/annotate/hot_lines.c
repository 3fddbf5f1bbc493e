#include "samples/annotate/hot_lines.h"

#include <inttypes.h>

#include "format/base/interner.h"

void hot_lines_deinit(struct hot_lines *lines)
{
	vector_deinit(&lines->all);
	arena_deinit(&lines->arena);
}

static int compare_lines(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;
	return COMPARE(b->share, a->share) ?: COMPARE(a->first->offset, b->first->offset);
}

struct pdata_error *hot_lines_gather(struct hot_lines *lines, const struct annotation *annotation)
{
	AUTO(interner_deinit) struct interner keys = {0};
	AUTO(buffer_deinit) struct buffer key = {0};
	vector_for_each(instruction, &annotation->instructions) {
		if (!annotation_sum(annotation, instruction->tallies).samples)
			continue;
		const struct source_frame *line = instruction_line(instruction);
		key.size = 0;
		if (line)
			buffer_printf(&key, "%s:%" PRIu32, line->file, line->line);
		uint32_t id;
		TRY(interner_add(&keys, buffer_span(&key), &id));
		if (id == lines->all.count) {
			struct tally *tallies = arena_array(&lines->arena, annotation->event_count,
							    sizeof(*tallies));
			if (!tallies)
				return error_no_memory();
			TRY(vector_append(&lines->all, (struct hot_line){instruction, tallies}));
		}
		for (size_t event = 0; event < annotation->event_count; event++)
			tally_add(&lines->all.items[id].tallies[event],
				  instruction->tallies[event]);
	}
	vector_for_each(line, &lines->all)
		line->share = annotation_share(annotation, line->tallies);
	vector_sort(&lines->all, compare_lines);
	return buffer_check(&key);
}
