#include "samples/bpf/lives.h"

enum {
	// Each event that asks for KSYMBOLs gets its own, with its own time.
	DUPLICATE_WINDOW = 100 * 1000,
	// How many other lives are looked at to settle the fate of one.
	LIMIT_NEIGHBOURS = 256,
};

void history_deinit(struct history *history)
{
	vector_deinit(&history->symbols);
	vector_deinit(&history->images);
	programs_deinit(&history->programs);
}

// `lives` must be sorted, here and below.
static struct life *life_at(const life_list *lives, uint64_t address, uint64_t time)
{
	size_t rank = places_up_to(lives, address, time);
	struct life *life = rank ? &lives->items[rank - 1] : NULL;
	return life && life->place.address == address && time < life->until ? life : NULL;
}

static bool is_image(const struct life *life)
{
	enum image_kind kind;
	return image_kind_of(span_of_string(life->name), &kind);
}

static struct pdata_error *pair_symbol_events(struct history *history, life_list *lives)
{
	vector_sort(&history->symbols, place_compare);
	vector_for_each(event, &history->symbols) {
		struct life *open = lives->count ? vector_last(lives) : NULL;
		if (open &&
		    (open->place.address != event->place.address || open->until != UINT64_MAX))
			open = NULL;

		if (open && !event->unregisters && open->name == event->name &&
		    event->place.time - open->place.time < DUPLICATE_WINDOW)
			continue;
		// In a recording without times, a symbol that went away still names its samples.
		if (open && (event->place.time || !event->unregisters))
			open->until = event->place.time;
		if (!event->unregisters)
			TRY(vector_append(lives,
					  (struct life){event->place, UINT64_MAX, event->size,
							event->name, event->is_bpf,
							.placed = event->place.address}));
	}
	return NULL;
}

// A recording of single tasks misses the unloads that the kernel's workers do. But a function
// that starts inside a newer one must be gone.
static void end_overwritten_lives(life_list *lives)
{
	vector_for_each(newer, lives) {
		if (!newer->place.time || is_image(newer))
			continue;
		size_t next = places_above(lives, newer->place.address);
		for (size_t seen = 0; next < lives->count && seen < LIMIT_NEIGHBOURS; seen++) {
			uint64_t address = lives->items[next].place.address;
			if (!range_holds(newer->place.address, newer->size, address))
				break;
			struct life *older = life_at(lives, address, newer->place.time - 1);
			if (older)
				older->until = newer->place.time;
			next = places_above(lives, address);
		}
	}
}

static bool bears_tag(const struct life *life, const char *name)
{
	return !strncmp(life->name, name, strlen("bpf_prog_0123456789abcdef"));
}

static struct life *life_of_function(const life_list *lives, const struct program *program,
				     const struct program_function *function)
{
	if (program->was_loaded) {
		struct life *life = life_at(lives, function->address, program->load_time);
		return life && life->size == function->size && !life->function ? life : NULL;
	}
	// Without a time, only a life that is the only one of its name and place will do.
	struct life *found = NULL;
	size_t rank = lives->items ? places_above(lives, function->address) : 0;
	for (size_t seen = 0; rank-- && lives->items[rank].place.address == function->address;
	     seen++) {
		struct life *life = &lives->items[rank];
		bool matches = !life->function && life->size == function->size &&
			       bears_tag(life, function->name);
		if (seen == LIMIT_NEIGHBOURS || (matches && found))
			return NULL;
		if (matches)
			found = life;
	}
	return found;
}

static struct place load_place(const struct program *program)
{
	return (struct place){0, program->load_time, program->load_order};
}

static int compare_loads(const void *left, const void *right)
{
	const struct program *const *a = left, *const *b = right;
	struct place first = load_place(*a), second = load_place(*b);
	return place_compare(&first, &second) ?: COMPARE((*a)->id, (*b)->id);
}

// A program whose addresses are not known can still be told from the order of the records: it is
// announced right after its functions. The programs must be sorted by their loads.
static void match_by_order(const struct programs *programs, struct life *life)
{
	struct place announced = {0, life->place.time, life->place.order + 1};
	size_t low = 0, high = programs->all.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct place load = load_place(programs->all.items[middle]);
		if (place_compare(&load, &announced) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == programs->all.count)
		return;
	const struct program *program = programs->all.items[low];
	if ((program->functions && program->functions[0].address) ||
	    program->load_time - announced.time > (announced.time ? NSEC_PER_SEC : 0))
		return;
	life->program = program;
	for (size_t i = 0; program->functions && i < MIN(program->function_count, LIMIT_NEIGHBOURS);
	     i++)
		if (!strcmp(program->functions[i].name, life->name))
			life->function = &program->functions[i];
}

// Functions that no KSYMBOL announces become lives of their own, in `more`.
static struct pdata_error *match_programs(struct history *history, life_list *lives,
					  life_list *more)
{
	AUTO(table_deinit) struct table announced = {0};
	vector_sort(&history->programs.all, compare_loads);
	vector_for_each(life, lives) {
		if (!is_image(life))
			match_by_order(&history->programs, life);
		if (life->program)
			TRY(table_set(&announced, life->program->id, true));
	}

	vector_for_each(each, &history->programs.all) {
		const struct program *program = *each;
		if (program->unload_time < history->horizon || table_find(&announced, program->id))
			continue;
		for (size_t i = 0; program->functions && i < program->function_count; i++) {
			const struct program_function *function = &program->functions[i];
			struct life *life = function->address
						    ? life_of_function(lives, program, function)
						    : NULL;
			if (!life) {
				struct place place = {function->address, program->load_time,
						      (uint64_t)program->id << 32 | i};
				TRY(vector_append(more,
						  (struct life){place, program->unload_time,
								function->size, function->name,
								.is_bpf = true}));
				life = vector_last(more);
			}
			life->program = program;
			life->function = function;
		}
	}
	return NULL;
}

// Each section becomes a life in `more`, and replaces the one that its KSYMBOL gave.
static struct pdata_error *match_images(struct history *history, life_list *lives, life_list *more)
{
	vector_sort(&history->images, place_compare);
	vector_for_each(image, &history->images) {
		const struct image_section *section = &image->section;
		struct life *owner = life_at(lives, section->address, section->from);
		if (owner && !span_is(section->name, owner->name))
			owner = NULL;

		struct life life = {
			image->place,
			.until = owner ? owner->until : UINT64_MAX,
			.size = section->code.size,
			.name = (const char *)section->name.data,
			.is_bpf = section->kind != IMAGE_STUB,
			.placed = owner && section->address,
			.image = section,
		};
		if (!life.size && owner && section->offset < owner->size)
			life.size = owner->size - section->offset;
		if (owner)
			owner->image = section;

		const struct image *next = image < vector_last(&history->images) ? image + 1 : NULL;
		if (next && section->address && next->place.address == image->place.address)
			life.until = MIN(life.until, next->place.time);
		image->spent = life.until < history->horizon;
		if (life.until > life.place.time)
			TRY(vector_append(more, life));
	}
	return NULL;
}

static bool overlaps(const struct life *a, const struct life *b)
{
	return b->place.address - a->place.address < a->size && a->place.time < b->until &&
	       b->place.time < a->until;
}

// A life that no KSYMBOL announces is placed only if no other can have been there at the time.
static void place_uncontested_lives(life_list *lives)
{
	vector_for_each(life, lives) {
		if (life->placed || !life->place.address)
			continue;
		size_t index = life - lives->items, first = index - MIN(index, LIMIT_NEIGHBOURS);
		bool contested = false;
		for (size_t i = first; i < MIN(lives->count, index + LIMIT_NEIGHBOURS); i++) {
			const struct life *other = &lives->items[i];
			// An image without bytes claims a page, but may lie close before its
			// neighbour.
			if (i < index &&
			    (!is_image(other) || other->place.address == life->place.address))
				contested |= overlaps(other, life);
			else if (i > index)
				contested |= overlaps(life, other);
		}
		life->placed = !contested;
	}
}

static void drop_spent_events(struct history *history, const life_list *lives)
{
	vector_for_each(event, &history->symbols) {
		size_t rank = places_up_to(lives, event->place.address,
					   event->place.time - event->unregisters);
		const struct life *life = rank ? &lives->items[rank - 1] : NULL;
		bool has_life = life && life->place.address == event->place.address;
		event->spent = (has_life ? life->until : event->place.time) < history->horizon;
	}
	places_drop_spent(&history->symbols);
}

struct pdata_error *history_lives(struct history *history, life_list *ret)
{
	AUTO(vector_deinit) life_list announced = {0};
	places_drop_spent(&history->images);
	TRY(pair_symbol_events(history, &announced));
	end_overwritten_lives(&announced);
	TRY(match_programs(history, &announced, ret));
	TRY(match_images(history, &announced, ret));
	drop_spent_events(history, &announced);

	vector_for_each(life, &announced)
		if (!life->image && life->until > life->place.time)
			TRY(vector_append(ret, *life));
	vector_sort(ret, place_compare);
	place_uncontested_lives(ret);
	return NULL;
}
