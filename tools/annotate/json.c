#include "tools/annotate/json.h"

#include "tools/output/listing/branches.h"
#include "tools/output/listing/listing.h"

static const char *const kind_names[FLOW_INVALID + 1] = {
	[FLOW_CALL] = "call",	  [FLOW_JUMP] = "jump", [FLOW_BRANCH] = "branch",
	[FLOW_RETURN] = "return", [FLOW_TRAP] = "trap",
};

static void optional_string(struct json *json, const char *key, const char *text)
{
	if (text)
		json_string(json, key, text);
}

static void optional_flag(struct json *json, const char *key, bool value)
{
	if (value)
		json_bool(json, key, true);
}

static void put_tally(struct json *json, struct tally tally)
{
	json_unsigned(json, "samples", tally.samples);
	json_unsigned(json, "period", tally.period);
}

static void put_events(struct json *json, const struct annotation *annotation,
		       const struct tally *tallies, bool with_names)
{
	json_open_array(json, "events");
	for (size_t event = 0; event < annotation->event_count; event++) {
		json_open_object(json, NULL);
		if (with_names)
			json_string(json, "name", annotation->recording->events.items[event]->name);
		put_tally(json, tallies[event]);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_position(struct json *json, const struct source_frame *frame)
{
	if (frame->file && frame->line) {
		json_string(json, "file", frame->file);
		json_unsigned(json, "line", frame->line);
	}
}

static void put_source(struct json *json, struct object *object,
		       const struct instruction *instruction)
{
	if (instruction->depth)
		put_position(json, instruction->frames);
	optional_string(json, "source", instruction->source);
	if (instruction->depth < 2)
		return;
	json_open_array(json, "inlined");
	for (size_t i = 0; i + 1 < instruction->depth; i++) {
		const char *function = instruction->frames[i].function;
		json_open_object(json, NULL);
		json_string(json, "symbol",
			    function ? object_display_name(object, function) : NULL);
		put_position(json, &instruction->frames[i + 1]);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_instruction(struct json *json, const struct annotation *annotation,
			    const struct instruction *instruction)
{
	struct tally sum = annotation_sum(annotation, instruction->tallies);
	json_open_object(json, NULL);
	json_unsigned(json, "offset", instruction->offset);
	json_bytes(json, "bytes", instruction->bytes);
	json_string(json, "text", instruction->text);
	put_tally(json, sum);
	if (annotation->event_count > 1 && sum.samples)
		put_events(json, annotation, instruction->tallies, false);
	if (instruction->runs)
		instruction_runs_json(json, instruction->runs);
	optional_string(json, "kind", kind_names[instruction->kind]);
	optional_string(json, "target", instruction->target);
	if (instruction->jumps_to)
		json_unsigned(json, "jump", instruction->jumps_to->offset);
	optional_flag(json, "undecoded", instruction->undecoded);
	optional_flag(json, "masked", instruction->masked);
	put_source(json, annotation->object, instruction);
	json_close_object(json);
}

static void put_bytecode(struct json *json, const struct annotation *annotation)
{
	json_open_array(json, "xlated");
	vector_for_each(line, &annotation->bytecode) {
		json_open_object(json, NULL);
		json_unsigned(json, "index", line->index);
		json_unsigned(json, "offset", line->offset);
		json_bytes(json, "bytes", line->bytes);
		json_string(json, "text", line->text);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_version(struct json *json, const struct generated_version *version)
{
	if (version->program_id)
		json_id(json, "program_id", version->program_id);
	optional_string(json, "program_type", version->program_type);
	optional_string(json, "attached_to", version->target);
	optional_flag(json, "read_later", version->read_later);
}

static void put_identity(struct json *json, const struct annotation *annotation)
{
	const struct object *object = annotation->object;
	json_string(json, "name", annotation->name);
	json_string(json, "dso", object->name);
	json_string(json, "path", object->path);
	json_string(json, "arch", arch_name(annotation->arch));
	json_address(json, "address", annotation->symbol->address);
	json_unsigned(json, "size", annotation->symbol->size);
	if (object_has_from(object))
		json_id(json, "from", object->identity.from);
	if (object_has_until(object))
		json_id(json, "until", object->identity.until);
	if (annotation->version)
		put_version(json, annotation->version);
}

void annotation_json(struct json *json, const struct annotation *annotation)
{
	json_open_object(json, NULL);
	put_identity(json, annotation);
	put_tally(json, annotation_sum(annotation, annotation->tallies));
	put_events(json, annotation, annotation->tallies, true);
	if (annotation->misaligned)
		json_unsigned(json, "misaligned_samples", annotation->misaligned);
	if (annotation->no_code.cause) {
		json_open_object(json, "error");
		json_string(json, "cause", annotation->no_code.cause);
		json_string(json, "remedy", annotation->no_code.remedy);
		json_close_object(json);
	}
	json_open_array(json, "instructions");
	vector_for_each(instruction, &annotation->instructions)
		put_instruction(json, annotation, instruction);
	json_close_array(json);
	if (annotation->runs.rows.count)
		function_runs_json(json, &annotation->runs);
	if (annotation->bytecode.count)
		put_bytecode(json, annotation);
	json_close_object(json);
}
