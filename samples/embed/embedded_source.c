// One embedded object, as a source of answers.
#include "samples/embed/embedded.h"
#include "samples/embed/excerpt.h"

struct answers {
	struct excerpt excerpt;
	VECTOR(struct symbol) symbols; // One for each of the excerpt's.
	const char *refusal;	       // Why the section is not used.
	bool is_only_source;
	struct object *object;
};

static void answers_destroy(void *state)
{
	struct answers *answers = state;
	excerpt_deinit(&answers->excerpt);
	vector_deinit(&answers->symbols);
	free(answers);
}
DEFINE_GUARD(answers_guard, struct answers, answers_destroy)

static const struct place *find(void *state, enum place_list list, uint64_t address)
{
	const struct answers *answers = state;
	return excerpt_find(&answers->excerpt, list, address);
}

static enum arch answer_arch(void *state)
{
	const struct answers *answers = state;
	return arch_from_elf(answers->excerpt.heading.elf_machine);
}

static struct span answer_build_id(void *state)
{
	const struct answers *answers = state;
	return answers->excerpt.heading.file_build_id;
}

static size_t answer_segments(void *state, const struct segment **ret)
{
	const struct answers *answers = state;
	*ret = answers->excerpt.segments.items;
	return answers->excerpt.segments.count;
}

static const struct symbol *answer_symbol(void *state, uint64_t address)
{
	const struct answers *answers = state;
	const struct place *place = find(state, PLACES_SYMBOLS, address);
	if (!place)
		return NULL;
	return &answers->symbols.items[place - answers->excerpt.places[PLACES_SYMBOLS].items];
}

static void narrow(void *state, struct stretch *stretch)
{
	const struct answers *answers = state;
	excerpt_narrow(&answers->excerpt, PLACES_SYMBOLS, stretch);
}

static size_t answer_symbols(void *state, const struct symbol **ret)
{
	const struct answers *answers = state;
	*ret = answers->symbols.items;
	return answers->symbols.count;
}

static struct span answer_code(void *state, uint64_t address, uint64_t size)
{
	const struct place *place = find(state, PLACES_CODE, address);
	if (!place || !range_fits(address - place->address, size, place->size))
		return span_of(NULL, 0);
	return span_slice(place->bytes, address - place->address, size);
}

static bool answer_masked(void *state, uint64_t address, uint64_t size, const char **target_name)
{
	const struct answers *answers = state;
	const place_vector *masks = &answers->excerpt.places[PLACES_MASKS];
	size_t rank = size ? vector_rank(masks, address, add_saturating(address, size - 1)) : 0;
	const struct place *last = rank ? &masks->items[rank - 1] : NULL;
	if (!last || last->address + last->size <= address)
		return false;
	*target_name = *last->name ? last->name : NULL;
	return true;
}

static size_t answer_frames(void *state, uint64_t address, const struct source_frame **ret)
{
	const struct place *place = find(state, PLACES_LINES, address);
	if (!place)
		return 0;
	const struct answers *answers = state;
	object_note_missing_inlines(answers->object, answers->excerpt.shortfalls[NEED_LINES]);
	*ret = place->frames;
	return place->depth;
}

static const char *answer_source_text(void *state, const char *file, uint32_t line)
{
	const struct answers *answers = state;
	return excerpt_source_text(&answers->excerpt, file, line);
}

static const char *answer_data_name(void *state, uint64_t address)
{
	const struct place *place = find(state, PLACES_DATA_NAMES, address);
	return place ? place->name : NULL;
}

static struct span answer_unwind_row(void *state, uint64_t address)
{
	const struct place *place = find(state, PLACES_UNWIND_ROWS, address);
	return place ? place->bytes : span_of(NULL, 0);
}

static bool answer_shortfall(void *state, enum object_need need, struct shortfall *ret)
{
	const struct answers *answers = state;
	*ret = (struct shortfall){0};
	if (answers->refusal)
		*ret = (struct shortfall){answers->refusal,
					  "Run `pdata archive` on a host that has the file."};
	else if (answers->is_only_source && need < NEED_LINES)
		*ret = answers->excerpt.shortfalls[need];
	return ret->cause;
}

static const struct object_source embedded_source = {
	.arch = answer_arch,
	.build_id = answer_build_id,
	.segments = answer_segments,
	.symbol = answer_symbol,
	.narrow = narrow,
	.symbols = answer_symbols,
	.code = answer_code,
	.masked = answer_masked,
	.frames = answer_frames,
	.source_text = answer_source_text,
	.data_name = answer_data_name,
	.unwind_row = answer_unwind_row,
	.shortfall = answer_shortfall,
	.destroy = answers_destroy,
};

static struct pdata_error *load_section(struct answers *answers, struct embedded *embedded,
					const struct object *object, struct span *ret)
{
	TRY(embedded_claim(embedded, &object->identity, ret));
	if (!ret->size)
		return NULL;
	TRY(excerpt_decode(&answers->excerpt, *ret));
	vector_for_each(place, &answers->excerpt.places[PLACES_SYMBOLS]) {
		TRY(vector_append(&answers->symbols, (struct symbol){place->address, place->size,
								     place->name, place->thumb}));
	}
	return NULL;
}

// Takes the error.
static struct pdata_error *refuse(struct answers *answers, struct pdata_error *error)
{
	excerpt_deinit(&answers->excerpt);
	answers->excerpt = (struct excerpt){0};
	answers->refusal = arena_copy(&answers->excerpt.arena, span_of_string(error->message));
	TRY(error_forgive(error));
	return answers->refusal ? NULL : error_no_memory();
}

struct pdata_error *embedded_add_source(struct embedded *embedded, struct object *object,
					bool is_only_source, const char **unverified)
{
	AUTO(answers_guard) struct answers *answers = calloc(1, sizeof(*answers));
	if (!answers)
		return error_no_memory();
	struct span section;
	struct pdata_error *error = load_section(answers, embedded, object, &section);
	if (error)
		TRY(refuse(answers, error));
	else if (!section.size)
		return NULL;
	answers->is_only_source = is_only_source;
	answers->object = object;
	if (answers->excerpt.heading.flags & OBJECT_UNVERIFIED)
		*unverified = object->path;
	return object_add_source(object, &embedded_source, HAND_OVER(answers));
}
