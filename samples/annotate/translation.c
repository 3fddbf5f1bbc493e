#include "samples/annotate/translation.h"

#include "samples/disasm/bytecode.h"

// The machine code of one run of bytecode.
struct code_stretch {
	const struct instruction *next, *end;
};

static struct code_stretch stretch_of(const struct annotation *annotation, size_t run)
{
	const struct generated_version *version = annotation->version;
	if (!annotation->instructions.count)
		return (struct code_stretch){0};
	uint64_t base = annotation->symbol->address;
	return (struct code_stretch){
		annotation_find(annotation, version->runs[run].address - base),
		run + 1 < version->run_count
			? annotation_find(annotation, version->runs[run + 1].address - base)
			: vector_last(&annotation->instructions) + 1,
	};
}

static const struct instruction *next_call(struct code_stretch *stretch)
{
	while (stretch->next && stretch->next < stretch->end)
		if (stretch->next++->kind == FLOW_CALL)
			return stretch->next - 1;
	return NULL;
}

// Bytecode calls a number that only its kernel can name, but the machine code calls the same
// function by address. The two pair up unless the JIT has inlined a call or added one.
static bool calls_pair_up(struct cursor c, struct code_stretch stretch)
{
	for (struct bytecode instruction; bytecode_next(&c, &instruction);)
		if (bytecode_is_call(&instruction) && !next_call(&stretch))
			return false;
	return !next_call(&stretch);
}

static struct pdata_error *add_run(struct annotation *annotation, size_t index, struct buffer *text)
{
	const struct bytecode_run *run = &annotation->version->runs[index];
	struct cursor c = cursor_over(run->instructions, annotation->recording->order);
	struct code_stretch stretch = stretch_of(annotation, index);
	bool names_calls = calls_pair_up(c, stretch);

	for (struct bytecode instruction; bytecode_next(&c, &instruction);) {
		const char *name = NULL;
		if (bytecode_loads_map(&instruction))
			name = generated_version_map_name(annotation->version,
							  instruction.immediate);
		else if (bytecode_is_call(&instruction) && names_calls)
			name = next_call(&stretch)->target;

		text->size = 0;
		bytecode_print(text, &instruction, name);
		struct bytecode_line line = {
			.index = run->index + (instruction.bytes.data - c.start) / BYTECODE_SLOT,
			.offset = run->address - annotation->symbol->address,
			.bytes = instruction.bytes,
			.text = arena_copy(&annotation->arena, buffer_span(text)),
		};
		if (!line.text)
			return error_no_memory();
		TRY(vector_append(&annotation->bytecode, line));
	}
	return NULL;
}

struct pdata_error *annotation_add_bytecode(struct annotation *annotation)
{
	AUTO(buffer_deinit) struct buffer text = {0};
	for (size_t run = 0; run < annotation->version->run_count; run++)
		TRY(add_run(annotation, run, &text));
	return buffer_check(&text);
}
