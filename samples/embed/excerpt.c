#include "samples/embed/excerpt.h"

void excerpt_deinit(struct excerpt *excerpt)
{
	vector_deinit(&excerpt->segments);
	for (int list = 0; list < PLACE_LISTS; list++)
		vector_deinit(&excerpt->places[list]);
	vector_deinit(&excerpt->source_lines);
	arena_deinit(&excerpt->arena);
}

bool excerpt_is_empty(const struct excerpt *excerpt)
{
	for (int list = 0; list < PLACE_LISTS; list++) {
		if (excerpt->places[list].count)
			return false;
	}
	return !excerpt->segments.count && !excerpt->shortfalls[NEED_NAMES].cause;
}

static bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_frames(const struct place *a, const struct place *b)
{
	if (a->depth != b->depth)
		return false;
	for (size_t i = 0; i < a->depth; i++) {
		const struct source_frame *left = &a->frames[i], *right = &b->frames[i];
		if (left->line != right->line || left->column != right->column ||
		    !same_text(left->file, right->file) ||
		    !same_text(left->function, right->function))
			return false;
	}
	return true;
}

// Make `kept` stand for `next` too, if it can. `next` does not start before it.
static bool absorb(enum place_list list, struct place *kept, const struct place *next)
{
	uint64_t distance = next->address - kept->address;
	bool alike;
	switch (list) {
	case PLACES_SYMBOLS:
	case PLACES_MASKS:
		return !distance && kept->size == next->size;
	case PLACES_CODE:
		return range_fits(distance, next->size, kept->size);
	case PLACES_DATA_NAMES:
		alike = same_text(kept->name, next->name);
		break;
	case PLACES_UNWIND_ROWS:
		alike = span_equal(kept->bytes, next->bytes);
		break;
	default:
		alike = same_frames(kept, next);
	}
	if (!alike || distance > kept->size)
		return false;
	kept->size = MAX(kept->size, add_saturating(distance, next->size));
	return true;
}

// By address, and then the outer before the inner.
static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return COMPARE(a->address, b->address) ?: COMPARE(b->size, a->size);
}

static int compare_source_lines(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;
	return (a->file == b->file ? 0 : strcmp(a->file, b->file)) ?: COMPARE(a->line, b->line);
}

static void tidy_places(enum place_list list, place_vector *places)
{
	vector_sort(places, compare_places);
	size_t kept = 0;
	vector_for_each(place, places) {
		if (!kept || !absorb(list, &places->items[kept - 1], place))
			places->items[kept++] = *place;
	}
	places->count = kept;
}

void excerpt_tidy(struct excerpt *excerpt)
{
	for (int list = 0; list < PLACE_LISTS; list++)
		tidy_places(list, &excerpt->places[list]);

	vector_sort(&excerpt->source_lines, compare_source_lines);
	struct source_line *lines = excerpt->source_lines.items;
	size_t kept = 0;
	vector_for_each(line, &excerpt->source_lines) {
		if (!kept || compare_source_lines(&lines[kept - 1], line))
			lines[kept++] = *line;
	}
	excerpt->source_lines.count = kept;
}

const struct place *excerpt_find(const struct excerpt *excerpt, enum place_list list,
				 uint64_t address)
{
	const place_vector *places = &excerpt->places[list];
	size_t rank = vector_rank(places, address, address);
	for (size_t back = 1; back <= MIN(rank, LIMIT_NESTED_PLACES); back++) {
		const struct place *place = &places->items[rank - back];
		if (address - place->address < place->size)
			return place;
	}
	return NULL;
}

void excerpt_narrow(const struct excerpt *excerpt, enum place_list list, struct stretch *stretch)
{
	const place_vector *places = &excerpt->places[list];
	size_t rank = vector_rank(places, address, stretch->address);
	if (rank < places->count)
		stretch_cut(stretch, places->items[rank].address, 0);
	for (size_t back = 1; back <= MIN(rank, LIMIT_NESTED_PLACES); back++) {
		const struct place *place = &places->items[rank - back];
		stretch_cut(stretch, place->address, place->size);
		if (stretch->address - place->address < place->size)
			break;
	}
}

const char *excerpt_source_text(const struct excerpt *excerpt, const char *file, uint32_t line)
{
	if (!file || !excerpt->source_lines.count)
		return NULL;
	struct source_line wanted = {.file = file, .line = line};
	const struct source_line *found =
		bsearch(&wanted, excerpt->source_lines.items, excerpt->source_lines.count,
			sizeof(wanted), compare_source_lines);
	return found ? found->text : NULL;
}

struct object_heading heading_of_identity(const struct object_identity *identity)
{
	return (struct object_heading){
		.kind = identity->kind,
		.path = identity->path,
		.build_id = identity->build_id,
		.major = identity->major,
		.minor = identity->minor,
		.inode = identity->inode,
		.inode_generation = identity->inode_generation,
		.pid = identity->pid,
		.start = identity->start,
		.size = identity->size,
		.pgoff = identity->pgoff,
		.from = identity->from,
		.until = identity->until,
	};
}
