// The embedded objects of a redacted file.
#include "samples/annotate/reference.h"
#include "samples/redact/mask.h"
#include "samples/redact/redactor.h"

// The address space that an object's addresses are in; NULL if they are those of a file.
static const struct relocation *space_of(const struct redactor *redactor, enum object_kind kind)
{
	if (kind == OBJECT_FILE || kind == OBJECT_VDSO)
		return NULL;
	return kind_is_in_kernel(kind) ? &redactor->kernel : &redactor->user;
}

struct masking {
	struct replay *replay;
	struct object *object;
	struct excerpt *excerpt;
	place_vector masks;
};

static void masking_deinit(struct masking *masking)
{
	vector_deinit(&masking->masks);
}

static struct pdata_error *note_mask(void *context, const struct flow *flow)
{
	struct masking *masking = context;
	struct reference target = reference_resolve(masking->replay, masking->object, flow);
	const char *name = target.data_name ?: "";
	if (!target.data_name && target.symbol) {
		unsigned long long offset = target.address - target.symbol->address;
		name = offset ? arena_printf(&masking->excerpt->arena, "%s+%#llx",
					     target.symbol->name, offset)
			      : target.symbol->name;
	}
	if (!name)
		return error_no_memory();
	// What an earlier redaction masked has its name already.
	if (excerpt_find(masking->excerpt, PLACES_MASKS, flow->address))
		return NULL;
	return vector_append(&masking->masks,
			     (struct place){flow->address, flow->bytes.size, .name = name});
}

static struct pdata_error *mask_excerpt(struct redactor *redactor, struct object *object,
					struct excerpt *excerpt)
{
	AUTO(masking_deinit)
	struct masking masking = {redactor->input.embedding->replay, object, excerpt};
	enum object_kind kind = object->identity.kind;
	struct masker masker = {space_of(redactor, kind), kind_is_in_kernel(kind), note_mask,
				&masking};
	if (!masker.space)
		return NULL;
	struct code code = {.arch = object_arch(object), .order = redactor->original->order};
	if (!mask_is_possible(code.arch))
		excerpt->places[PLACES_CODE].count = 0;

	vector_for_each(place, &excerpt->places[PLACES_CODE]) {
		uint8_t *masked = arena_array(&excerpt->arena, place->size, 1);
		if (!masked)
			return error_no_memory();
		code.address = place->address;
		code.bytes = place->bytes;
		TRY(mask_code(&masker, code, masked));
		place->bytes.data = masked;
	}
	vector_for_each(mask, &masking.masks)
		TRY(vector_append(&excerpt->places[PLACES_MASKS], *mask));
	excerpt_tidy(excerpt);
	return NULL;
}

static void move_places(const struct relocation *space, place_vector *places)
{
	size_t kept = 0;
	vector_for_each(place, places) {
		place->address = relocation_move(space, place->address);
		if (place->address)
			places->items[kept++] = *place;
	}
	places->count = kept;
}

static struct pdata_error *redact_heading(struct redactor *redactor, struct object_heading *heading)
{
	const struct relocation *space = space_of(redactor, heading->kind);
	if (heading->kind == OBJECT_BPF || heading->kind == OBJECT_STUB) {
		heading->path = alias_of_symbol(&redactor->aliases, heading->path);
		heading->start = relocation_move(space, heading->start);
	} else {
		struct placement map = {space == &redactor->kernel, heading->start, heading->size,
					heading->pgoff, heading->path};
		map = redactor_move_map(redactor, map);
		heading->start = map.start;
		heading->size = map.size;
		heading->pgoff = map.pgoff;
		heading->path = map.path;
	}

	TRY(redactor_number_inode(redactor, heading->major, heading->minor, heading->inode,
				  heading->inode_generation, &heading->inode));
	heading->major = heading->minor = heading->inode_generation = 0;
	if (redactor_removes(redactor, REDACTED_SYMBOL_NAMES))
		heading->build_id = heading->file_build_id = span_of(NULL, 0);
	return NULL;
}

static void use_alias(struct redactor *redactor, const char **text,
		      struct span (*alias_of)(struct aliases *aliases, struct span text))
{
	if (*text && **text)
		*text = (const char *)alias_of(&redactor->aliases, span_of_string(*text)).data;
}

static struct pdata_error *redact_lines(struct redactor *redactor, struct excerpt *excerpt)
{
	vector_for_each(place, &excerpt->places[PLACES_LINES]) {
		struct source_frame *frames = arena_copy(
			&excerpt->arena, span_of(place->frames, place->depth * sizeof(*frames)));
		if (!frames)
			return error_no_memory();
		for (size_t i = 0; i < place->depth; i++) {
			use_alias(redactor, &frames[i].file, alias_of_path);
			use_alias(redactor, &frames[i].function, alias_of_symbol);
		}
		place->frames = frames;
	}
	return NULL;
}

static void redact_names(struct redactor *redactor, struct excerpt *excerpt)
{
	bool removes_names = redactor_removes(redactor, REDACTED_SYMBOL_NAMES);
	if (removes_names)
		excerpt->places[PLACES_DATA_NAMES].count = excerpt->places[PLACES_LINES].count = 0;
	vector_for_each(symbol, &excerpt->places[PLACES_SYMBOLS])
		use_alias(redactor, &symbol->name, alias_of_symbol);
	vector_for_each(mask, &excerpt->places[PLACES_MASKS]) {
		if (removes_names)
			mask->name = "";
		use_alias(redactor, &mask->name, alias_of_symbol);
	}
}

static struct pdata_error *add_section(struct redactor *redactor, struct span section)
{
	AUTO(excerpt_deinit) struct excerpt excerpt = {0};
	TRY(excerpt_decode(&excerpt, section));
	excerpt.source_lines.count = 0;
	memset(excerpt.shortfalls, 0, sizeof(excerpt.shortfalls));
	excerpt.places[PLACES_UNWIND_ROWS].count = 0;
	if (redactor_removes(redactor, REDACTED_CODE))
		excerpt.places[PLACES_CODE].count = excerpt.places[PLACES_MASKS].count = 0;
	redact_names(redactor, &excerpt);
	TRY(redact_lines(redactor, &excerpt));

	const struct relocation *space = space_of(redactor, excerpt.heading.kind);
	for (int list = 0; space && list < PLACE_LISTS; list++)
		move_places(space, &excerpt.places[list]);
	TRY(redact_heading(redactor, &excerpt.heading));
	excerpt_tidy(&excerpt);
	if (excerpt_is_empty(&excerpt))
		return NULL;

	AUTO(buffer_deinit) struct buffer bytes = {0};
	TRY(excerpt_encode(&excerpt, &bytes));
	return recording_add_section(redactor->output, SECTION_OBJECT, buffer_span(&bytes));
}

struct pdata_error *redact_objects(struct redactor *redactor)
{
	struct embedding *embedding = redactor->input.embedding;
	embedding->others.count = 0;
	for (size_t i = 0; i < embedding->excerpts.count; i++) {
		struct object *object = objects_get(replay_objects(embedding->replay), i);
		if (embedding->excerpts.items[i])
			TRY(mask_excerpt(redactor, object, embedding->excerpts.items[i]));
	}

	// Stored sections have a fixed order, which gives the numbers in names one too.
	const struct feature *ids = &redactor->original->features[FEATURE_BUILD_ID];
	AUTO(recording_deinit) struct recording embedded = {.order = redactor->original->order};
	if (ids->present && !ids->damaged)
		TRY(recording_set_feature(&embedded, FEATURE_BUILD_ID, buffer_span(&ids->bytes)));
	TRY(embedding_store(embedding, &embedded));
	vector_for_each(section, &embedded.sections)
		TRY(add_section(redactor, section->bytes));
	return redact_build_ids(redactor, &embedded);
}
