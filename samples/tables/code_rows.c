// The tables of code: annotated instructions, and BPF images with their bytes.
#include "samples/annotate/gaps.h"
#include "samples/annotate/lookup.h"
#include "samples/tables/inquiry.h"

static struct cell bound_cell(uint64_t time)
{
	return cell_number(time && time != UINT64_MAX ? CELL_TIME : CELL_ABSENT, time);
}

static struct cell copied_cell(const char *text)
{
	return text ? cell_fleeting(span_of_string(text)) : cell_string(NULL);
}

struct pdata_error *tabulate_images(struct inquiry *inquiry)
{
	static const struct column_heading headings[] = {
		{"name", ARROW_NAME},	     {"target", ARROW_NAME},
		{"address", ARROW_UNSIGNED}, {"size", ARROW_UNSIGNED},
		{"live_from", ARROW_SIGNED}, {"live_until", ARROW_SIGNED},
		{"code", ARROW_BYTES},	     {0},
	};
	TRY(inquiry_open_replay(inquiry));
	TRY(builder_add_columns(&inquiry->builder, headings));
	for (size_t i = 0; i < objects_count(replay_objects(inquiry->replay)); i++) {
		struct pdata_image image;
		if (!public_image(inquiry->replay, i, &image))
			continue;
		const struct cell cells[] = {
			cell_string(image.name),
			cell_string(image.target),
			cell_number(CELL_ADDRESS, image.address),
			cell_number(CELL_UNSIGNED, image.size),
			bound_cell(image.from),
			bound_cell(image.until),
			cell_bytes(image.code, image.size),
		};
		builder_put_row(&inquiry->builder, cells);
	}
	return NULL;
}

static const struct column_heading instruction_headings[] = {
	{"symbol", ARROW_NAME},	     {"dso", ARROW_NAME},
	{"live_from", ARROW_SIGNED}, {"address", ARROW_UNSIGNED},
	{"offset", ARROW_UNSIGNED},  {"bytes", ARROW_BYTES},
	{"text", ARROW_NAME},	     {"target", ARROW_NAME},
	{"file", ARROW_NAME},	     {"line", ARROW_SIGNED},
	{"source", ARROW_NAME},	     {"samples", ARROW_UNSIGNED},
	{"period", ARROW_UNSIGNED},  {0},
};

static void put_instruction(struct builder *builder, const struct annotation *annotation,
			    const struct instruction *instruction)
{
	const struct source_frame *line = instruction_line(instruction);
	struct tally sum = annotation_sum(annotation, instruction->tallies);
	const struct cell cells[] = {
		copied_cell(annotation->name),
		copied_cell(annotation->object->name),
		bound_cell(annotation->object->identity.from),
		cell_number(CELL_ADDRESS, annotation->symbol->address + instruction->offset),
		cell_number(CELL_UNSIGNED, instruction->offset),
		cell_fleeting(instruction->bytes),
		copied_cell(instruction->text),
		copied_cell(instruction->target),
		copied_cell(line ? line->file : NULL),
		line ? cell_number(CELL_SIGNED, line->line) : cell_string(NULL),
		copied_cell(instruction->source),
		cell_number(CELL_UNSIGNED, sum.samples),
		cell_number(CELL_UNSIGNED, sum.period),
	};
	builder_put_row(builder, cells);
}

struct instruction_rows {
	struct profile profile;
	struct functions sampled;
	struct matches matches;
	struct gaps gaps;
};

static void instruction_rows_deinit(struct instruction_rows *rows)
{
	gaps_deinit(&rows->gaps);
	vector_deinit(&rows->matches.all);
	functions_deinit(&rows->sampled);
	profile_deinit(&rows->profile);
}

static struct pdata_error *put_function(struct inquiry *inquiry, struct instruction_rows *rows,
					const struct function *function)
{
	AUTO(annotation_deinit) struct annotation annotation = {0};
	struct annotation_options options = {0};
	inquiry_poll(inquiry);
	TRY(inquiry_check(inquiry));
	TRY(annotation_build(&annotation, inquiry->replay, function, &options));
	vector_for_each(instruction, &annotation.instructions)
		put_instruction(&inquiry->builder, &annotation, instruction);
	TRY(gaps_add(&rows->gaps, "code for", annotation.object->name, annotation.no_code));
	return gaps_note(&rows->gaps, &annotation, &options);
}

struct pdata_error *tabulate_instructions(struct inquiry *inquiry)
{
	AUTO(instruction_rows_deinit) struct instruction_rows rows = {0};
	const struct wanted wanted = {inquiry->query->symbol};
	TRY(inquiry_open_replay(inquiry));
	struct replay *replay = inquiry->replay;
	TRY(builder_add_columns(&inquiry->builder, instruction_headings));
	TRY(wanted_profile(&wanted, replay, &rows.profile));
	TRY(functions_gather(&rows.sampled, &rows.profile, NULL));
	if (wanted.name)
		TRY(wanted_find(&wanted, replay, &rows.sampled, &rows.matches));
	else
		vector_for_each(function, &rows.sampled.all)
			TRY(vector_append(&rows.matches.all, *function));
	if (wanted.name && !rows.matches.all.count)
		return wanted_not_found(&wanted, replay, &rows.sampled);

	vector_for_each(function, &rows.matches.all)
		TRY(put_function(inquiry, &rows, function));
	vector_for_each(message, &rows.gaps.messages.keys)
		buffer_put(&inquiry->notes, message->data, message->size + 1);
	if (!wanted.name)
		return caveats_add_profile(&inquiry->caveats, &rows.profile);
	uint64_t samples = 0;
	vector_for_each(total, &rows.sampled.totals)
		samples += total->samples;
	return caveats_add_replay(&inquiry->caveats, replay, samples);
}
