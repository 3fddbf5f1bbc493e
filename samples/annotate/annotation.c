#include "samples/annotate/annotation.h"

#include <inttypes.h>

#include "samples/annotate/reference.h"
#include "samples/annotate/translation.h"

struct builder {
	struct annotation *annotation;
	struct replay *replay;
	const struct annotation_options *options;
	struct disassembler *disassembler;
	struct buffer text;
	struct tally *no_samples;      // Shared by the instructions that have none.
	VECTOR(uint64_t) destinations; // By instruction: the offset that it jumps to, if any.
};

static void builder_deinit(struct builder *builder)
{
	disassembler_guard(&builder->disassembler);
	buffer_deinit(&builder->text);
	vector_deinit(&builder->destinations);
}

void annotation_deinit(struct annotation *annotation)
{
	vector_deinit(&annotation->instructions);
	function_runs_deinit(&annotation->runs);
	vector_deinit(&annotation->bytecode);
	arena_deinit(&annotation->arena);
}

struct tally annotation_sum(const struct annotation *annotation, const struct tally *tallies)
{
	struct tally sum = {0};
	for (size_t event = 0; event < annotation->event_count; event++)
		tally_add(&sum, tallies[event]);
	return sum;
}

double annotation_share(const struct annotation *annotation, const struct tally *tallies)
{
	double share = 0;
	for (size_t event = 0; event < annotation->event_count; event++)
		share = MAX(share, tally_share(tallies[event], annotation->tallies[event]));
	return share;
}

struct instruction *annotation_find(const struct annotation *annotation, uint64_t offset)
{
	size_t rank = vector_rank(&annotation->instructions, offset, offset);
	return &annotation->instructions.items[rank - 1];
}

static struct tally *new_tallies(struct annotation *annotation)
{
	return arena_array(&annotation->arena, annotation->event_count + 1, sizeof(struct tally));
}

static struct pdata_error *name_target(struct builder *builder, const struct flow *flow,
				       struct instruction *instruction)
{
	struct annotation *annotation = builder->annotation;
	struct reference to = reference_resolve(builder->replay, annotation->object, flow);
	if (to.nameless && flow->kind == FLOW_CALL)
		annotation->nameless = to.nameless;
	if (to.data_name)
		instruction->target = object_display_name(to.object, to.data_name);
	if (!to.symbol)
		return NULL;

	instruction->target = symbol_display_name(to.object, to.symbol);
	if (to.address != to.symbol->address)
		instruction->target =
			arena_printf(&annotation->arena, "%s+0x%" PRIx64, instruction->target,
				     to.address - to.symbol->address);
	return instruction->target ? NULL : error_no_memory();
}

static void find_source(struct object *object, uint64_t address, struct instruction *instruction)
{
	instruction->depth = object_frames(object, address, &instruction->frames);
	const struct source_frame *line = instruction_line(instruction);
	if (line)
		instruction->source = object_source_text(object, line->file, line->line);
}

static struct pdata_error *add_instruction(struct builder *builder, const struct flow *flow)
{
	struct annotation *annotation = builder->annotation;
	struct instruction instruction = {
		.offset = flow->address - annotation->symbol->address,
		.bytes = flow->bytes,
		.kind = flow->kind,
		.is_direct = flow_is_direct(flow),
		.tallies = builder->no_samples,
	};
	const char *masked_name = NULL;
	instruction.masked =
		object_masked(annotation->object, flow->address, flow->bytes.size, &masked_name);
	if (instruction.masked) {
		instruction.undecoded =
			!disassemble_masked(builder->disassembler, flow, &builder->text);
		if (masked_name)
			instruction.target = object_display_name(annotation->object, masked_name);
	} else {
		instruction.undecoded = !disassemble(builder->disassembler, flow, &builder->text);
		TRY(name_target(builder, flow, &instruction));
	}
	instruction.text = arena_copy(&annotation->arena, buffer_span(&builder->text));
	if (!instruction.text)
		return error_no_memory();
	if (!builder->options->no_source)
		find_source(annotation->object, flow->address, &instruction);

	bool jumps = instruction.is_direct && !instruction.masked && flow->kind != FLOW_CALL;
	TRY(vector_append(&builder->destinations,
			  jumps ? flow->target - annotation->symbol->address : UINT64_MAX));
	return vector_append(&annotation->instructions, instruction);
}

static void link_jumps(struct builder *builder)
{
	struct annotation *annotation = builder->annotation;
	for (size_t i = 0; i < builder->destinations.count; i++) {
		uint64_t offset = builder->destinations.items[i];
		struct instruction *destination = annotation_find(annotation, offset);
		if (destination->offset == offset) {
			annotation->instructions.items[i].jumps_to = destination;
			destination->is_label = true;
		}
	}
}

static struct pdata_error *add_instructions(struct builder *builder)
{
	struct annotation *annotation = builder->annotation;
	if (annotation->symbol->size > LIMIT_FUNCTION_SIZE) {
		annotation->no_code.cause = "it is larger than the 16 MiB that pdata disassembles";
		return NULL;
	}
	struct flow_walk walk = {
		.code = function_code(builder->replay, annotation->object, annotation->symbol)};
	if (!walk.code.bytes.size) {
		annotation->no_code = object_shortfall(annotation->object, NEED_CODE);
		if (!annotation->no_code.cause)
			annotation->no_code.cause = "its bytes are not in the recording";
		return NULL;
	}
	TRY(disassembler_create(&walk.code, builder->options->syntax, &builder->disassembler));
	annotation->lacks = disassembler_lacks(builder->disassembler);
	for (struct flow flow; flow_next(&walk, &flow);)
		TRY(add_instruction(builder, &flow));
	link_jumps(builder);
	return buffer_check(&builder->text);
}

static struct pdata_error *add_runs(struct builder *builder)
{
	struct annotation *annotation = builder->annotation;
	const struct branch_counts *counts = builder->options->branches;
	const struct symbol *symbol = annotation->symbol;
	if (!counts || !annotation->instructions.count ||
	    !branch_counts_from(counts, annotation->object, symbol->address, symbol->size).count)
		return NULL;
	struct code code = function_code(builder->replay, annotation->object, symbol);
	TRY(function_runs_build(&annotation->runs, counts, annotation->object, symbol, &code));
	vector_for_each(instruction, &annotation->instructions)
		instruction->runs = function_runs_at(&annotation->runs, instruction->offset);
	return NULL;
}

static struct pdata_error *count_hit(struct builder *builder, const struct hit *hit)
{
	struct annotation *annotation = builder->annotation;
	tally_add(&annotation->tallies[hit->event], hit->tally);
	if (!annotation->instructions.count)
		return NULL;

	uint64_t offset = hit->address - annotation->symbol->address;
	struct instruction *instruction = annotation_find(annotation, offset);
	if (instruction->offset != offset)
		annotation->misaligned += hit->tally.samples;
	if (instruction->tallies == builder->no_samples &&
	    !(instruction->tallies = new_tallies(annotation)))
		return error_no_memory();
	tally_add(&instruction->tallies[hit->event], hit->tally);
	return NULL;
}

struct pdata_error *annotation_build(struct annotation *annotation, struct replay *replay,
				     const struct function *function,
				     const struct annotation_options *options)
{
	*annotation = (struct annotation){
		.object = function->object,
		.symbol = function->symbol,
		.name = symbol_display_name(function->object, function->symbol),
		.arch = object_arch(function->object),
		.version = function_version(replay, function->object),
		.recording = replay_recording(replay),
		.event_count = replay_recording(replay)->events.count,
	};
	AUTO(builder_deinit) struct builder builder = {annotation, replay, options};
	builder.no_samples = new_tallies(annotation);
	annotation->tallies = new_tallies(annotation);
	annotation->totals = new_tallies(annotation);
	if (!builder.no_samples || !annotation->tallies || !annotation->totals)
		return error_no_memory();
	for (size_t event = 0; options->totals && event < annotation->event_count; event++)
		annotation->totals[event] = options->totals[event];

	TRY(add_instructions(&builder));
	TRY(add_runs(&builder));
	vector_for_each(hit, &function->hits)
		TRY(count_hit(&builder, hit));
	if (options->bytecode && annotation->version)
		TRY(annotation_add_bytecode(annotation));
	return objects_check(replay_objects(replay));
}
