// An object's chain of sources, and the questions that are put to it.
#include "readers/symbols/demangle.h"
#include "samples/embed/embedded.h"
#include "samples/symbols/state.h"

// Lock the object and visit each link whose source has this member, loading stages as needed.
#define for_each_answerer(link, object, member) \
	LOCK(&state_of(object)->lock); \
	struct link link; \
	for (size_t at_ = 0; link_at((object), at_, &link); at_++) \
		if (link.source->member)

struct shortfall state_keep_shortfall(struct object_state *state, const struct pdata_error *error)
{
	struct shortfall kept = {
		state_allocated(state, arena_copy(&state->arena, span_of_string(error->message)))};
	if (error->remedy)
		kept.remedy = state_allocated(
			state, arena_copy(&state->arena, span_of_string(error->remedy)));
	return kept;
}

bool state_succeeds(struct object_state *state, struct pdata_error *error)
{
	if (!error)
		return true;
	if (error->code == ERROR_NO_MEMORY) {
		state->set->out_of_memory = true;
	} else if (!state->refusal.cause) {
		state->refusal = state_keep_shortfall(state, error);
		if (!error->remedy && error->code == ERROR_FORMAT)
			state->refusal.remedy = "Replace it with a good copy.";
	}
	error_destroy(error);
	return false;
}

void *state_allocated(struct object_state *state, void *pointer)
{
	if (!pointer)
		state->set->out_of_memory = true;
	return pointer;
}

void object_lacked_memory(struct object *object)
{
	state_allocated(state_of(object), NULL);
}

void object_note_missing_inlines(struct object *object, struct shortfall why)
{
	struct object_state *state = state_of(object);
	if (!state->missing_inlines.cause)
		state->missing_inlines = why;
}

struct span state_keep_row(struct object_state *state, const struct unwind_row *row)
{
	AUTO(buffer_deinit) struct buffer bytes = {0};
	unwind_row_encode(row, &bytes);
	uint32_t id;
	if (!state_succeeds(state, buffer_check(&bytes)) ||
	    !state_succeeds(state, interner_add(&state->unwind_rows, buffer_span(&bytes), &id)))
		return span_of(NULL, 0);
	return state->unwind_rows.keys.items[id];
}

static const struct symbol *own_symbol(void *symbol, uint64_t address)
{
	const struct symbol *own = symbol;
	return range_holds(own->address, own->size, address) ? own : NULL;
}

static size_t own_symbols(void *symbol, const struct symbol **ret)
{
	*ret = symbol;
	return 1;
}

// Generated kernel code is one function, named by its record, unless a source knows better.
static struct pdata_error *add_own_symbol(struct object_state *state)
{
	static const struct object_source source = {.symbol = own_symbol, .symbols = own_symbols};
	vector_for_each(link, &state->chain)
		if (link->source->symbol)
			return NULL;
	struct symbol *symbol = arena_new(&state->arena, struct symbol);
	if (!symbol)
		return error_no_memory();
	const struct object_identity *identity = &state->object.identity;
	*symbol = (struct symbol){identity->start, identity->size, state->object.path};
	return object_add_source(&state->object, &source, symbol);
}

static struct pdata_error *add_files(struct object_state *state)
{
	enum object_kind kind = state->object.identity.kind;
	if (object_is_kernel_generated(&state->object))
		return add_own_symbol(state);
	if (kind == OBJECT_JIT)
		TRY(jit_add_files(state));
	if (kind == OBJECT_ANONYMOUS || state->set->options.file_only)
		return NULL;
	if (kind == OBJECT_KERNEL)
		TRY(kernel_add_files(state));
	else if (kind == OBJECT_MODULE)
		TRY(module_add_files(state));
	else if (kind != OBJECT_JIT)
		TRY(elf_add_files(state));
	return source_files_add(state);
}

bool state_load_stage(struct object_state *state)
{
	const struct object_options *options = &state->set->options;
	if (state->next_stage == STAGE_DONE)
		return false;
	switch (state->next_stage++) {
	case STAGE_EMBEDDED:
		if (options->ignore_embedded)
			break;
		state_succeeds(state, embedded_add_source(state->set->embedded, &state->object,
							  options->file_only, &state->unverified));
		state_succeeds(state, simpleperf_add_source(state));
		break;
	case STAGE_LIVE:
		if (options->add_live_sources && !state->parent)
			state_succeeds(state, options->add_live_sources(options->live_context,
									&state->object));
		break;
	case STAGE_FILES:
		state_succeeds(state, add_files(state));
		break;
	default:
		state_succeeds(state, lent_names_add(state));
	}
	return true;
}

// The link is copied, as a question may lengthen the chain.
static bool link_at(struct object *object, size_t index, struct link *ret)
{
	if (object->is_logged) {
		*ret = (struct link){&logged_code_answers,
				     &CONTAINER_OF(object, struct logged_version, object)->logged};
		return index == 0;
	}
	struct object_state *state = state_of(object);
	while (index >= state->chain.count)
		if (!state_load_stage(state))
			return false;
	*ret = state->chain.items[index];
	return true;
}

struct pdata_error *object_add_source(struct object *object, const struct object_source *source,
				      void *source_state)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	if (state->next_stage == STAGE_EMBEDDED)
		state_load_stage(state);
	struct pdata_error *error =
		vector_append(&state->chain, (struct link){source, source_state});
	if (error && source->destroy)
		source->destroy(source_state);
	return error;
}

bool object_is_in_use(struct object *object)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	return state->next_stage > STAGE_LIVE;
}

enum arch object_arch(struct object *object)
{
	struct object_state *state = state_of(object);
	bool runs_in_kernel = !object_is_mapped_file(object) && object->identity.kind != OBJECT_JIT;
	if (runs_in_kernel && state->set->arch != ARCH_UNKNOWN)
		return state->set->arch;
	for_each_answerer(link, object, arch) {
		enum arch arch = link.source->arch(link.state);
		if (arch != ARCH_UNKNOWN)
			return arch;
	}
	return state->set->arch;
}

struct span object_build_id(struct object *object)
{
	for_each_answerer(link, object, build_id) {
		struct span id = link.source->build_id(link.state);
		if (id.size)
			return id;
	}
	return object->identity.build_id;
}

size_t object_segments(struct object *object, const struct segment **ret)
{
	*ret = NULL;
	if (!object_is_mapped_file(object))
		return 0;
	struct object_state *state = state_of(object);
	size_t count = atomic_load_explicit(&state->segment_count, memory_order_acquire);
	if (count) {
		*ret = state->segments;
		return count;
	}
	for_each_answerer(link, object, segments) {
		count = link.source->segments(link.state, ret);
		if (count && !state->segment_count) {
			state->segments = *ret;
			state->segment_count = count;
		}
		if (count)
			return count;
	}
	return 0;
}

bool object_address(struct object *object, uint64_t offset, uint64_t *ret)
{
	*ret = offset;
	if (!object_is_mapped_file(object))
		return true;
	const struct segment *segments;
	size_t count = object_segments(object, &segments);
	for (size_t i = 0; i < count; i++) {
		if (range_holds(segments[i].offset, segments[i].size, offset)) {
			*ret = segments[i].address + (offset - segments[i].offset);
			return true;
		}
	}
	return false;
}

bool symbol_is_unnamed(const struct symbol *symbol)
{
	return symbol->name[0] == UNNAMED_PREFIX[0] &&
	       strncmp(symbol->name, UNNAMED_PREFIX, strlen(UNNAMED_PREFIX)) == 0;
}

// `around` may be NULL.
static const struct symbol *find_symbol(struct object *object, uint64_t address,
					struct stretch *around)
{
	const struct symbol *unnamed = NULL;
	for_each_answerer(link, object, symbol) {
		const struct symbol *symbol = link.source->symbol(link.state, address);
		if (around && link.source->narrow)
			link.source->narrow(link.state, around);
		else if (around)
			stretch_cut(around, address, 1);
		if (symbol && !symbol_is_unnamed(symbol))
			return symbol;
		unnamed = unnamed ? unnamed : symbol;
	}
	return unnamed;
}

const struct symbol *object_symbol(struct object *object, uint64_t address)
{
	return find_symbol(object, address, NULL);
}

const struct symbol *object_symbol_around(struct object *object, struct stretch *offsets)
{
	LOCK(&state_of(object)->lock);
	const struct segment *segments;
	for (size_t i = object_segments(object, &segments); i--;)
		stretch_cut(offsets, segments[i].offset, segments[i].size);
	uint64_t address, offset = offsets->address;
	if (!object_address(object, offset, &address))
		return NULL;
	struct stretch around = {address, address - MIN(address, offset - offsets->first),
				 add_saturating(address, offsets->last - offset)};
	const struct symbol *symbol = find_symbol(object, address, &around);
	offsets->first = offset - (address - around.first);
	offsets->last = offset + (around.last - address);
	return symbol;
}

struct pdata_error *object_visit_names(struct object *object, struct span word,
				       struct pdata_error *(*visit)(void *context,
								    const struct symbol *named),
				       void *context)
{
	for_each_answerer(link, object, symbols) {
		const struct symbol *symbols;
		size_t count = word.size && link.source->mentions
				       ? link.source->mentions(link.state, word, &symbols)
				       : link.source->symbols(link.state, &symbols);
		for (size_t i = 0; i < count; i++)
			TRY(visit(context, &symbols[i]));
	}
	return NULL;
}

const char *object_display_name(struct object *object, const char *name)
{
	struct object_state *state = state_of(object);
	if (state->set->options.no_demangle || !name || !may_be_mangled(name))
		return name;
	LOCK(&state->lock);
	struct table_slot *slot =
		state_allocated(state, table_insert(&state->display_names, (uintptr_t)name));
	if (!slot)
		return name;
	if (!slot->pointer) {
		AUTO(buffer_deinit) struct buffer text = {0};
		if (!demangle(name, &text))
			slot->pointer = (char *)name;
		else if (state_succeeds(state, buffer_check(&text)))
			slot->pointer = state_allocated(
				state, arena_copy(&state->arena, buffer_span(&text)));
	}
	return slot->pointer ? slot->pointer : name;
}

const char *symbol_display_name(struct object *object, const struct symbol *symbol)
{
	return object_display_name(object, symbol->name);
}

static struct span read_code(struct object *object, uint64_t address, uint64_t size)
{
	for_each_answerer(link, object, code) {
		struct span code = link.source->code(link.state, address, size);
		if (code.size)
			return code;
	}
	return span_of(NULL, 0);
}

// A source keeps all that it reads, so it is not asked twice.
struct span object_code(struct object *object, uint64_t address, uint64_t size)
{
	if (object->is_logged)
		return read_code(object, address, size);
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	const struct table_slot *known = table_find(&state->code, address);
	if (known && ((const struct span *)known->pointer)->size == size)
		return *(const struct span *)known->pointer;
	struct span code = read_code(object, address, size);
	if (!code.size)
		return code;
	void *kept =
		state_allocated(state, arena_copy(&state->arena, span_of(&code, sizeof(code))));
	struct table_slot *slot =
		kept ? state_allocated(state, table_insert(&state->code, address)) : NULL;
	if (slot)
		slot->pointer = kept;
	return code;
}

static bool earlier_link_has_code(struct object_state *state, size_t links, uint64_t address,
				  uint64_t size)
{
	for (size_t at = 0; at < links; at++) {
		struct link link = state->chain.items[at];
		if (link.source->code && link.source->code(link.state, address, size).size)
			return true;
	}
	return false;
}

// Whatever gives the code has been loaded already, so this loads no further stage.
bool object_masked(struct object *object, uint64_t address, uint64_t size, const char **target_name)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	if (state->next_stage == STAGE_EMBEDDED)
		state_load_stage(state);
	*target_name = NULL;
	for (size_t at = 0; !object->is_logged && at < state->chain.count; at++) {
		struct link link = state->chain.items[at];
		const char *name;
		if (!link.source->masked || !link.source->masked(link.state, address, size, &name))
			continue;
		// An earlier source may have the code as it ran, with nothing missing.
		if (earlier_link_has_code(state, at, address, size))
			return false;
		*target_name = name;
		return true;
	}
	return false;
}

size_t object_frames(struct object *object, uint64_t address, const struct source_frame **ret)
{
	for_each_answerer(link, object, frames) {
		size_t count = link.source->frames(link.state, address, ret);
		if (count)
			return count;
	}
	*ret = NULL;
	return 0;
}

const char *object_source_text(struct object *object, const char *file, uint32_t line)
{
	for_each_answerer(link, object, source_text) {
		const char *text = file ? link.source->source_text(link.state, file, line) : NULL;
		if (text)
			return text;
	}
	return NULL;
}

const char *object_data_name(struct object *object, uint64_t address)
{
	for_each_answerer(link, object, data_name) {
		const char *name = link.source->data_name(link.state, address);
		if (name)
			return name;
	}
	return NULL;
}

struct span object_unwind_row(struct object *object, uint64_t address)
{
	for_each_answerer(link, object, unwind_row) {
		struct span row = link.source->unwind_row(link.state, address);
		if (row.size)
			return row;
	}
	return span_of(NULL, 0);
}

struct shortfall object_shortfall(struct object *object, enum object_need need)
{
	struct object_state *state = state_of(object);
	struct shortfall shortfall;
	for_each_answerer(link, object, shortfall)
		if (link.source->shortfall(link.state, need, &shortfall))
			return shortfall;
	return state->refusal.cause ? state->refusal : state_general_shortfall(state, need);
}

const char *object_unverified_file(struct object *object)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	return object->is_logged ? NULL : state->unverified;
}

struct shortfall object_missing_inlines(struct object *object)
{
	struct object_state *state = state_of(object);
	LOCK(&state->lock);
	return state->missing_inlines;
}
