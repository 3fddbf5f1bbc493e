#include "samples/bpf/generated_code.h"

#include "format/base/interner.h"
#include "format/sections/checksums.h"
#include "samples/bpf/body.h"
#include "samples/bpf/patches.h"

enum {
	LIMIT_OVERLAPS = 1024, // Distinct starts that a search steps over to find live code.
};

#define LIMIT_PATCHED_SIZE MIB(256) // Of all the bodies that pokes make, in one update.

// An interval in which a body held its addresses.
struct stay {
	struct place place;
	uint64_t until;
	uint64_t reach; // The highest end of this and all the stays before it.
	const struct body *body;
};

// What makes a body the same one in the next update. `variant` tells apart the bodies of one
// life by their checksums, and is 0 for the first.
struct body_key {
	uint64_t address, time, order, variant;
};

#define VARIANT_OVER_LIMIT UINT64_MAX

struct generated_code {
	const struct recording *recording;
	struct objects *objects;

	struct history history;
	poke_list pokes;
	struct interner texts; // Names and bytes, which repeat.
	uint64_t arrivals;
	size_t sections_read;
	bool changed;

	struct interner body_keys;
	VECTOR(struct body *) bodies; // By the id of their key.
	struct table bodies_by_object;
	struct arena arena;
	uint64_t patched_size;

	VECTOR(struct stay) stays; // Sorted.
};

struct pdata_error *generated_code_create(const struct recording *recording,
					  struct objects *objects, struct generated_code **ret)
{
	if (!(*ret = malloc(sizeof(**ret))))
		return error_no_memory();
	**ret = (struct generated_code){recording, objects};
	return NULL;
}

void generated_code_destroy(struct generated_code *code)
{
	if (!code)
		return;
	vector_for_each(body, &code->bodies)
		if (*body)
			body_deinit(*body);
	vector_deinit(&code->bodies);
	vector_deinit(&code->stays);
	vector_deinit(&code->pokes);
	table_deinit(&code->bodies_by_object);
	interner_deinit(&code->body_keys);
	interner_deinit(&code->texts);
	history_deinit(&code->history);
	arena_deinit(&code->arena);
	free(code);
}

// Point the span at a copy that lasts and ends in a NUL.
static struct pdata_error *keep(struct generated_code *code, struct span *bytes)
{
	bytes->data = (const uint8_t *)interner_string(&code->texts, *bytes);
	return bytes->data ? NULL : error_no_memory();
}

struct pdata_error *generated_code_add(struct generated_code *code, const struct record *record)
{
	if (record->type != RECORD_KSYMBOL && record->type != RECORD_BPF_EVENT &&
	    record->type != RECORD_TEXT_POKE)
		return NULL;
	union {
		struct ksymbol_record symbol;
		struct bpf_event_record program;
		struct text_poke_record poke;
	} as;
	struct sample_id id = {0};
	TRY(record_decode(code->recording, record, &as, &id));
	code->changed = true;
	struct place place = {.time = id.time, .order = code->arrivals++};

	if (record->type == RECORD_BPF_EVENT)
		return programs_note_event(&code->history.programs, &as.program, place.time,
					   place.order);
	if (record->type == RECORD_TEXT_POKE) {
		place.address = as.poke.addr;
		TRY(keep(code, &as.poke.old_bytes));
		TRY(keep(code, &as.poke.new_bytes));
		return vector_append(&code->pokes,
				     (struct poke){place, as.poke.old_bytes, as.poke.new_bytes});
	}
	place.address = as.symbol.addr;
	TRY(keep(code, &as.symbol.name));
	struct symbol_event event = {
		place,
		(const char *)as.symbol.name.data,
		as.symbol.len,
		.unregisters = as.symbol.flags & KSYMBOL_UNREGISTER,
		.is_bpf = as.symbol.ksym_type == KSYMBOL_TYPE_BPF,
	};
	return vector_append(&code->history.symbols, event);
}

static struct pdata_error *take_images(struct generated_code *code)
{
	struct image_section section;
	for (size_t at = code->sections_read;
	     recording_next_section(code->recording, SECTION_IMAGE, &at, &section);) {
		section.name = span_until_nul(section.name);
		TRY(keep(code, &section.name));
		TRY(keep(code, &section.target));
		TRY(keep(code, &section.reason));
		TRY(keep(code, &section.code));
		struct place place = {section.address + section.offset, section.from,
				      code->arrivals++};
		TRY(vector_append(&code->history.images, (struct image){place, section}));
	}
	code->sections_read = code->recording->sections.count;
	return NULL;
}

// Made if it is new; NULL when memory runs out.
static struct body *body_with_key(struct generated_code *code, struct body_key key)
{
	uint32_t id;
	AUTO(error_guard)
	struct pdata_error *full =
		interner_add(&code->body_keys, span_of(&key, sizeof(key)), &id)
			?: vector_resize(&code->bodies, code->body_keys.keys.count);
	if (full)
		return NULL;
	struct body **body = &code->bodies.items[id];
	if (!*body && (*body = arena_new(&code->arena, struct body)))
		**body = (struct body){.recording = code->recording, .from = UINT64_MAX};
	return *body;
}

// The patcher's body holds for the patcher's interval. `variant` is as in the key.
static struct pdata_error *add_stay(struct generated_code *code, const struct life *life,
				    const struct patcher *patcher, uint64_t variant)
{
	// Only lives without an address can share a place and a time.
	const struct place *start = &life->place;
	struct body *body =
		body_with_key(code, (struct body_key){start->address, start->time,
						      start->address ? 0 : start->order, variant});
	if (!body)
		return error_no_memory();
	body->over_limit = variant == VARIANT_OVER_LIMIT;
	body->code = body->over_limit ? span_of(NULL, 0) : buffer_span(&patcher->code);
	body->from = MIN(body->from, patcher->from);
	body->until = body->over_limit ? life->until : patcher->until;
	body_describe(body, life);
	TRY(keep(code, &body->code));

	struct place place = {start->address, patcher->from, code->stays.count};
	return life->placed ? vector_append(&code->stays,
					    (struct stay){place, body->until, .body = body})
			    : NULL;
}

// A life has one body for each distinct state that pokes put its code in.
static struct pdata_error *add_life(struct generated_code *code, const struct life *life)
{
	AUTO(patcher_deinit) struct patcher patcher = {0};
	TRY(patcher_init(&patcher, life, &code->pokes));
	TRY(add_stay(code, life, &patcher, 0));
	uint64_t first = patcher.pokes.count ? checksum_of(buffer_span(&patcher.code)) : 0;
	while (patcher_next(&patcher)) {
		code->patched_size += patcher.code.size;
		if (code->patched_size > LIMIT_PATCHED_SIZE)
			return add_stay(code, life, &patcher, VARIANT_OVER_LIMIT);
		TRY(add_stay(code, life, &patcher,
			     checksum_of(buffer_span(&patcher.code)) ^ first));
	}
	return NULL;
}

static struct pdata_error *rebuild_stays(struct generated_code *code)
{
	AUTO(vector_deinit) life_list lives = {0};
	TRY(history_lives(&code->history, &lives));

	vector_sort(&code->pokes, place_compare);
	vector_for_each(poke, &code->pokes)
		poke->spent = poke->place.time < code->history.horizon;
	code->stays.count = code->patched_size = 0;
	vector_for_each(life, &lives)
		TRY(add_life(code, life));
	places_drop_spent(&code->pokes);

	vector_sort(&code->stays, place_compare);
	uint64_t reach = 0;
	vector_for_each(stay, &code->stays) {
		uint64_t end = add_saturating(stay->place.address, stay->body->symbol.size);
		stay->reach = reach = MAX(reach, end);
	}
	return NULL;
}

struct pdata_error *generated_code_update(struct generated_code *code)
{
	TRY(programs_update(&code->history.programs, code->recording, &code->changed));
	if (!code->changed)
		return NULL;
	TRY(take_images(code));
	TRY(rebuild_stays(code));
	code->changed = false;

	vector_for_each(body, &code->bodies) {
		TRY(body_publish(*body, code->objects));
		struct table_slot *slot =
			table_insert(&code->bodies_by_object, (*body)->version.object->index);
		if (!slot)
			return error_no_memory();
		slot->pointer = *body;
	}
	return NULL;
}

void generated_code_forget(struct generated_code *code, uint64_t time)
{
	code->history.horizon = time;
}

// Of the live code that covers an address, the one with the greatest start holds it: an image
// without bytes claims a whole page, in which the kernel packs other code.
bool generated_code_may_hold(const struct generated_code *code, uint64_t address)
{
	return code->stays.count && address >= code->stays.items[0].place.address &&
	       address < vector_last(&code->stays)->reach;
}

struct object *generated_code_find(const struct generated_code *code, uint64_t address,
				   uint64_t time)
{
	size_t rank = places_above(&code->stays, address);
	for (size_t steps = 0; rank && steps < LIMIT_OVERLAPS; steps++) {
		const struct stay *last = &code->stays.items[rank - 1];
		uint64_t start = last->place.address;
		if (address >= last->reach)
			break;
		rank = places_up_to(&code->stays, start, time);
		const struct stay *stay = rank ? &code->stays.items[rank - 1] : NULL;
		if (stay && stay->place.address == start &&
		    (time < stay->until || stay->until == UINT64_MAX) &&
		    address - start < stay->body->symbol.size)
			return stay->body->version.object;
		rank = places_above(&code->stays, start - 1);
	}
	return NULL;
}

const struct generated_version *generated_code_version(const struct generated_code *code,
						       const struct object *object)
{
	const struct table_slot *slot = table_find(&code->bodies_by_object, object->index);
	return slot ? &((const struct body *)slot->pointer)->version : NULL;
}
