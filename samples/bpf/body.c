#include "samples/bpf/body.h"

static const char *text_or_null(struct span text)
{
	return text.size ? (const char *)text.data : NULL;
}

static void describe_program(struct body *body, const struct program *program)
{
	body->version.program_id = program->id;
	body->version.program_type = program_type_name(program->contents.info.type);
	body->version.target = text_or_null(program->target);
	// Its other functions are announced after the first, and before the program.
	body->version.time = MAX(body->version.time, program->load_time);
	body->explained = program->explained;
	body->status = program->status;
	body->reason = text_or_null(program->reason);
}

void body_describe(struct body *body, const struct life *life)
{
	body->symbol = (struct symbol){life->place.address, life->size, life->name};
	body->is_bpf = life->is_bpf;
	body->program = life->program;
	body->function = life->function;
	body->version.time = body->from;
	image_kind_of(span_of_string(life->name), &body->version.image);

	if (life->program)
		describe_program(body, life->program);
	if (life->function) {
		body->version.runs = life->function->runs;
		body->version.run_count = life->function->run_count;
	}
	if (life->image) {
		body->version.target = text_or_null(life->image->target);
		body->explained = true;
		body->status = life->image->status;
		body->reason = text_or_null(life->image->reason);
	}
	body->version.read_later = body->status == CODE_READ_LATER;
}

void body_deinit(struct body *body)
{
	map_names_deinit(&body->maps);
}

const char *generated_version_map_name(const struct generated_version *version, uint32_t map_id)
{
	const struct program *program = CONTAINER_OF(version, struct body, version)->program;
	return program ? program_map_name(program, map_id) : NULL;
}

static const struct symbol *body_symbol(void *state, uint64_t address)
{
	const struct symbol *symbol = &((struct body *)state)->symbol;
	return range_holds(symbol->address, symbol->size ?: 1, address) ? symbol : NULL;
}

static size_t body_symbols(void *state, const struct symbol **ret)
{
	*ret = &((struct body *)state)->symbol;
	return 1;
}

static struct span body_code(void *state, uint64_t address, uint64_t size)
{
	const struct body *body = state;
	struct span code = span_slice(body->code, address - body->symbol.address, size);
	return code.size == size ? code : span_of(NULL, 0);
}

static size_t body_frames(void *state, uint64_t address, const struct source_frame **ret)
{
	const struct program_function *function = ((struct body *)state)->function;
	if (!function || !function->address ||
	    !range_holds(function->address, function->size, address))
		return 0;
	const struct {
		const struct bytecode_run *items;
		size_t count;
	} runs = {function->runs, function->run_count};
	size_t rank = vector_rank(&runs, address, address);
	if (!rank || !function->lines[rank - 1].frame.line)
		return 0;
	*ret = &function->lines[rank - 1].frame;
	return 1;
}

static const char *body_source_text(void *state, const char *file, uint32_t number)
{
	const struct program_function *function = ((struct body *)state)->function;
	for (size_t i = 0; function && number && i < function->run_count; i++) {
		const struct program_line *line = &function->lines[i];
		if (line->frame.line == number && *line->text && !strcmp(line->frame.file, file))
			return line->text;
	}
	return NULL;
}

static const char *body_data_name(void *state, uint64_t address)
{
	struct body *body = state;
	if (!body->function)
		return NULL;
	const char *name = NULL;
	AUTO(error_guard)
	struct pdata_error *error = map_names_find(&body->maps, body->recording, body->program,
						   body->function, address, &name);
	if (error)
		object_lacked_memory(body->version.object);
	return name;
}

static struct shortfall recorded_shortfall(const struct body *body)
{
	switch (body->status) {
	case CODE_MISSED:
		return (struct shortfall){"it was gone before the recorder could read it",
					  "Keep it loaded a few milliseconds longer."};
	case CODE_WITHHELD:
		return (struct shortfall){
			"the kernel withheld its code",
			"Capture as root, with kernel.kptr_restrict below 2 and lockdown not at confidentiality."};
	case CODE_UNREADABLE:
		return (struct shortfall){
			"the recorder could not read its code",
			"Capture as root, where /proc/kcore or the bpf() call is available."};
	case CODE_OMITTED:
		return (struct shortfall){
			"its code was left out of the recording",
			"Capture without --no-code and --no-embed, and do not redact."};
	default:
		return (struct shortfall){"the recording's copy of its code is missing or damaged",
					  "Run `pdata verify` on the file."};
	}
}

static struct shortfall code_shortfall(struct body *body)
{
	const struct program *program = body->program;
	if (body->over_limit)
		return (struct shortfall){"it was patched too often for every version to be kept",
					  "Capture for a shorter time."};
	if (program && program->described && !program->contents.info.jited_prog_len &&
	    !body->status)
		return (struct shortfall){"the kernel interpreted it, so it has no machine code",
					  "Set net.core.bpf_jit_enable=1, and load it again."};
	if (body->explained) {
		struct shortfall shortfall = recorded_shortfall(body);
		if (body->reason && !body->cause)
			body->cause = arena_printf(&body->maps.arena, "%s (%s)", shortfall.cause,
						   body->reason);
		if (body->reason && !body->cause)
			object_lacked_memory(body->version.object);
		shortfall.cause = body->cause ?: shortfall.cause;
		return shortfall;
	}
	if (body->version.image)
		return (struct shortfall){
			"the recording names it but does not hold its bytes; perf never stores them",
			"Record with `pdata capture`, or run `pdata archive` on the recorded host while it is still loaded."};
	return (struct shortfall){
		"the recording names it but does not hold its program, which was unloaded too soon, withheld or not asked for",
		"Record with `pdata capture` as root, with kernel.kptr_restrict below 2."};
}

static bool body_shortfall(void *state, enum object_need need, struct shortfall *ret)
{
	struct body *body = state;
	if (need == NEED_NAMES || need == NEED_UNWIND || (need == NEED_CODE && body->code.size))
		return false;
	if (!body->code.size)
		*ret = code_shortfall(body);
	else if (!body->function)
		*ret = (struct shortfall){"the kernel generated it, so it has no source", NULL};
	else if (!body->function->run_count || !body->function->lines[0].frame.line)
		*ret = (struct shortfall){"the recording has no line information in BTF for it",
					  "Compile the program with clang -g."};
	else
		return false;
	return true;
}

static const struct object_source body_source = {
	.symbol = body_symbol,
	.symbols = body_symbols,
	.code = body_code,
	.frames = body_frames,
	.source_text = body_source_text,
	.data_name = body_data_name,
	.shortfall = body_shortfall,
};

struct pdata_error *body_publish(struct body *body, struct objects *objects)
{
	struct object *object = body->version.object;
	if (object) {
		object->identity.size = body->symbol.size;
		object->identity.until = body->until;
		return NULL;
	}
	struct object_identity identity = {
		.kind = body->is_bpf ? OBJECT_BPF : OBJECT_STUB,
		.path = span_of_string(body->symbol.name),
		.inode = body->version.program_id, // Tells apart programs that have no address.
		.start = body->symbol.address,
		.size = body->symbol.size,
		.from = body->from,
		.until = body->until,
	};
	TRY(objects_intern(objects, &identity, -1, &body->version.object));
	return object_add_source(body->version.object, &body_source, body);
}
