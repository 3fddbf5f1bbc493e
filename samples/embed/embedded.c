#include "samples/embed/embedded.h"

#include <pthread.h>

#include "format/sections/checksums.h"
#include "readers/elf/build_id.h"
#include "samples/embed/excerpt.h"

struct entry {
	struct object_heading heading;
	struct span section;
	size_t previous; // One more than the index of the last entry with the same key, or 0.
};

struct embedded {
	const struct recording *recording;
	pthread_mutex_t lock;
	size_t sections_seen;
	VECTOR(struct entry) entries;
	struct table last_by_key; // As `previous`.
};

struct pdata_error *embedded_create(const struct recording *recording, struct embedded **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->recording = recording;
	pthread_mutex_init(&(*ret)->lock, NULL);
	return NULL;
}

void embedded_destroy(struct embedded *embedded)
{
	if (!embedded)
		return;
	pthread_mutex_destroy(&embedded->lock);
	vector_deinit(&embedded->entries);
	table_deinit(&embedded->last_by_key);
	free(embedded);
}

static uint64_t key_of(const struct object_heading *heading)
{
	return hash_u64(hash_u64(checksum_of(heading->path) + heading->start) + heading->from);
}

static struct pdata_error *index_new_sections(struct embedded *embedded)
{
	const struct recording *recording = embedded->recording;
	for (; embedded->sections_seen < recording->sections.count; embedded->sections_seen++) {
		const struct section *section = &recording->sections.items[embedded->sections_seen];
		struct entry entry = {.section = section->bytes};
		if (section->kind != SECTION_OBJECT ||
		    !object_heading_decode(section->bytes, &entry.heading))
			continue;

		struct table_slot *last =
			table_insert(&embedded->last_by_key, key_of(&entry.heading));
		if (!last)
			return error_no_memory();
		entry.previous = last->value;
		TRY(vector_append(&embedded->entries, entry));
		last->value = embedded->entries.count;
	}
	return NULL;
}

enum likeness {
	UNLIKE,
	SAME_BUILD, // `perf inject` can trade a map's inode for its build id.
	SAME_FILE,
};

static enum likeness likeness(const struct object_heading *stored,
			      const struct object_heading *wanted)
{
	if (stored->kind != wanted->kind || stored->pid != wanted->pid ||
	    stored->start != wanted->start || stored->size != wanted->size ||
	    stored->from != wanted->from || !span_equal(stored->path, wanted->path))
		return UNLIKE;

	struct span build_id =
		stored->file_build_id.size ? stored->file_build_id : stored->build_id;
	bool both_have_ids = build_id.size && wanted->build_id.size;
	if (both_have_ids && !build_id_matches(wanted->build_id, build_id))
		return UNLIKE;
	if (stored->major == wanted->major && stored->minor == wanted->minor &&
	    stored->inode == wanted->inode && stored->inode_generation == wanted->inode_generation)
		return SAME_FILE;
	return both_have_ids ? SAME_BUILD : UNLIKE;
}

static struct span best_section(const struct embedded *embedded,
				const struct object_heading *wanted)
{
	struct span best = {0};
	const struct table_slot *last = table_find(&embedded->last_by_key, key_of(wanted));
	for (size_t number = last ? last->value : 0; number;) {
		const struct entry *entry = &embedded->entries.items[number - 1];
		enum likeness found = likeness(&entry->heading, wanted);
		if (found == SAME_FILE)
			return entry->section;
		if (found == SAME_BUILD)
			best = entry->section;
		number = entry->previous;
	}
	return best;
}

struct pdata_error *embedded_find(struct embedded *embedded, const struct object_identity *identity,
				  struct span *ret)
{
	struct object_heading wanted = heading_of_identity(identity);
	pthread_mutex_lock(&embedded->lock);
	struct pdata_error *error = index_new_sections(embedded);
	*ret = best_section(embedded, &wanted);
	pthread_mutex_unlock(&embedded->lock);
	return error;
}

// One object's source.
struct answers {
	struct excerpt excerpt;
	VECTOR(struct symbol) symbols; // One for each of the excerpt's.
	bool malformed, is_only_source;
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
	if (answers->malformed)
		*ret = (struct shortfall){"what the recording embeds of it is malformed",
					  "Run `pdata archive` on a host that has the file."};
	else if (answers->is_only_source && (int)need < NEEDS_EXPLAINED)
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

static struct pdata_error *load_section(struct answers *answers, struct span section)
{
	struct pdata_error *error = excerpt_decode(&answers->excerpt, section);
	if (error) {
		excerpt_deinit(&answers->excerpt);
		answers->excerpt = (struct excerpt){0};
		answers->malformed = true;
		return error_forgive(error);
	}
	vector_for_each(place, &answers->excerpt.places[PLACES_SYMBOLS]) {
		TRY(vector_append(&answers->symbols, (struct symbol){place->address, place->size,
								     place->name, place->thumb}));
	}
	return NULL;
}

struct pdata_error *embedded_add_source(struct embedded *embedded, struct object *object,
					bool is_only_source, const char **unverified)
{
	struct span section;
	TRY(embedded_find(embedded, &object->identity, &section));
	if (!section.size)
		return NULL;
	AUTO(answers_guard) struct answers *answers = calloc(1, sizeof(*answers));
	if (!answers)
		return error_no_memory();
	TRY(load_section(answers, section));
	answers->is_only_source = is_only_source;
	if (answers->excerpt.heading.flags & OBJECT_UNVERIFIED)
		*unverified = object->path;
	return object_add_source(object, &embedded_source, HAND_OVER(answers));
}

bool embedded_next_version(const struct recording *recording, int32_t pid, size_t *at,
			   struct object_identity *ret)
{
	while (*at < recording->sections.count) {
		const struct section *section = &recording->sections.items[(*at)++];
		struct object_heading heading;
		if (section->kind != SECTION_OBJECT ||
		    !object_heading_decode(section->bytes, &heading) ||
		    heading.kind != OBJECT_JIT || heading.pid != pid || !heading.size)
			continue;
		*ret = (struct object_identity){
			.kind = OBJECT_JIT,
			.path = heading.path,
			.pid = pid,
			.start = heading.start,
			.size = heading.size,
			.from = heading.from,
			.until = heading.until,
		};
		return true;
	}
	return false;
}
