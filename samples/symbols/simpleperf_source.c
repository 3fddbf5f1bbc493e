// Answers from the symbols that simpleperf embedded in a recording.
#include "samples/symbols/state.h"

struct simpleperf_source {
	struct object_state *owner;
	struct symbol_table table;
	struct segment segment;
};

static size_t answer_segments(void *state, const struct segment **ret)
{
	*ret = &((struct simpleperf_source *)state)->segment;
	return 1;
}

static const struct symbol *answer_symbol(void *state, uint64_t address)
{
	return symbol_table_find(&((struct simpleperf_source *)state)->table, address);
}

static size_t answer_symbols(void *state, const struct symbol **ret)
{
	struct simpleperf_source *source = state;
	state_succeeds(source->owner, symbol_table_list(&source->table));
	*ret = source->table.listed.items;
	return source->table.listed.count;
}

static void destroy(void *state)
{
	symbol_table_deinit(&((struct simpleperf_source *)state)->table);
}

static const struct simpleperf_file *find_file(const struct object_state *state)
{
	vector_for_each(file, &state->set->simpleperf_files)
		if (span_is(file->path, state->object.path))
			return file;
	return NULL;
}

struct pdata_error *simpleperf_add_source(struct object_state *state)
{
	static const struct object_source answers = {
		.segments = answer_segments,
		.symbol = answer_symbol,
		.symbols = answer_symbols,
		.destroy = destroy,
	};
	const struct simpleperf_file *file = find_file(state);
	if (!file)
		return NULL;
	struct simpleperf_source *source = arena_new(&state->arena, struct simpleperf_source);
	if (!source)
		return error_no_memory();
	source->owner = state;
	source->segment.size = UINT64_MAX;
	// Its files of generated code have run-time addresses, and so do their maps.
	if (file->kind == SIMPLEPERF_ELF && !strstr(state->object.path, "_jit_")) {
		source->segment.offset = file->code_offset;
		source->segment.address = file->code_address;
	}
	uint64_t shift = 0;
	if (file->kind == SIMPLEPERF_MODULE)
		shift = state->object.identity.start + file->code_offset - file->code_address;
	struct pdata_error *error =
		simpleperf_read_symbols(file, shift, &state->arena, &source->table);
	if (error) {
		destroy(source);
		return error;
	}
	return object_add_source(&state->object, &answers, source);
}
